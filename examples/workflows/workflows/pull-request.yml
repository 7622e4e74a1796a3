on: pull_request
jobs:
  describe:
    runs-on: ubuntu-latest
    steps:
      - run: echo "$GITHUB_EVENT_NAME from $GITHUB_HEAD_REF into $GITHUB_BASE_REF"
