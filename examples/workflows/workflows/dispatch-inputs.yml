on:
  workflow_dispatch:
    inputs:
      region: {description: Where to deploy, type: string, default: south}
jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - run: echo "deploying to $REGION"
        env:
          REGION: ${{ inputs.region }}
