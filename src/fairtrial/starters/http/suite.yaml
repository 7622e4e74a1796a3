# A support bot behind HTTP, gated from a spreadsheet. Rows with the same `conversation` are its turns.
# Start the stand-in with `python3 bot.py`, then: BOT_TOKEN=a-made-up-token fairtrial run
vars: {url: "http://127.0.0.1:8000"}    # or: fairtrial run --var url=https://staging.example.com
cases:
  - from: conversations.csv
    group_by: conversation
    tags: {priority: "{{ priority }}"}
input: "{{ user }}"
target:
  http:
    url: "{{ url }}/chat"
    headers: {Authorization: "Bearer {{ secrets.BOT_TOKEN }}"}
    json: {session: "{{ trial.id }}", message: "{{ input }}"}
    output: reply
checks:
  - {name: must say, contains: "{{ must_say }}", ignore_case: true, when: must_say}
  - {name: must not say, not_contains: "{{ must_not_say }}", ignore_case: true, when: must_not_say}
gate:
  pass_rate: 0.9
  tags: {"priority=P0": 1.0}
