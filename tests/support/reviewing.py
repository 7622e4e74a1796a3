"""A project under review, and scripted reviewers that live outside it."""

import json
from pathlib import Path

CLEAN = {"score": 100, "findings": []}
APP = "".join(f"line_{number} = {number}\n" for number in range(1, 41))
_REVIEWER = """
n=$(ls "$DESK/$1".prompt.* 2>/dev/null | wc -l)
cat > "$DESK/$1.prompt.$n"
find . ! -type d | sort > "$DESK/$1.files"
cat "$DESK/$1.reply"
"""


def finding(severity="MAJOR", title="Wrong total", at="app.py:3", **more):
    return {"severity": severity, "title": title, "evidence": f"{at} is wrong", "supported": True} | more


def verdict(*findings, score=100, **more):
    return {"score": score, "findings": list(findings)} | more


class Review:
    """Each reviewer prints the reply that lies on the desk for it, and leaves its prompt there."""

    def __init__(self, project, **settings):
        self.project = project
        self.desk = project.path.parent / "desk"
        self.desk.mkdir()
        project.write("app.py", APP)
        self.configure(**settings)
        self.script(CLEAN, CLEAN)

    def configure(self, **settings):
        attacker, *judges = ({"command": ["sh", "-c", _REVIEWER, "sh", name]} for name in ("attacker", "j1", "j2"))
        usual = {"attacker": attacker, "judges": judges, "env": {"DESK": str(self.desk)}}
        usual |= {} if "evidence" in settings else {"required_shots": 0}
        self.project.write("review.yaml", {key: v for key, v in (usual | settings).items() if v is not None})

    def script(self, first, second=None, attack=None):
        replies = {"j1": first, "j2": first if second is None else second, "attacker": attack or {"findings": []}}
        for name, reply in replies.items():
            (self.desk / f"{name}.reply").write_text(reply if isinstance(reply, str) else json.dumps(reply))
        return self

    def run(self, *args, env=None):
        return self.project.cli("review", ".", "--json", *args, env=env)

    def prompts(self, name):
        return [path.read_text() for path in sorted(self.desk.glob(f"{name}.prompt.*"))]

    def files(self, name):
        return (self.desk / f"{name}.files").read_text().splitlines()


def artefact(result, name):
    return Path(result["run"]) / "evidence" / name
