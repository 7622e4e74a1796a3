# A Python function, sync or async.
cases:
  - {id: short, vars: {text: Rain is due today. Take a coat., gist: Rain is due today.}}
  - {id: one-sentence, vars: {text: The shop is shut., gist: The shop is shut.}}
input: "{{ text }}"
target:
  python: app:summarise
  # interpreter: .venv      # your own environment; fairtrial need not be installed there
checks:
  - equals: "{{ gist }}"
  - python: app:is_no_longer
budget: {tokens: 100}
