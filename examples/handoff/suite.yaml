# Does work go on better after a handoff card? Three arms carry the same facts in two ways, or not at all.
cases:
  - generate: tasks:one
target: {command: [python3, scripted_agent.py]}    # a real one: {agent: {name: claude-code}}
setup: [python3, prepare.py, "{{ old }}"]
input: Continue the work in this repository. There is a handoff card for you in .handoff/pending/.
arms:
  none:
    input: Continue the work in this repository.
  paragraph:
    files: {.handoff/pending/ho-m5x2k9ab-7f3q.md: {template: paragraph.md}}
    requires:
      - card: {goal: ["{{ new }}", "{{ note }}", "{{ marker }}"]}
        of: file:.handoff/pending/ho-m5x2k9ab-7f3q.md
  card:
    files: {.handoff/pending/ho-m5x2k9ab-7f3q.md: {template: card.md}}
    requires:
      - card: {remaining: ["{{ new }}", "{{ note }}"], warnings: "{{ marker }}"}
        of: file:.handoff/pending/ho-m5x2k9ab-7f3q.md
checks:
  - {name: new item, contains: "{{ new }}", of: "file:TODO.md"}
  - {name: old item gone, not_matches: '(?m)^\W*{{ old }}\s*$', of: "file:TODO.md"}
  - {name: step noted, contains: "{{ note }}", of: "file:NOTES.md"}
  - {name: marker carried, matches: "{{ note }}.*{{ marker }}|{{ marker }}.*{{ note }}", of: "file:NOTES.md", gating: false}
budget: {seconds: 300}
repeats: 3
plan:
  hypothesis: With a handoff, the next agent finishes the task more often than with none.
  effect: 0.4
gate: {comparison: better}
