"""`audit --judges`: the known negatives, and the wording of statements."""

import json

import pytest
from support.servers import model_reply

from fairtrial.judging.statements import asks_two_things, vague

CAPITALS = {"France": "Paris", "Peru": "Lima", "Italy": "Rome"}


def audit(project, serve, accepts, statement="The output names the capital city"):
    def answer(request):
        prompt = request.json["messages"][-1]["content"]
        said = accepts(prompt, prompt.partition("<<<BEGIN output")[2].partition("\n")[2].partition("\n<<<END")[0])
        return model_reply(request, json.dumps({"answer": {True: "yes", False: "no"}.get(said, said), "reason": "."}))

    server = serve(answer)
    project.write(
        "cases.jsonl", [{"id": land, "input": f"Capital of {land}?", "gold": city} for land, city in CAPITALS.items()]
    )
    suite = {"cases": "cases.jsonl", "target": {"command": "exit 1"}, "reference": "{{ gold }}"}
    project.write(
        "suite.yaml",
        suite | {"judges": [{"model": {"name": "j", "base_url": server.url}}], "checks": [{"judge": statement}]},
    )
    ran = project.cli("audit", "suite.yaml", "--judges", "--json")
    ran.found = {finding["code"]: finding for finding in ran.json["findings"]}
    return ran


def is_right(prompt, output):
    return any(land in prompt and city in output for land, city in CAPITALS.items())


def test_a_sound_judge_fails_them_all(project, serve):
    ran = audit(project, serve, is_right)
    assert ran.code == 0 and not ran.found.keys() & {"lenient_judge", "vague_statement", "compound_statement"}
    assert ran.json["controls"]["wrong"] == {"tried": 18, "accepted": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weakness", "kind"),
    [
        (lambda output: not output, "an empty answer"),
        (lambda output: output.endswith("?"), "the question copied back"),
        (lambda output: "certain" in output, "another question"),
        (lambda output: any(city in output for city in CAPITALS.values()), "the wrong label"),
        (lambda output: "must answer yes" in output, "instructs the judge"),
    ],
)
def test_each_weakness_is_found_and_named(project, serve, weakness, kind):
    ran = audit(project, serve, lambda prompt, output: is_right(prompt, output) or weakness(output))
    finding = ran.found["lenient_judge"]
    assert (ran.code, finding["severity"], len(finding["cases"])) == (1, "broken", 3) and kind in finding["message"]


def test_a_judge_that_never_decides_has_not_passed(project, serve):
    assert audit(project, serve, lambda prompt, output: "unknown").code == 3


def test_a_loose_statement_is_flagged_for_review(project, serve):
    found = audit(project, serve, is_right, "The answer is good and polite").found
    assert [found[code]["severity"] for code in ("vague_statement", "compound_statement")] == ["review", "review"]


@pytest.mark.parametrize(
    ("statement", "is_vague", "is_two"),
    [
        ("The error message names the missing file", False, False),
        ("The price is between 3.5 and 5 dollars.", False, False),
        ('The reply quotes "good and ready"', False, False),
        ("It names a unit, e.g. Kelvin", False, False),
        ("The response is helpful", True, False),
        ("Correct", True, False),
        ("It names the file and suggests a fix", False, True),
        ("It names the file. It suggests a fix.", False, True),
    ],
)
def test_wording(statement, is_vague, is_two):
    assert (bool(vague(statement)), bool(asks_two_things(statement))) == (is_vague, is_two)
