# Does a helper tool make a coding agent better, and does it take an AGENTS.md to get the tool used?
# To put a real agent on trial, change the next line to, say: target: {agent: claude-code}
target: {command: [python3, stand_in.py], format: atif}

cases: cases.yaml
files: {.: project}
budget: {seconds: 600, tool_calls: 40}
repeats: 3

arms:
  plain: {}
  tool:
    files: {tools: tools}
    requires: [{exists: tools/affected.py}]
  tool-and-guide:
    # Claude Code reads CLAUDE.md, and Gemini CLI reads GEMINI.md.
    files: {tools: tools, AGENTS.md: guide.md, CLAUDE.md: guide.md, GEMINI.md: guide.md}
    requires: [{exists: tools/affected.py}, {contains: tools/affected.py, of: "file:AGENTS.md"}]

checks:
  - name: hidden tests
    run:
      command: [python3, -m, unittest, test_task]
      files: {test_task.py: "tasks/{{ id }}/test_task.py"}
      budget: 30
  - name: used the tool
    contains: tools/affected.py
    of: tool_calls
    path: "[].args"
    gating: false

# For `fairtrial audit`: proves that each task can be solved.
reference: {command: [sh, -c, 'printf %s "$2" > "$1"', sh, "{{ file }}", "{{ solution }}"]}

# Seven tasks are too few to decide a comparison. With some dozens, write `gate: {comparison: better}`.
gate: none
