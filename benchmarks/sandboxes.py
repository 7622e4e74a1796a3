"""What the harness adds to grading HumanEval in bubblewrap, and what a large workspace costs a trial.

FAIRTRIAL_DATA names the folder that holds humaneval/HumanEval.jsonl.gz.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from timing import BIN, fairtrial, median_of, report, scratch, timed

HUMANEVAL = Path(os.environ.get("FAIRTRIAL_DATA", Path(__file__).parents[2] / "shared/data"), "humaneval")
PROGRAM = "{{ prompt }}{{ output }}\n{{ test }}\ncheck({{ entry_point }})\nprint('{{ nonce }}')\n"
FILES, TRIALS = 20_000, 4

BARE_LOOP = """
import gzip, json, os, subprocess, sys, tempfile
from concurrent.futures import ThreadPoolExecutor

words = open("bwrap.args").read().split("\\0")[:-1]
del words[words.index("--json-status-fd") : words.index("--")]
recorded = words[words.index("/trial/workspace") - 1].removesuffix("/work")

def passes(task):
    with tempfile.TemporaryDirectory() as root:
        for name in ("work", "home", "tmp"):
            os.mkdir(f"{root}/{name}")
        with open(f"{root}/work/t.py", "w") as file:
            file.write("{prompt}{canonical_solution}\\n{test}\\ncheck({entry_point})\\nprint('end')".format(**task))
        argv = ["bwrap", *(word.replace(recorded, root) for word in words)]
        return subprocess.run(argv, capture_output=True).stdout.endswith(b"end\\n")

with ThreadPoolExecutor(8) as pool:
    print(sum(pool.map(passes, map(json.loads, gzip.open(sys.argv[1])))))
"""


def passes(timing):
    return timing.json["arms"]["default"]["trials"].get("PASS")


def humaneval(folder):
    cases = HUMANEVAL / "HumanEval.jsonl.gz"
    check = {"command": ["python3", "t.py"], "files": {"t.py": {"text": PROGRAM}}, "prints": "{{ nonce }}"}
    suite = {"cases": str(cases), "target": {"recorded": "{{ canonical_solution }}"}, "checks": [{"run": check}]}
    (folder / "suite.yaml").write_text(json.dumps(suite | {"sandbox": "bubblewrap"}))
    # The bare loop makes the very call that the harness does, which a wrapper notes down.
    wrapper = f'#!/bin/sh\nprintf "%s\\0" "$@" > {folder}/bwrap.args\nexec {shutil.which("bwrap")} "$@"\n'
    (folder / "bwrap").write_text(wrapper)
    (folder / "bwrap").chmod(0o755)
    fairtrial(folder, "run", "--limit", 1, env={"PATH": f"{folder}:{BIN}:/usr/bin:/bin"})
    bare, ours = [], []
    for _ in range(5):
        bare.append(timed([sys.executable, "-c", BARE_LOOP, cases], folder))
        ours.append(fairtrial(folder, "run", "--json"))
        assert int(bare[-1].out) == passes(ours[-1]) == 164
    report("HumanEval, a bare loop of the same sandbox calls", median_of(bare))
    report("HumanEval, fairtrial", median_of(ours), seconds=round(median_of(bare).seconds * 1.25, 2))


def large_workspace(folder):
    for number in range(FILES):
        (path := folder / "project" / str(number // 50) / f"{number}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number}\n" * 500)
    suite = {
        "cases": [{"id": "edit"}],
        "target": {"command": "echo changed > 0/0.txt"},
        "files": {".": "project"},
        "checks": [{"run": "grep -q changed 0/0.txt"}],
        "repeats": TRIALS,
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    copying = f"for n in $(seq {2 * TRIALS}); do cp -R project copy && rm -r copy; done"
    report(f"{FILES:,} files, copied and removed {2 * TRIALS} times by cp and rm", timed(["sh", "-c", copying], folder))
    timing = fairtrial(folder, "run", "--json")
    assert passes(timing) == TRIALS
    report(f"{FILES:,} files, {TRIALS} trials, each graded on a clean copy", timing)


if __name__ == "__main__":
    for work in (humaneval, large_workspace):
        with scratch() as place:
            work(place)
