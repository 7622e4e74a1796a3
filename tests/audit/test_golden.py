"""Golden sets, the example that is one, and the manual's example."""

import re
import shutil

import pytest
from support.project import ROOT


def found(ran, code):
    return [finding for finding in ran.json["findings"] if finding["code"] == code]


@pytest.mark.slow
def test_the_trade_review_passes_and_its_audit_shows_the_known_gaps(project):
    shutil.copytree(
        ROOT / "examples/trade-review", project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    assert project.run().code == 0
    ran = project.cli("audit", "suite.yaml", "--run", "latest", "--json")
    assert (ran.code, ran.json["cases"]) == (0, 28)
    assert [
        (finding["code"], finding["cases"]) for finding in ran.json["findings"] if finding["code"] != "imbalance"
    ] == [
        ("too_many_answers", ["three-valid-motives"]),
        ("uncovered_rule", ["triples-after-ten-wins"]),
        ("uncovered_rule", ["small-wins-large-losses"]),
        ("uncovered_rule", ["twenty-entries-one-driver"]),
    ]


def golden(project, rows, rubric="rule,detectable,label\nr1,yes,spam\nr2,yes,rude\nr3,no,\n"):
    project.write(
        "cases.jsonl",
        [{"input": f"text {n}", "probe": "", "rule": "r1", "said": []} | row for n, row in enumerate(rows)],
    )
    project.write("rules.csv", rubric)
    suite = {
        "cases": [{"from": "cases.jsonl", "tags": {"probe": "{{ probe }}", "rules": "{{ rule }}"}}],
        "target": {"recorded": "{{ said }}"},
        "checks": [{"includes": "{{ must }}", "when": "must"}, {"not_includes": "{{ never }}", "when": "never"}],
    }
    project.write("suite.yaml", suite)
    return project.cli("audit", "--rubric", "rules.csv", "--json")


SPAM, HAM = {"must": ["spam"], "never": ["rude"]}, {"must": [], "never": ["spam", "rude"]}


def test_thin_coverage_is_flagged(project):
    ran = golden(project, [SPAM, SPAM, HAM | {"rule": "r9"}, HAM | {"probe": "threshold_edge"}])
    assert ["`r2`" in finding["message"] for finding in found(ran, "uncovered_rule")] == [True]
    assert "`rude` (0)" in found(ran, "thin_label")[0]["message"]
    assert found(ran, "few_probes")[0]["message"].startswith("1 of 4")
    assert found(ran, "unpaired_edge")[0]["cases"] == ["cases.jsonl:4"]
    assert found(ran, "unknown_rule")[0]["cases"] == ["cases.jsonl:3"]
    assert [len(row["cases"]) for row in ran.json["coverage"]] == [3, 0, 0]


def test_a_third_is_enough_probes_and_a_pair_must_differ(project):
    edge = {"probe": "threshold_edge"}
    ran = golden(project, [SPAM | edge, HAM | edge, SPAM, SPAM, HAM, HAM])
    assert found(ran, "few_probes") == found(ran, "unpaired_edge") == []
    assert len(found(golden(project, [SPAM | edge, SPAM | edge]), "unpaired_edge")) == 1


def test_precision_and_recall_come_from_a_run(project):
    said = [(SPAM, ["spam"]), (SPAM, ["spam", "odd"]), (SPAM, []), (SPAM, []), (HAM, ["spam"]), (HAM, [])]
    golden(project, [gold | {"said": labels} for gold, labels in said])
    project.run()
    scores = {row["label"]: row for row in project.cli("audit", "--run", "latest", "--json").json["label_scores"]}
    assert (scores["spam"]["precision"], scores["spam"]["recall"]) == (pytest.approx(2 / 3), 0.5)
    assert (scores["rude"]["precision"], scores["rude"]["recall"], scores["odd"]["unstated"]) == (None, None, 1)


@pytest.mark.parametrize(
    ("rubric", "says"),
    [
        ("rule,detectable,label\nr1,maybe,spam\n", "rules.csv:2: `detectable` must be yes or no"),
        ("rule,detectable,label\nr1,yes,a\nr1,no,\n", "rules.csv:3: the rule `r1` is there twice"),
        ("rule,label\nr1,spam\n", "needs the column `detectable`"),
        ("rule,detectable,label\n", "a row for each rule"),
    ],
)
def test_a_bad_rubric_is_refused(project, rubric, says):
    ran = golden(project, [SPAM], rubric)
    assert (ran.code, says in ran.err) == (2, True), ran.err


def test_the_manuals_example(project):
    manual = (ROOT / "docs/audit.md").read_text()
    flawed, mended = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[:2]
    project.write("suite.yaml", flawed)
    ran = project.cli("audit")
    assert ran.code == 1
    assert re.search(r"```text\n(.*?)\n\.\.\.", manual, re.DOTALL)[1] in ran.out
    project.write("suite.yaml", flawed.partition("checks:")[0] + mended)
    assert project.cli("audit").code == 0
