"""Stands in for an agent, so that the example runs with no key. It follows a script: its scores mean nothing."""

import json
import subprocess
import sys
from pathlib import Path

REPAIRS = {
    "10 cents": ("shop/money.py", r"s|round(cents \* rate / 100)|(cents * rate + 50) // 100|"),
    "refund": ("shop/money.py", "s|divmod(cents|divmod(abs(cents)|"),
    "discount": ("shop/pricing.py", "s|count >|count >=|"),
    "empty cart": ("shop/cart.py", "s|FROM else|FROM or not self.lines else|"),
    "POLICY.md": ("shop/rules.py", "s|: 7|: 5|"),
}


def commands(task, guided):
    if "ANSWER.txt" in task:
        return [
            "python3 tools/affected.py shop/money.py > ANSWER.txt" if guided else "grep -l money shop/*.py > ANSWER.txt"
        ]
    return [f"sed '{edit}' {file} > new && mv new {file}" for words, (file, edit) in REPAIRS.items() if words in task]


def step(command):
    output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": command}}
    observation = {"results": [{"source_call_id": "1", "content": output}]}
    return {"source": "agent", "message": "", "tool_calls": [call], "observation": observation}


if __name__ == "__main__":
    steps = [
        *map(step, commands(sys.stdin.read(), Path("AGENTS.md").exists())),
        {"source": "agent", "message": "Done."},
    ]
    numbered = [{"step_id": number, **each} for number, each in enumerate(steps, 1)]
    print(json.dumps({"schema_version": "ATIF-v1.8", "agent": {"name": "stand-in", "version": "1"}, "steps": numbered}))
