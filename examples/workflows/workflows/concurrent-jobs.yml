on: push
jobs:
  left:
    runs-on: ubuntu-latest
    steps:
      - run: |
          touch left.txt
          sleep 3
          echo "sees: $(echo *.txt)."
  right:
    runs-on: ubuntu-latest
    steps:
      - run: |
          touch right.txt
          sleep 3
          echo "sees: $(echo *.txt)."
