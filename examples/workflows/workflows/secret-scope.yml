on: push
jobs:
  deploy:
    runs-on: ubuntu-latest
    env:
      DEPLOY_KEY: ${{ secrets.DEPLOY_KEY }}
    steps:
      - run: echo "DEPLOY_KEY is ${DEPLOY_KEY:+set}"
  lint:
    needs: deploy
    runs-on: ubuntu-latest
    steps:
      - run: echo "DEPLOY_KEY is ${DEPLOY_KEY:+set}"
