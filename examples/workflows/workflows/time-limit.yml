on: push
jobs:
  stuck:
    runs-on: ubuntu-latest
    timeout-minutes: 2
    steps:
      - timeout-minutes: 1
        run: |
          echo going to sleep
          sleep 100
          echo woke up
