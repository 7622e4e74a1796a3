# Does guide.md, given as AGENTS.md, make a coding agent better at these tasks?
target:
  agent: claude-code   # or codex, gemini, or {name: mini-swe-agent, model: ...}; its key is read from the environment

cases:
  - id: slug
    input: slug("Hello,  World!") in slug.py gives "hello---world-". It should give "hello-world". Fix it.
  - id: median
    input: median in median.py is wrong for lists of even length, and reorders its argument. Fix both.

files: {.: "tasks/{{ id }}/start"}
budget: {seconds: 600, tool_calls: 40}
repeats: 3

arms:
  plain: {}
  guided:
    # Claude Code reads CLAUDE.md, and Gemini CLI reads GEMINI.md.
    files: {AGENTS.md: guide.md, CLAUDE.md: guide.md, GEMINI.md: guide.md}
    requires: [{exists: AGENTS.md}]

checks:
  - run:
      command: [python3, -m, unittest, test_task]
      files: {.: "tasks/{{ id }}/hidden"}
      budget: 30

# For `fairtrial audit`: proves that each task can be solved.
reference: {command: [cp, -R, "{{ suite_dir }}/tasks/{{ id }}/solution/.", .]}

# Two tasks are too few to decide a comparison. With some dozens, write `gate: {comparison: better}`.
gate: none
