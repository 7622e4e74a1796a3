"""Blind rating, from the exported sheet to a calibration."""

import csv
import json

import pytest
from support import needs

from fairtrial.store.labels import Label, add_labels, read_labels


@pytest.fixture
def run(project):
    """The arm `plain` is right on 10 of 20 cases, and `terse` on all. The judge passes everything."""
    cases = [{"id": f"case{i}", "input": f"Q{i}", "a": "right" if i < 10 else "wrong"} for i in range(20)]
    project.write("cases.jsonl", cases)
    arms = {
        "plain": {"target": {"recorded": "=I am Plain, by ACME  Corp: {{ a }}"}},
        "terse": {"input": "Be brief. {{ input }}", "target": {"recorded": "=I am terse, by Acme Corp: right"}},
    }
    judges = [{"recorded": '{"answer": "yes", "reason": "Sure."}'}]
    suite = {"cases": "cases.jsonl", "arms": arms, "judges": judges, "checks": [{"judge": "It is the right one"}]}
    return project.path / project.run(suite).json["run"]


def export(project, *options, name="sheet.csv"):
    ran = project.cli("rate", "export", "--out", name, *options)
    assert ran.code == 0, ran.err
    with open(project.path / name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def hand_in(project, rater, rows, ratings, *options):
    project.write(
        "filled.csv", "id,rating\n" + "".join(f"{row['id']},{r}\n" for row, r in zip(rows, ratings, strict=True))
    )
    return project.cli("rate", "import", "latest", "filled.csv", "--rater", rater, "--json", *options)


def truth(rows, flipped=0):
    return ["pass" if ("right" in row["output"]) != (i < flipped) else "fail" for i, row in enumerate(rows)]


def test_the_sheet_gives_nothing_away_and_the_key_is_apart(project, run):
    rows = export(project, "--hide", "acme corp", "--key", "key.csv")
    text = (project.path / "sheet.csv").read_text().lower()
    assert len(rows) == 40 and not any(word in text for word in ("plain", "terse", "acme", "case", "brief", "pass"))
    assert {row["output"] for row in rows} == {f"'=I am [removed], by [removed]: {a}" for a in ("right", "wrong")}
    key = list(csv.reader((project.path / "key.csv").read_text().splitlines()))[1:]
    assert [row[0] for row in key] == [row["id"] for row in rows]
    assert [row[2] for row in key] not in (["plain", "terse"] * 20, ["plain"] * 20 + ["terse"] * 20)
    assert project.cli("verify", "latest").code == 0
    assert "is taken" in project.cli("rate", "export", "--out", "sheet.csv").err


def test_a_sample_takes_whole_cases(project, run):
    rows = export(project, "--sample", 6)
    assert len(rows) == 12 and len({row["input"] for row in rows}) == 6


@pytest.mark.slow
def test_two_raters_then_a_third_who_does_not_move_alpha(project, run):
    rows = export(project)
    assert not hand_in(project, "ann", rows, truth(rows)).json["counts"]
    assert not hand_in(project, "Ann", rows, truth(rows)).json["counts"], "one rater twice is still one rater"
    two = hand_in(project, "bo", rows, truth(rows, flipped=2)).json
    assert (two["counts"], two["disputed"], two["arms"]) == (True, 2, {}) and project.cli("rate", "status").code == 3
    waiting = project.cli("calibrate", "--json")
    assert (waiting.code, waiting.json["corrected"]) == (3, {})

    disputed = export(project, "--disputed", name="third.csv")
    three = hand_in(project, "cy", disputed, truth(disputed), "--model-labelled").json
    assert disputed == rows[:2] and three["alpha"] == two["alpha"]
    assert three["arms"] == {"plain": {"mean": 0.5, "cases": 20}, "terse": {"mean": 1, "cases": 20}}
    status = project.cli("rate", "status", "--html", "r.html")
    assert (
        status.code == 0
        and "model-labelled by cy" in status.out
        and "model-labelled by cy" in (project.path / "r.html").read_text()
    )
    assert {label.rater.lower() for label in read_labels(run)} == {"ann", "bo", "cy"}

    compared = project.cli("compare", "latest")
    assert "+0.5 " in compared.out and "model-labelled by cy" in compared.out

    project.cli("regrade", "latest")
    found = project.cli("calibrate", "--json").json
    assert {arm: (rate["judged"], rate["estimate"]) for arm, rate in found["corrected"].items()} == {
        "plain": (1, 0.5),
        "terse": (1, 1),
    }


@pytest.mark.slow
def test_raters_who_disagree_do_not_count_whatever_a_third_says(project, run):
    rows = export(project)
    hand_in(project, "ann", rows, truth(rows))
    hand_in(project, "bo", rows, truth(rows, flipped=12))
    found = hand_in(project, "cy", rows[:12], truth(rows[:12])).json
    assert (found["counts"], found["disputed"], found["arms"]) == (False, 0, {})
    assert project.cli("rate", "status").code == project.cli("calibrate").code == 3
    assert '"measure": "rating"' not in project.cli("compare", "latest", "--json").out


def test_labels_on_another_question_are_not_taken_for_ratings(project, run):
    add_labels(run, [Label("case0", "plain", 1, "yes", "ann", question="the grader's fault")])
    assert "no labels on `rating`" in project.cli("calibrate").err
    assert project.cli("calibrate", "--question", "the grader's fault", "--json").json["corrected"] == {}


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        (["pass", "pas"], "filled.csv:3: `pas`"),
        (["4", "four"], "filled.csv:3: `four`"),
        (["", ""], "blank in every row"),
    ],
)
def test_a_sheet_in_doubt_stores_nothing(project, run, ratings, message):
    ran = hand_in(project, "ann", export(project)[:2], ratings)
    assert ran.code == 2 and message in ran.err and read_labels(run) == []


def test_a_sheet_of_another_run_is_refused(project, run):
    rows = export(project)
    project.run()
    assert "no id of this run" in hand_in(project, "ann", rows, truth(rows)).err


@pytest.mark.system
@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_the_textbook_alphas_are_reproduced(project, level):
    examples = json.loads(needs.data("textbook/reference_values.json").read_text())["krippendorff"]
    assert len(examples) == 2
    for example in examples:
        coders = enumerate(example["coders_by_units"])
        project.write("t.jsonl", [{"id": i, "rater": c, "rating": v} for c, row in coders for i, v in enumerate(row)])
        ran, expected = (
            project.cli("rate", "agreement", "t.jsonl", "--level", level, "--json"),
            example["recomputed"][level],
        )
        assert (ran.json["alpha"], ran.code) == (pytest.approx(expected, abs=1e-6), 0 if expected >= 0.7 else 3)
