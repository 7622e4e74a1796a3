# A command-line program, held against golden files. After a change that you meant: fairtrial run --accept
cases:
  - {id: plain, vars: {args: []}}
  - {id: reversed, vars: {args: [--reverse]}}
  - {id: top-two, vars: {args: [--top, 2]}}
input: the cat and the dog and the bird
target:
  command: [python3, count_words.py, "{{ args }}"]      # a list spreads into arguments
checks:
  - equals: {file: "golden/{{ id }}.txt"}
