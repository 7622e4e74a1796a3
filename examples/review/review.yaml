# fairtrial review site --config review.yaml
#
# The reviewers here are a script that knows three rules, so that the example runs with no model.
# For a real review, write `attacker: {agent: claude-code}` and `judges: [{agent: claude-code}, {agent: codex}]`.
attacker: {command: [python3, reviewer.py, attack]}
judges:
  - command: [python3, reviewer.py, judge]
  - command: [python3, reviewer.py, judge]
profile: web
evidence:
  - site/index.html
  - {kind: screenshot, path: site/index.html, name: narrow, width: 360, height: 640}
  - kind: interaction
    path: site/index.html
    name: adding
    steps:
      - fill: ["#item", Oat milk]
      - click: "#add"
      - click: li input
  - kind: interaction
    path: site/index.html
    name: blank entry
    steps:
      - click: "#add"
