# Needs act, git and bubblewrap. `--tag pace=quick` leaves out the one case that waits a minute.
target:
  workflow:
    file: "workflows/{{ id }}.yml"
files:
  .: fixture
canaries: [DEPLOY_KEY]
vars: {pace: quick}
cases:
  - from: cases.yaml
    tags: {pace: "{{ pace }}"}
