import csv
import io
import json
import os
import re
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from support import needs
from support.reported import AWKWARD, edit_a_line, latest, write_mixed, write_recorded


def junit(project, code=0):
    """Each test's result, from a report whose counts add up."""
    ran = project.cli("report", "--format", "junit")
    assert ran.code == code
    root = ElementTree.fromstring(ran.out)
    for suite in root:
        counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
        assert all(int(suite.get(name)) == len(suite.findall(path)) for name, path in counted.items())
    return {
        (case.get("classname"), case.get("name")): [result.tag for result in case] for case in root.iter("testcase")
    }


@pytest.mark.system
def test_junit_fits_the_schema(project):
    if not (schema := needs.TOOLS / "junit/junit-10.xsd").exists():
        needs.lacking("the JUnit schema is not installed")

    def validate():
        report = project.cli("report", "--format", "junit").out.encode()
        subprocess.run([needs.program("xmllint"), "--noout", "--schema", schema, "-"], input=report, check=True)
        return set(re.findall(rb"<(failure|error|skipped) ", report))

    write_mixed(project)
    project.run()
    assert validate() == {b"failure", b"error"}
    cases = [{"id": "a", "vars": {"said": "yes"}}, {"id": "b", "vars": {"said": AWKWARD}, "known_failure": AWKWARD}]
    write_recorded(project, {}, cases=cases, name="<&>")
    project.run()
    assert validate() == {b"skipped"}
    edit_a_line(latest(project))
    assert validate() == {b"failure"}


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
    assert "| new | regressed | regressed | equals: within 30 days | within 14 days |" in markdown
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
    assert "And 740 more." in markdown


def test_a_reader_in_ci_is_told_what_was_asked_and_every_unmet_condition(project):
    cases = [{"id": f"c{n}", "input": f"Question {n}?", "tags": {"priority": "P1"}} for n in range(30)]
    cases[-1]["tags"]["priority"] = "P0"
    gate = {"pass_rate": 0.9, "tags": {"priority=P0": 1}}
    write_recorded(project, {}, cases=cases, target={"recorded": "no"}, gate=gate)
    project.run()
    unfolded = project.cli("report").out.split("<details>")[0]
    assert "| priority=P0 at least 1 | default | red |" in unfolded
    assert "|---|\n| c29 | critical | Question 29? | contains: yes | no |" in unfolded
    assert "input:    Question 29?" in project.cli("report", "--format", "junit").out


@pytest.mark.parametrize("kind", ["markdown", "junit"])
def test_a_green_part_of_a_red_suite_says_that_it_is_a_part(project, kind):
    write_recorded(project, {"a": "yes", "b": "no"})
    assert project.cli("run", "--case", "a").code == 0
    assert "Only part of the suite" in project.cli("report", "--format", kind).out.split("<details>")[0]


def test_an_unknown_format_is_refused(project):
    write_recorded(project, {"a": "yes"})
    project.run()
    ran = project.cli("report", "-o", "report.pdf")
    assert (ran.code, "there is no `pdf` report" in ran.err) == (2, True)
    assert not (project.path / "report.pdf").exists()
    assert project.cli("report", "--format", "md").out.startswith("## GREEN")


def test_show_says_why_a_rejected_case_has_no_trial(project):
    write_recorded(project, {"a": "yes", "b": ""}, checks=[{"contains": "{{ said }}"}])
    project.run()
    assert "cases.jsonl:2: the case `b` was rejected" in project.cli("show", "--case", "b").err


def test_rows_keep_control_characters_but_send_none_to_a_terminal(project):
    said = "yes \x1b[2J \x9b2J \u2028"
    write_recorded(project, {"a": said})
    project.run()
    row = project.cli("report", "--format", "jsonl").out
    assert row.isascii()
    assert json.loads(row)["output"] == said
    assert said in project.cli("report", "--format", "csv").out
    screen, terminal = os.openpty()
    assert project.cli("report", "--format", "csv", "-o", os.ttyname(terminal)).code == 0
    shown = b""
    while b"passed" not in shown:
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert rb"yes \x1b[2J \x9b2J" in shown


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
