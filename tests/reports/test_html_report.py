import re
import shlex

import pytest
from support.project import ROOT
from support.reported import latest, write_mixed, write_recorded

from fairtrial.store.triage import Blame, Note, add_notes
from fairtrial.text.masking import Masker

pytestmark = pytest.mark.slow


def test_the_manual_s_example(project):
    project.cli("init")
    example = (ROOT / "docs/reports.md").read_text().split("```")[1]
    for line in example.splitlines()[1:]:
        assert project.cli(*shlex.split(line, comments=True)[1:]).code == 0
    html = (project.path / "report.html").read_text()
    assert "<h1>3 of 3 cases passed.</h1>" in html
    assert not re.search(r'(src|href)="(?!#|data:)', html)
    assert (project.path / "report.md").read_text().startswith("## GREEN")
    assert 'tests="3" failures="0" errors="0"' in (project.path / "junit.xml").read_text()


def test_plots_are_drawn_for_what_was_measured(project):
    write_mixed(project)
    project.run()
    html = project.cli("report", "--format", "html").out
    titles = ["Pass rate", "Difference from old", "pass^k", "Pass rate against cost", "Pass rate against time"]
    assert re.findall(r"<figcaption><b>(.*?)</b>", html) == titles
    assert "6 of 24 trials undecided, counted both ways" in re.search("<h1>(.*?)</h1>", html)[1]
    assert ">Exploratory<" in html


def test_an_early_stop_shows_its_path_and_owes_no_more_trials(project):
    arms = {"old": {"target": {"recorded": "no"}}, "new": {}}
    plan = {"hypothesis": "New says yes.", "stopping": "sequential"}
    outputs = {f"c{number}": "yes" for number in range(3000)}
    write_recorded(project, outputs, arms=arms, plan=plan, repeats=1, gate={"comparison": "better"})
    assert project.cli("plan", "--seal").code == 0
    cases = project.run().json["sequential"]["cases_run"]
    assert cases < 3000
    html, markdown, junit = (project.cli("report", "--format", kind).out for kind in ("html", "markdown", "junit"))
    for report in (html, markdown, junit, project.cli("show").out):
        assert "Confirmatory: run under the sealed plan" in report
        assert "Stopped early" in report
    assert "<b>Sequential path</b>" in html
    assert f'"counts":{{"all":{cases},' in html
    assert junit.count("<testcase") == 2 * cases
    assert "<error" not in junit
    assert f"| new | all | {cases:,} | 0 | 0 | 0 | 0 |" in markdown


@pytest.mark.parametrize("kind", ["html", "markdown"])
def test_a_confirmed_defect_stands_apart_from_open_findings(project, kind):
    write_recorded(project, {"a": "no", "b": "never", "c": "yes"})
    project.run()
    note = Note(
        cases=("a",), blame=Blame.PRODUCT_DEFECT, by="ann", confirmed=True, reason="It refuses", severity="high"
    )
    add_notes(latest(project), [note, Note(cases=("b",), blame=Blame.ENVIRONMENT, by="a-model")], Masker({}))
    report = project.cli("report", "--format", kind).out
    assert "1 confirmed defect and 1 open finding." in report
    assert report.index("It refuses") < report.index("confirmed by ann") < report.index("unconfirmed: a-model proposes")
    assert "fairtrial run suite.yaml --case a" in report


@pytest.mark.parametrize(
    ("arms", "cases", "settings", "few"),
    [
        (1, 1, {}, "1 case"),
        (2, 1, {}, "1 case"),
        (3, 1, {}, "1 case"),
        (2, 30, {"cases": [{"from": "cases.jsonl", "tags": {"topic": "one"}}], "cluster": "topic"}, "1 cluster"),
        (1, 30, {}, None),
        (2, 30, {}, None),
    ],
)
def test_every_report_says_once_that_too_few_cases_are_only_directional(project, arms, cases, settings, few):
    arms = {f"arm{n}": {"vars": {"x": n}} for n in range(arms)}
    write_recorded(project, {f"c{n}": "yes" for n in range(cases)}, arms=arms, repeats=3, **settings)
    said = [project.cli("run").out, *(project.cli("report", "--format", kind).out for kind in ("html", "markdown"))]
    said += [project.cli("report", "--format", "junit").out.split("</testsuite>")[0]]
    said += [project.cli("report", "--format", kind).err for kind in ("csv", "jsonl")]
    for report in said:
        assert re.findall(r"With (\d+ \w+), the evidence is only directional", report) == ([few] if few else [])
