import csv
import io
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from support.reported import AWKWARD, edit_a_line, latest, write_mixed, write_recorded

# From the rules of junit-10.xsd, which Jenkins checks: required attributes, optional ones, and children.
RESULT = (set(), {"type", "message"}, set())
JUNIT = {
    "testsuites": (set(), {"name", "time", "tests", "failures", "errors"}, {"testsuite"}),
    "testsuite": (
        {"name", "tests", "failures", "errors"},
        {"time", "skipped", "timestamp"},
        {"properties", "testcase"},
    ),
    "properties": (set(), set(), {"property"}),
    "property": ({"name", "value"}, set(), set()),
    "testcase": ({"name"}, {"time", "classname"}, {"failure", "error", "skipped"}),
    "failure": RESULT,
    "error": RESULT,
    "skipped": RESULT,
}


def junit(project, code=0):
    """Each test's result, from a report that has been held against the schema's rules."""
    ran = project.cli("report", "--format", "junit")
    assert ran.code == code
    root = ElementTree.fromstring(ran.out)
    for element in root.iter():
        required, optional, children = JUNIT[element.tag]
        assert required <= set(element.attrib) <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
    for suite in root:
        counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
        assert all(int(suite.get(name)) == len(suite.findall(path)) for name, path in counted.items())
    return {
        (case.get("classname"), case.get("name")): [result.tag for result in case] for case in root.iter("testcase")
    }


def test_junit_shows_undecided_and_rejected_trials_as_errors(project):
    write_mixed(project)
    project.run()
    results = junit(project)
    assert len(results) == 24
    assert results["shop.new", "steady #1"] == []
    assert results["shop.new", "regressed #2"] == ["failure"]
    assert results["shop.new", "outage #1"] == results["shop.old", "no-gold #2"] == ["error"]


def test_junit_is_not_clean_when_every_trial_passed_but_the_gate_did_not(project):
    write_recorded(
        project, {"a": "yes", "b": "yes"}, arms={"one": {}, "two": {"vars": {"x": 1}}}, gate={"comparison": "better"}
    )
    assert project.run().code == 3
    assert junit(project)["notes.gate", "gate"] == ["error"]


def test_outside_text_stays_text_in_every_format(project):
    name = AWKWARD.replace("\x00", "")
    write_recorded(project, {f"=cmd() {name}": f"=1+1 {AWKWARD}\uffff", "1. b": "- no"})
    printed = project.cli("run").out + project.cli("show", "--case", f"=cmd() {name}").out
    assert "onerror" in printed
    assert not set(printed) & set("\x1b\x07\x00\u202e")
    assert list(junit(project).values()) == [["failure"], ["failure"]]
    cells = [cell for row in csv.reader(io.StringIO(project.cli("report", "--format", "csv").out)) for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(cell.startswith(("=", "-", "@")) for cell in cells)
    markdown = project.cli("report").out
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    assert "**bold** [link](http" in html
    assert not set(re.findall(r"<(\w+)", html)) & {"img", "script", "a", "em", "ol"}
    prose = re.sub(r"<pre>.*?</pre>", "", html, flags=re.DOTALL)
    assert not re.search(r"@someone|#1|http://|<strong>bold", prose)


def test_markdown_carries_the_conclusions_and_the_findings(project):
    write_mixed(project)
    project.run()
    markdown = project.cli("report").out
    assert markdown.startswith("## RED: shop")
    assert "| new | all | 2 | 0 | 2 | 2 | 0 |" in markdown
    assert re.search(r"\| outage \| untestable \| a working environment.*the provider is down", markdown)
    assert "| new | regressed | equals: within 30 days | within 14 days |" in markdown
    assert "fairtrial run suite.yaml --case flaky --arm new" in markdown


def test_markdown_of_a_sprawling_run_fits_a_comment_and_says_what_it_left_out(project):
    outputs = {f"{number} {'長' * 150}": "長" * 900 for number in range(30)}
    arms = {f"arm{number}-{'x' * 40}": {"vars": {"n": number}} for number in range(25)}
    write_recorded(project, outputs, arms=arms)
    project.run()
    markdown = project.cli("report").out
    assert len(markdown.encode()) <= 60_000
    assert "And 5 more." in markdown
    assert "750 open findings" in markdown


def test_markdown_names_the_parts_that_do_not_fit(project, monkeypatch):
    monkeypatch.setattr("fairtrial.report.markdown.MAX_BYTES", 900)
    write_recorded(project, {"a": "no"})
    project.run()
    markdown = project.cli("report").out
    assert len(markdown) <= 900
    assert re.search("Left out, to fit a comment: .*the scope", markdown)


@pytest.mark.parametrize("name", ["report.md", "report.xml", "report.html"])
def test_a_broken_seal_replaces_an_earlier_green_report(project, name):
    write_recorded(project, {"a": "yes"})
    project.run()
    project.write(name, "GREEN")
    edit_a_line(latest(project))
    assert project.cli("report", "-o", name).code == 1
    written = (project.path / name).read_text()
    assert "The seal is broken" in written
    assert "trials.jsonl:1" in written
    assert "GREEN" not in written


def test_an_unsealed_run_is_never_green(project):
    write_recorded(project, {"a": "yes"})
    project.run()
    (latest(project) / "seal").unlink()
    assert project.cli("report").out.startswith("## UNDECIDED: notes\n\n**This run has not ended")
    assert junit(project)["notes.gate", "gate"] == ["error"]


def test_a_plain_run_imports_nothing_heavy(project):
    project.write("suite.yaml", "cases: [{id: a}]\ntarget: {command: [echo, yes]}\nchecks: [contains: yes]")
    out, err = project.spawn("run", env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    imported = {line.split("|")[-1].strip() for line in err.splitlines()}
    assert out.startswith("GREEN")
    assert "click" in imported
    assert not imported & {"rich", "jinja2", "matplotlib", "numpy", "aiohttp", "markupsafe"}
