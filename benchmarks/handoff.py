"""`handoff backtest` and `handoff map` on 5,000 cards over 50 repositories of 1,000 commits."""

import random
import subprocess
from datetime import UTC, datetime

from timing import fairtrial, report, scratch

START, DAY = 1_700_000_000, 86400


def make_repository(folder, chance):
    """Returns the days on which each file was touched."""
    touched, script = {}, ""
    for commit in range(1000):
        path, when = f"pkg/m{chance.randrange(200)}.py", START + commit * DAY // 2 + 60
        touched.setdefault(path, []).append(when)
        script += f"commit refs/heads/main\ncommitter t <t@example.invalid> {when} +0000\ndata 0\n"
        script += f"M 644 inline {path}\ndata 5\n{commit:04}\n\n"
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=script.encode(), check=True)
    return touched


with scratch() as folder:
    chance, survivors = random.Random(1), 0
    (folder / "archived").mkdir()
    for number in range(50):
        touched = make_repository(folder / f"repo{number}", chance)
        for index in range(100):
            name, when = f"ho-r{number}-{index:04}", START + chance.randrange(20, 480) * DAY
            paths = chance.sample(sorted(touched), 3)
            survivors += any(when < moment <= when + 14 * DAY for path in paths for moment in touched[path])
            front = (
                f"id: {name}\ncwd: {folder}/repo{number}\npushed_at: {datetime.fromtimestamp(when, UTC).isoformat()}"
            )
            body = (
                "## 涉及文件\n"
                + "".join(f"- `{path}` (changed)\n" for path in paths)
                + "## 做到哪\n"
                + "MISMATCH\n" * (index % 3)
            )
            (folder / "archived" / f"{name}.md").write_text(f"---\n{front}\n---\n{body}")
    for command in (["backtest", "--archived", "archived"], ["map", "--home", "."]):
        timing = fairtrial(folder, "handoff", *command, "--json")
        assert timing.json["outcomes"]["survived"] == survivors
        report(f"handoff {command[0]}, 5,000 cards over 50 repositories", timing, seconds=10)
