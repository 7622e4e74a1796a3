# Does guide.md, given as AGENTS.md, make a coding agent better at these tasks?
#   fairtrial run --limit 1 --repeats 1    tries the set-up, at the cost of two sessions
#   fairtrial plan --seal                  says what this many tasks can show, and seals the question
#   fairtrial run                          answers it
target:
  agent: claude-code   # or codex or gemini, or {name: ..., model: ..., base_url: ...}; the key is read from the environment

cases: cases.yaml
files: {.: "tasks/{{ id }}/start"}
budget: {seconds: 600, tool_calls: 40}
repeats: 3

arms:
  plain: {}
  guided:
    # Claude Code reads CLAUDE.md, and Gemini CLI reads GEMINI.md. mini-swe-agent reads none: put the guide in `input`.
    files: {AGENTS.md: guide.md, CLAUDE.md: guide.md, GEMINI.md: guide.md}
    requires: [{exists: AGENTS.md}]

checks:
  - run:
      command: [python3, -m, unittest, test_task]
      files: {.: "tasks/{{ id }}/hidden"}
      budget: 30

# For `fairtrial audit`: proves that each task can be solved.
reference: {command: [cp, -R, "{{ suite_dir }}/tasks/{{ id }}/solution/.", .]}

# Eight tasks show only a very large effect. Replace them with some dozens of your own.
plan:
  hypothesis: The agent solves more tasks with the guide than without.
  effect: 0.3
gate: {comparison: better}
