"""A small run with something of everything, for the tests of reports."""

import os

AWKWARD = (
    '</script><img src="x" onerror="window.ran=1"> **bold** [link](http://a.example) @someone #1 | `` ``` $x$ '
    "\x1b[2J\x07\x00\u202e ]]> <!-- &amp; 日本語"
)

BOT = """
import collections, os, fairtrial

asked = collections.Counter()

def answer(question):
    asked[question] += 1
    is_new = os.environ["VERSION"] == "2"
    if question == "outage" and is_new:
        raise fairtrial.EnvError("the provider is down")
    right = {"fixed": is_new, "regressed": not is_new, "flaky": not is_new or asked[question] == 1}.get(question, True)
    calls = [{"name": "look_up", "args": {"order": 12345678901234567891}, "result": "delivered on Monday"}]
    said = "within 30 days" if right else "within 14 days"
    return fairtrial.Result(said, tokens=100, cost=0.002 if is_new else 0.001, tool_calls=calls)
"""


def write_mixed(project):
    cases = [
        {"id": name, "vars": {"input": name, "gold": "within 30 days"}}
        for name in ("steady", "fixed", "outage", "flaky", "regressed")
    ]
    project.write("bot.py", BOT)
    suite = {
        "name": "shop",
        "cases": [*cases, {"id": "no-gold", "vars": {"input": "x", "gold": ""}}],
        "target": {"python": "bot:answer"},
        "arms": {"old": {"env": {"VERSION": "1"}}, "new": {"env": {"VERSION": "2"}}},
        "repeats": 2,
        "concurrency": 1,
        "checks": [{"equals": "{{ gold }}"}],
    }
    project.write("suite.yaml", suite)


def write_recorded(project, outputs, **settings):
    """By case id, what the target said. It passes if that holds `yes`."""
    project.write("cases.jsonl", [{"id": case, "said": said} for case, said in outputs.items()])
    suite = {
        "name": "notes",
        "cases": "cases.jsonl",
        "target": {"recorded": "{{ said }}"},
        "checks": [{"contains": "yes"}],
    }
    project.write("suite.yaml", suite | settings)


def latest(project):
    return max(path for path in (project.path / ".fairtrial/runs").iterdir() if not path.suffix and path.name[0] != ".")


def edit_a_line(run):
    """Keeps the file's size and its modification time."""
    path = run / "trials.jsonl"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"yes", b"YES", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
