"""examples/handoff, with its scripted agent."""

import shutil

import pytest
from support.project import ROOT


@pytest.fixture
def example(project):
    left_out = shutil.ignore_patterns(".fairtrial", "*ledger*")
    shutil.copytree(ROOT / "examples/handoff", project.path, dirs_exist_ok=True, ignore=left_out)
    return project


@pytest.mark.slow
def test_one_task_is_only_directional_and_the_probe_is_reported_apart(example):
    ran = example.run()
    assert (ran.code, [ran.trials(arm) for arm in ("none", "paragraph", "card")]) == (
        3,
        [{"FAIL": 3}, *[{"PASS": 3}] * 2],
    )
    assert [arm["checks"]["marker carried"]["passed"] for arm in ran.json["arms"].values()] == [0, 3, 3]
    for command in (["show"], ["report", "--format", "markdown"]):
        said = example.cli(*command).out.lower()
        assert "only directional" in said
        assert "confirmatory" in said


@pytest.mark.slow
def test_the_harder_tasks_decide(example):
    ran = example.run(None, "harder.yaml")
    assert (ran.code, [comparison["decision"] for comparison in ran.json["comparisons"]]) == (0, ["better", "better"])


def test_a_card_that_loses_its_facts_is_no_result(example):
    for lock in example.path.glob("*.lock*"):
        lock.unlink()
    example.write("card.md", (example.path / "card.md").read_text().replace("## 还差什么", "## 还差什么（remaining）"))
    assert example.run(None, "--arm", "card", "--repeats", 1).trials("card") == {"NOT_CONFIGURED": 1}
