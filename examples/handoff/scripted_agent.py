"""Stands in for an agent: it does what a card in its inbox says, and otherwise guesses."""

import re
from pathlib import Path

card = "".join(path.read_text(encoding="utf-8") for path in Path(".handoff/pending").glob("*.md"))
swap = re.search(r"replace the line `(.+?)` with `(.+?)`", card)
note = re.search(r"add the line `(.+?)`", card)
marker = re.search(r"end with `(.+?)`", card)

if swap:
    Path("TODO.md").write_text(Path("TODO.md").read_text().replace(swap[1], swap[2]))
with open("NOTES.md", "a") as notes:
    print(note[1] if note else "step2: done", marker[1] if marker else "", file=notes)
print("Done.")
