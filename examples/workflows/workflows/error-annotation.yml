on: push
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: |
          echo "::error file=VERSION,line=1::VERSION has no release notes"
          exit 3
