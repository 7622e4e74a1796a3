on: push
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - run: exit 1
  deploy:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - run: echo deployed
  clean:
    needs: build
    if: always()
    runs-on: ubuntu-latest
    steps:
      - run: echo "cleaned after ${{ needs.build.result }}"
