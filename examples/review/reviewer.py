"""Stands in for a model. It reads the snapshot in project/, and knows three rules."""

import json
import re
import sys
from pathlib import Path

RULES = [
    (r"\.innerHTML\s*=", "BLOCKER", "What people type is inserted as HTML", "Set textContent instead."),
    (r"outline:\s*none", "MAJOR", "Keyboard focus cannot be seen", "Give :focus-visible an outline."),
    (r"<html>", "MINOR", "The page states no language", 'Write <html lang="en">.'),
]
POINTS = {"BLOCKER": 30, "MAJOR": 15, "MINOR": 2.5}

findings = [
    {"severity": severity, "title": title, "evidence": f"{path.name}:{number}: {line.strip()}", "fix": fix}
    for path in sorted(Path("project").iterdir())
    for number, line in enumerate(path.read_text().splitlines(), 1)
    for pattern, severity, title, fix in RULES
    if re.search(pattern, line)
]
reply = {"findings": findings}
if sys.argv[1] == "judge":
    reply = {
        "score": 100 - sum(POINTS[found["severity"]] for found in findings),
        "findings": [found | {"supported": True} for found in findings],
        "must_fix": [found["title"] for found in findings if found["severity"] != "MINOR"],
        "deductions": [{"points": POINTS[f["severity"]], "reason": f["title"], "fix": f["fix"]} for f in findings],
    }
print(json.dumps(reply))
