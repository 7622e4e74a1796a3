"""Handoff cards against real git repositories."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

PUSHED = datetime(2026, 6, 1, tzinfo=UTC)
SECTIONS = "## 目标\nFinish it\n\n## 涉及文件\n{files}\n\n## 做到哪\n{done}\n\n"
SECTIONS += "## 还差什么\nThe rest\n\n## 停在哪\n\n## 读者警告\n（无）\n"


def card(name, cwd="/nowhere", files="- src/app.py", done="Half", pushed=PUSHED, title="Private title", changed=()):
    front = f"handoff: 1\nid: {name}\nfrom: {{agent: a, title: {title}}}\ncwd: {cwd}\npushed_at: {pushed.isoformat()}\n"
    return f"---\n{front}git: {{changed: {json.dumps(list(changed))}}}\n---\n" + SECTIONS.format(files=files, done=done)


@pytest.fixture(scope="module")
def repo(tmp_path_factory, has_git):
    """Each file is touched on the days given, counted from the card."""
    folder = tmp_path_factory.mktemp("private-repo")
    touches = {
        "src/app.py": [-40, 3],
        "lib/app.py": [-40],
        "src/late.py": [15],
        "busy.py": [-3, 3],
        "文档/说明 一.md": [1],
    }
    subprocess.run(["git", "init", "-q", folder], check=True)
    for day, path in sorted((day, path) for path, days in touches.items() for day in days):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(str(day))
        date = f"--date={(PUSHED + timedelta(day)).isoformat()}"
        for args in (
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm", "x", date],
        ):
            subprocess.run(["git", *args], cwd=folder, check=True)
    return folder


def test_every_card_has_exactly_one_outcome(project, repo):
    def event(stage, reason, target):
        return json.dumps({"at": "2026-05-31T00:00:00Z", "stage": stage, "reason": reason, "target": target})

    for number in range(50):
        project.write(
            f"home/archived/ho-a-{number:04}.md",
            card(f"ho-a-{number:04}", repo, "- lib/app.py" if number >= 18 else "- src/app.py"),
        )
    unmeasurable = {
        "ho-u-0001": {},
        "ho-u-0002": {"cwd": project.path},
        "ho-u-0003": {"cwd": repo, "files": "（未记录）"},
        "ho-u-0004": {"cwd": repo, "pushed": datetime.now(UTC)},
    }
    for name, fields in unmeasurable.items():
        project.write(f"home/archived/{name}.md", card(name, **fields))
    pending = {name: card(name, title="Fixed later") for name in ("ho-p-0001", "ho-p-0002")}
    pending |= {
        "ho-p-0003": "---\nid: [\n---\n",
        "ho-p-0004": card("../../x"),
        "ho-p-0005": card("ho-p-0005") + "x" * (8 << 20),
    }
    for name, text in pending.items():
        project.write(f"home/pending/{name}.md", text.encode())
    for session, picked in enumerate(["ho-p-0002", "ho-p-0002", "ho-a-0001", "ho-gone-0001", ""]):
        project.write(f"home/relay/{session}.json", {"sessionId": session, "cardId": picked})
    log = [event("write", "secret_gate", "Private draft")] * 3 + [
        event("write", "skeleton_gate", t) for t in ("Other", "Fixed later")
    ]
    project.write("home/lifecycle.jsonl", "\n".join([*log, event("pickup", "novel", "x"), "{torn", "[]", ""]).encode())
    before = sorted(path.stat().st_mtime_ns for root in (project.path / "home", repo) for path in root.rglob("*"))

    ran = project.cli("handoff", "map", "--home", "home", "--json", "--html", "map.html")
    found = ran.json
    assert list(found["outcomes"].values()) == [2, 3, 2, 18, 32, 4]
    assert found["reasons"]["unmeasurable"] == {"no_cwd": 1, "no_git": 1, "no_files": 1, "window_open": 1}
    assert found["reasons"]["read_skipped"] == {"parse_error": 1, "unsafe_id": 1, "oversize": 1}
    assert [found[key] for key in ("zombies", "unreadable_lines", "unknown_events", "rotated_out")] == [1, 2, 1, 1]
    assert found["continuation"] == pytest.approx({"estimate": 0.36, "low": 0.2414, "high": 0.4986, "n": 50}, abs=1e-4)
    shown = project.cli("handoff", "map", env={"HANDOFF_HOME": "home"}).out
    assert "36.0% of 50 cards" in shown
    for output in (ran.out, shown, (project.path / "map.html").read_text()):
        assert not any(private in output for private in ("Private", "private-repo", "src/app"))
    assert before == sorted(
        path.stat().st_mtime_ns for root in (project.path / "home", repo) for path in root.rglob("*")
    )


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"files": "- `src/app.py:12`（入口）"}, "survived"),
        ({"files": "- {repo}/src/app.py — the entry point"}, "survived"),
        ({"files": "- ./app.py", "cwd": "{repo}/src"}, "survived"),
        ({"files": "- ./app.py", "cwd": "{repo}/lib"}, "died_at_execution"),
        ({"files": "- app.py"}, "survived"),
        ({"files": "- app.py\n- lib/app.py"}, "died_at_execution"),
        ({"files": "- other/app.py"}, "died_at_execution"),
        ({"files": "- src/late.py"}, "died_at_execution"),
        ({"files": "- 文档/说明 一.md"}, "survived"),
        ({"files": "", "changed": [" M src/app.py"]}, "survived"),
        *(
            ({"files": text}, "survived")
            for text in ("修改了src/app.py的逻辑", "|src/app.py#L1|改|", "- src/", "- src/*.py")
        ),
        ({"files": "", "changed": ["?? src/"]}, "survived"),
        ({"files": "", "changed": ['"\\346\\226\\207\\346\\241\\243/"']}, "survived"),
        ({"files": "none yet, e.g. version 1.2 and/or Node.js"}, "unmeasurable"),
    ],
)
def test_files_match_by_path_and_by_name_only_when_that_is_all(project, repo, fields, outcome):
    fields = {
        key: value.format(repo=repo) if isinstance(value, str) else value
        for key, value in ({"cwd": "{repo}"} | fields).items()
    }
    project.write("old/ho-a-0001.md", card("ho-a-0001", **fields))
    assert project.cli("handoff", "backtest", "--archived", "old", "--json").json["cards"][0]["outcome"] == outcome


def test_the_backtest_has_a_control_and_weighs_evidence_tags(project, repo):
    for number, files in enumerate(["busy.py"] * 4 + ["src/app.py"] * 6 + ["src/late.py"] * 10):
        done = "CURRENT_OBSERVED: a\n[MISMATCH] b" if number < 10 else "Half"
        project.write(f"old/ho-a-{number:04}.md", card(f"ho-a-{number:04}", repo, files, done))
    found = project.cli("handoff", "backtest", "--archived", "old", "--json").json
    assert [found[key]["estimate"] for key in ("continuation", "control", "lift")] == [0.5, 0.2, 0.3]
    assert found["evidence"]["difference"] == pytest.approx({"estimate": 1, "low": 0.6075, "high": 1}, abs=1e-4)
    assert "100% of 20 cards" in project.cli("handoff", "backtest", "--archived", "old", "--window", 20).out


GOOD = card("ho-a-0001")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GOOD, None),
        (GOOD.replace("\n", "\r\n"), None),
        (GOOD.replace("The rest", "### 下一步\n```\n# 停在哪\n```\nThe rest"), None),
        (GOOD[: GOOD.index("## 涉及文件")], None),
        (GOOD.replace("## 目标", "## 目标（goal）"), "`## 目标（goal）`"),
        (GOOD.replace("## 还差什么", "### 还差什么"), "`### 还差什么`"),
        (GOOD.replace("## 还差什么", "## Remaining"), "`## Remaining`"),
        (GOOD.replace("## 目标\n", ""), "before any known heading"),
        (GOOD.replace("Half", "**Warning**: half"), None),
        (GOOD.replace("## 还差什么", "## Next steps"), "`## Next steps`"),
        (GOOD + "## 读者警告（warnings）\nMind this\n", "`## 读者警告（warnings）`"),
        (GOOD.replace("handoff: 1", "tasks: [{text: ghp_" + "Zq9" * 12 + "}]"), "`tasks` holds a secret"),
        (card("../escape"), "id is unsafe"),
        (GOOD.replace("Half", "ghp_" + "Zq9" * 12), "`done` holds a secret"),
        (card("ho-a-0001", title="db_password=Zq9xK2mV7pL4wR8tY1nB5"), "`title` holds a secret"),
        (
            GOOD[: GOOD.index("## 目标")] + "## 目标\n（无）\n## 做到哪\n（不可用）\n## 还差什么\n（未填写）\n",
            "only placeholders",
        ),
        ("---\nid: x\n", "no closing"),
    ],
    ids=range(17),
)
def test_check(project, text, said):
    project.write("draft.md", text.encode())
    ran = project.cli("handoff", "check", "draft.md")
    assert ran.code == (1 if said else 0)
    assert (said or "reaches the reader") in ran.out
    assert "Zq9" not in ran.out


def test_an_arm_can_require_that_its_facts_survive_in_the_card(project):
    cards = {"sound": GOOD, "lost": GOOD.replace("## 还差什么", "## 剩余")}
    requires = [{"card": {"remaining": "The rest"}, "of": "file:card.md"}]
    arms = {name: {"files": {"card.md": {"text": text}}, "requires": requires} for name, text in cards.items()}
    ran = project.run({"cases": [{}], "arms": arms, "target": {"command": "echo ok"}, "checks": [{"equals": "ok"}]})
    assert (ran.trials("sound"), ran.trials("lost")) == ({"PASS": 1}, {"NOT_CONFIGURED": 1})
