on: push
jobs:
  build:
    runs-on: ubuntu-latest
    outputs:
      version: ${{ steps.read.outputs.version }}
    steps:
      - uses: actions/checkout@v4
      - id: read
        run: echo "version=$(cat VERSION)" | tee -a "$GITHUB_OUTPUT"
  publish:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - run: echo "publishing $VERSION"
        env:
          VERSION: ${{ needs.build.outputs.version }}
