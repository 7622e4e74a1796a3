import itertools
import re
import shlex

import pytest
from support.project import ROOT

from fairtrial.analysis.conclusions import Conclusion, concluded
from fairtrial.records.verdicts import Verdict
from fairtrial.store.triage import Blame, Note


def standings(project, *args):
    ran = project.cli("triage", "latest", *args, "--json")
    return {case["case"]: case["conclusion"] for case in ran.json["cases"]}


def test_every_case_has_one_conclusion_or_a_finding(failing):
    told = failing.cli("triage", "--json").json
    cases = {case["case"]: case for case in told["cases"]}
    assert {name: case["conclusion"] for name, case in cases.items()} == {
        **dict.fromkeys(("refund-late", "refund-gift", "greeting"), "open_finding"),
        "hours": "passed",
        "silent": "no_issue_found",
        "blank": "untestable",
    }
    assert told["dimensions"]["default"]["refund"]["open_finding"] == 2
    assert "no proof of work" in cases["silent"]["missing"]
    assert cases["silent"]["risk"] == "Users may get no reply."
    assert "rejected" in cases["blank"]["missing"]
    assert told["defects"] == []


def test_a_confirmed_defect_has_a_command_that_reproduces_it(failing):
    ran = failing.cli("triage", "latest", "refund-*", "--as", "product-defect", "--reason", "Wrong period", "--json")
    (defect,) = ran.json["defects"]
    assert (defect["title"], defect["cases"]) == ("Wrong period", ["refund-late", "refund-gift"])
    assert (defect["expected"], defect["actual"]) == ("contains: 30 days", "refund after 45 days")
    assert defect["severity"] == "high"
    assert failing.cli(*shlex.split(defect["evidence"][-1])[1:]).out.count("refund after 45 days")
    assert failing.cli(*shlex.split(defect["reproduce"])[1:], "--json").trials() == {"FAIL": 1}


def test_a_note_moves_a_finding_and_a_later_one_replaces_it(failing):
    moves = {
        "--as docs_gap": "confirmed_defect",
        "--as environment": "untestable",
        "--as open": "open_finding",
        "--as case_fault": "untestable",
        "--as case_fault --moves-to no_issue_found": "no_issue_found",
    }
    before = failing.cli("show", "--json")
    for options, conclusion in moves.items():
        assert standings(failing, "greeting", *options.split())["greeting"] == conclusion
    assert [case["case"] for case in failing.cli("triage", "--json").json["repairs"]] == ["greeting"]
    assert failing.cli("show", "--json") == before
    assert failing.cli("verify").code == 0


def test_no_note_makes_anything_passed_or_moves_a_pass():
    ways = itertools.product(Verdict, Blame, (True, False), ("untestable", "no_issue_found"))
    for verdict, blame, confirmed, moves_to in ways:
        note = Note(cases=("a",), blame=blame, by="me", confirmed=confirmed, moves_to=moves_to)
        assert (concluded(verdict, note) is Conclusion.PASSED) == (verdict is Verdict.PASS)
        assert confirmed or concluded(verdict, note) is concluded(verdict, None)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("hours --as environment", "`hours` is PASS"),
        ("greting --as environment", "Did you mean `greeting`?"),
        ("greeting --as passed", "not one of"),
        ("greeting --as environment --moves-to no_issue_found", "Only a fault of the case"),
        ("greeting --as environment --arm old", "no arm `old`"),
        ("greeting --confirm", "no unconfirmed note"),
        ("greeting", "--as CLASS"),
    ],
)
def test_a_note_that_cannot_apply_is_refused(failing, args, said):
    ran = failing.cli("triage", "latest", *args.split())
    assert ran.code == 2
    assert said in ran.err
    assert not list(failing.path.glob(".fairtrial/runs/*.notes/*"))


def test_a_note_can_be_for_one_arm_and_is_masked(project):
    arms = {name: {"vars": {"said": name}} for name in ("old", "new")}
    suite = {"target": {"recorded": "{{ said }}"}, "arms": arms, "cases": [{"id": "a"}], "secrets": ["TOKEN"]}
    env = {"TOKEN": "dummy-token-123"}
    project.run(suite | {"checks": [{"equals": "right"}]}, env=env)
    note = ("a", "--as", "product_defect", "--arm", "new", "--reason", "<script> sent dummy-token-123")
    told = project.cli("triage", "latest", *note, "--html", "page.html", "--json", env=env).json
    assert [case["conclusion"] for case in told["cases"]] == ["open_finding", "confirmed_defect"]
    assert told["defects"][0]["reproduce"].endswith("--case a --arm new")
    assert "&lt;script&gt; sent [masked:TOKEN]" in (project.path / "page.html").read_text()


def test_a_damaged_note_is_named(failing):
    standings(failing, "greeting", "--as", "environment")
    (notes,) = failing.path.glob(".fairtrial/runs/*.notes/triage.jsonl")
    notes.write_text(notes.read_text().replace("environment", "passed"))
    ran = failing.cli("triage")
    assert ran.code == 2
    assert "triage.jsonl:1: not a valid note" in ran.err


def test_the_page_s_commands_work(failing):
    for command in re.search(r"```sh\n(.*?)```", (ROOT / "docs/triage.md").read_text(), re.DOTALL)[1].splitlines():
        ran = failing.cli(*shlex.split(command, comments=True)[1:])
        assert ran.code == 0, ran.err
    assert "1 confirmed defect and 0 open findings" in ran.out


def test_a_finding_shows_what_its_check_read_however_large_the_trial(project):
    cases = [{"id": "long", "checks": [{"contains": "right"}]}]
    cases += [{"id": "quiet", "checks": [{"contains": "usage", "of": "stderr"}]}]
    project.run({"target": {"command": "yes wrong | head -n 9000"}, "cases": cases})
    long, quiet = project.cli("triage", "--json").json["open_findings"]
    assert (long["expected"], long["actual"][:11]) == ("contains: right", "wrong wrong")
    assert quiet["actual"] == "nothing"


def test_a_dimension_is_one_however_it_is_spelt(project):
    spellings = [{"dimension": "Usability"}, {"Dimension": "usability"}]
    cases = [{"id": f"c{n}", "tags": tags} for n, tags in enumerate(spellings)]
    project.run({"target": {"recorded": "hi"}, "cases": cases, "checks": [{"contains": "hi"}]})
    dimensions = project.cli("triage", "--json").json["dimensions"]["default"]
    assert {name: counts["passed"] for name, counts in dimensions.items()} == {"Usability": 2}
