# Three ways to search a repository. This measures retrieval, and not an agent's success at a task.
cases:
  - generate: fixture:cases
env:
  FIXTURE: "{{ suite_dir }}/.fixture/{{ fixture }}"
arms:
  grep: {target: {command: [python3, with_grep.py]}}
  tree: {target: {command: [python3, with_tree.py]}}
  index: {target: {command: [python3, with_index.py]}}
checks:
  - name: top 3
    retrieves: {gold: "{{ gold }}", k: 3}
repeats: 3
concurrency: 1  # Times compare only under equal load.
plan:
  hypothesis: >-
    An indexed query tool retrieves the same modules as grep with fewer bytes of context.
    This measures retrieval, and not an agent's success.
  primary: context_bytes
  direction: lower
  arms: [grep, index]
  effect: 700
  secondary: [covered, recall, seconds]
gate:
  pass_rate: 1.0
  stability: {identical_outputs: 1.0, latency_range: 0.1}
