on: push
env:
  LEVEL: workflow
jobs:
  show:
    runs-on: ubuntu-latest
    env:
      LEVEL: job
    steps:
      - run: echo "channel=$CHANNEL level=$LEVEL"
        env:
          CHANNEL: ${{ vars.CHANNEL }}
          LEVEL: step
