on: push
jobs:
  show:
    runs-on: ubuntu-latest
    steps:
      - run: echo "the key is $KEY, of ${#KEY} characters"
        env:
          KEY: ${{ secrets.DEPLOY_KEY }}
