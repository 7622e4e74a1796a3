on: push
jobs:
  build:
    name: Build the package
    runs-on: ubuntu-latest
    steps:
      - run: echo built
