on:
  push:
    tags: ["v*"]
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - run: echo "releasing $GITHUB_REF_TYPE $GITHUB_REF_NAME"
