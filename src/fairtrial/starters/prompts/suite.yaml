# Three models by two prompts. Set OPENAI_API_KEY, then:
#   fairtrial run --max-cost 1
#   fairtrial run --max-cost 1 --reuse latest     after editing a prompt: only its arms run again
vars: {url: "https://api.openai.com/v1"}    # or any server that speaks this protocol
cases: tickets.csv
input: "{{ ticket }}"
target:
  model: {name: gpt-4.1-nano, base_url: "{{ url }}", key_env: OPENAI_API_KEY}
matrix:
  model:
    nano: {target: {model: gpt-4.1-nano}}
    mini: {target: {model: gpt-4.1-mini}}
    full: {target: {model: gpt-4.1}}
  prompt:
    terse: {target: {model: {system: {file: prompts/terse.txt}}}}
    guided: {target: {model: {system: {file: prompts/guided.txt}}}}
checks:
  - equals: "{{ team }}"
    ignore_case: true
gate: none
