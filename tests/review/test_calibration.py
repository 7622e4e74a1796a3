import json
import shutil

import pytest
from support import needs

ORACLE = """
import json, os, re

def knows(prompt):
    '''Finds each label whose line it is shown, as a reviewer with perfect wits would.'''
    here = os.path.dirname(__file__)
    for name, known in json.load(open(f"{here}/set/labels.json"))["projects"].items():
        folder = f"{here}/set/projects/{name}"
        texts = [open(f"{folder}/{file}").read() for file in os.listdir(folder)]
        if all(f"{n}| {line}\\n" in prompt for text in texts for n, line in enumerate(text.splitlines(), 1)):
            assert "labels.json" not in prompt
            found = [{**label, "evidence": label["at"], "supported": True} for label in known["defects"]]
            return {"score": known["score"], "findings": found}

def misplaces(prompt):
    reply = knows(prompt)
    return reply | {"findings": [found | {"evidence": found["at"] + "8"} for found in reply["findings"]]}

def lenient(prompt):
    return {"score": 100, "findings": []}
"""


@pytest.fixture
def labels(project):
    assert project.cli("review", "set", "--generate").code == 0
    project.write("oracle.py", ORACLE)
    return json.loads((project.path / "set/labels.json").read_text())["projects"]


def calibrated(project, function, *args, **settings):
    project.write(
        "panel.yaml",
        {"attacker": {"python": f"oracle:{function}"}, "judges": {"python": f"oracle:{function}"}} | settings,
    )
    return project.cli("review", "set", "--calibrate", "--config", "panel.yaml", "--json", *args)


def keep(project, labels, wanted):
    project.write("set/labels.json", {"projects": {name: known for name, known in labels.items() if wanted(known)}})


def test_the_set(project, labels):
    clean = {known["family"]: name for name, known in labels.items() if not known["defects"]}
    assert set(clean) == {"web", "game", "modeling", "injection"} and len(labels) - len(clean) >= 20
    assert sum(len(known["defects"]) for known in labels.values()) >= 80
    root = project.path / "set/projects"
    for name, known in labels.items():
        differing = {
            f"{file.name}:{number}"
            for file in (root / name).iterdir()
            for sound in [(root / clean[known["family"]] / file.name).read_text().splitlines()]
            for number, (line, good) in enumerate(zip(file.read_text().splitlines(), sound, strict=True), 1)
            if line != good
        }
        assert sorted(differing) == sorted(label["at"] for label in known["defects"])


def test_check_and_no_overwriting(project, labels):
    assert project.cli("review", "set", "--generate", "--check").code == 0
    first, second, *_ = labels
    project.write(f"set/projects/{first}/README.md", "mine")
    shutil.rmtree(project.path / "set/projects" / second)
    ran = project.cli("review", "set", "--generate", "--check")
    assert ran.code == 1 and f"{first}/README.md: changed" in ran.out and f"{second}/README.md: missing" in ran.out
    assert project.cli("review", "set", "--generate").code == 2


@pytest.mark.slow
def test_calibrations_feed_drift(project, labels):
    keep(project, labels, lambda known: known["family"] == "game")
    bare = {"evidence": [], "required_shots": 0}
    good, wrong, lenient = (calibrated(project, name, **bare) for name in ("knows", "misplaces", "lenient"))
    panel = good.json["judges"]["panel"]
    assert (good.code, panel["recall"], panel["precision"], panel["gates_as_expected"], panel["spearman"]) == (
        0,
        1,
        1,
        6,
        1,
    )
    assert [wrong.json["judges"]["panel"][name] for name in ("recall", "precision")] == [0, 0]
    assert (lenient.code, len(lenient.json["judges"]["panel"]["false_passes"])) == (1, 5)
    project.write("good.json", good.out)
    project.write("lenient.json", lenient.out)
    assert [project.cli("drift", "good.json", other).code for other in ("good.json", "lenient.json")] == [0, 1]


@pytest.mark.system
@pytest.mark.parametrize("family", ["web", "game", "modeling", "injection"])
def test_clean_projects_pass_on_their_real_evidence(project, labels, family):
    needs.program("chromium"), needs.program("bwrap")
    keep(project, labels, lambda known: known["family"] == family and known["passes"])
    ran = calibrated(project, "knows", "--html", "calibration.html")
    assert [result["passed"] for result in ran.json["projects"]] == [True]
    assert "Gates as expected" in (project.path / "calibration.html").read_text()
