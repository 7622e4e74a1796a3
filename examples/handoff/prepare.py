"""Leaves the workspace as the first agent would have: step one done, and one item to do."""

import sys
from pathlib import Path

Path("TODO.md").write_text(f"{sys.argv[1]}\n")
Path("NOTES.md").write_text("step1: done\n")
