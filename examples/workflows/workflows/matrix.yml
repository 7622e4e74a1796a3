on: push
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        release: [old, new]
        tests: [fast, full]
        exclude:
          - {release: new, tests: full}
    steps:
      - run: echo "${{ matrix.tests }} tests on ${{ matrix.release }}"
