on: issue_comment
jobs:
  answer:
    runs-on: ubuntu-latest
    steps:
      - run: echo "asked for $BODY"
        env:
          BODY: ${{ github.event.comment.body }}
