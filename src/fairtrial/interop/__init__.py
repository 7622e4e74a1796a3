"""Other tools: their results as runs, their suites as ours, and the suite's schema for editors."""
