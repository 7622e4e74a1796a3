"""A lock keeps fitting what has not changed, and notices what has."""

import json
import shutil

import msgspec
import pytest
from support.project import Project

from fairtrial.experiment import lock

SELF_EDITING = """
import pathlib
def old(case): return "n"
def new(case):
    {edit}
    return "y"
"""


@pytest.mark.parametrize("plan", [{"stopping": "fixed"}, {"sides": "two"}, {"primary": "pass_rate", "alpha": 0.05}])
def test_a_plan_may_spell_out_its_defaults(trials, project, plan):
    trials.cases(new_only=12)
    trials.seal(plan)
    trials.amend()
    assert project.run().json["status"] == "confirmatory"


def test_a_lock_outlasts_a_new_field(trials, project, monkeypatch):
    trials.cases(new_only=12)
    trials.seal()
    later = msgspec.defstruct("Lock", [("added", int, 7)], bases=(lock.Lock,), omit_defaults=False)
    monkeypatch.setattr(lock, "Lock", later)
    assert project.run().json["status"] == "confirmatory"


def test_a_lock_outlasts_a_move(trials, project, tmp_path):
    outside = tmp_path / "shared.txt"
    outside.write_text("one")
    trials.cases(new_only=12)
    trials.seal(depends=[str(outside)])
    moved = Project(shutil.copytree(project.path, tmp_path / "far" / "away"))
    assert moved.run().json["status"] == "confirmatory"
    outside.write_text("two")
    assert (ran := moved.run()).code == 2 and "shared.txt" in ran.err


def test_an_older_run_shows_what_followed(trials, project, tmp_path):
    trials.cases(new_only=12)
    trials.seal()
    first, second = project.run().json["run"], project.run().json["run"]
    trials.cases(new_only=14)
    trials.amend("Two cases were forgotten")
    for command in (("show", first), ("compare", first), ("report", first, "--format", "markdown")):
        said = project.cli(*command).out.replace("\\", "")
        assert "Two cases were forgotten" in " ".join(said.split()) and second.rpartition("/")[2] in said
    alone = project.cli("show", shutil.copytree(first, tmp_path / "copy"), "--json").json
    assert (alone["status"], alone["plan"]["deviations"]) == ("confirmatory", [])
    project.write("suite.lock", "{")
    assert "are not shown" in project.cli("show", first, "--json").json["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["write_text('two')", "unlink(missing_ok=True)"])
def test_an_edit_in_the_middle_of_a_run_is_never_confirmed(trials, project, edit):
    trials.cases(new_only=12)
    guide = project.write("guide.md", "one")
    project.write("arms.py", SELF_EDITING.format(edit=f"pathlib.Path({str(guide)!r}).{edit}"))
    arms = {name: {"target": {"python": f"arms:{name}"}} for name in ("old", "new")}
    trials.seal(arms=arms, input="{{ id }}", depends=["guide.md"])
    ran = project.run()
    guide.write_text("one")
    for each in (ran, project.cli("show", "--json")):
        assert (each.code, each.json["status"]) == (3, "exploratory")
        assert each.json["plan"]["exploratory"] == ["guide.md changed while it ran"]
    assert project.cli("compare", "--require", "better").code == 3
    assert [project.cli(command, "latest").code for command in ("resume", "regrade")] == [2, 2]
    assert "further try" in project.run().json["plan"]["exploratory"][0]
    path = project.path / ran.json["run"] / "seal"
    path.write_text(json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "edited"}))
    assert project.cli("verify", path.parent).code == 1
