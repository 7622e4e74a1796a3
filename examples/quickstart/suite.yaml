# Two versions of a program that turns "1h 30m" into seconds. Is the new one better?
cases: durations.csv
input: "{{ text }}"
arms:
  old: {target: {command: [python3, old.py]}}
  new: {target: {command: [python3, new.py]}}
checks:
  - number: "{{ seconds }}"
gate: {comparison: better}
