import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.reviewing import CLEAN, finding, verdict

from fairtrial.review.agreement import disagreements, score_statistics
from fairtrial.review.findings import normalised
from fairtrial.review.replies import read_attack, read_opinion
from fairtrial.review.rubric import Facts, Rubric, rule

LINES = {"app.py": 40, "my docs/a (1).md": 5, "Makefile": 9}
MINORS = [finding("MINOR", f"Typo {letter}") for letter in "abcd"]


def opinions(replies):
    return [read_opinion(reply, f"judge {n}", LINES) for n, reply in enumerate(replies, 1)]


def ruled(*replies, pictures=4, attack=(), **settings):
    facts = Facts(pictures, read_attack({"findings": list(attack)}, LINES))
    return rule(Rubric(**settings), opinions(replies), facts)


@pytest.mark.parametrize(
    ("replies", "settings", "score", "passed"),
    [
        ([CLEAN, CLEAN], {}, 100, True),
        ([verdict(score=250), verdict(score=96.9)], {}, 96.5, True),
        ([verdict(score=-5)], {}, 0, False),
        ([verdict(score=95), verdict(score=97), verdict(score=99)], {}, 97, True),
        ([CLEAN, verdict(score=94.9)], {}, 60, False),
        ([CLEAN, CLEAN, verdict(score=90)], {}, 60, False),
        ([CLEAN, CLEAN], {"pictures": 3}, 50, False),
        ([verdict(finding("BLOCKER"), *MINORS[:2])] * 2, {}, 60, False),
        ([verdict(finding("MAJOR"), *MINORS[:2])] * 2, {}, 85, False),
        ([verdict(finding("MAJOR")), CLEAN], {}, 60, False),
        ([verdict(finding("MAJOR")), CLEAN, CLEAN], {"required_findings": 0, "required_score": 50}, 85, False),
        ([verdict(finding("BLOCKER", supported=False))] * 2, {}, 100, True),
        ([verdict(*MINORS[:2])] * 2, {}, 60, False),
        ([verdict(*MINORS[:2])] * 2, {"required_findings": 0}, 95, True),
        ([verdict(*MINORS[:3])] * 2, {"required_findings": 0}, 92.5, False),
        ([verdict(*MINORS)] * 2, {"required_score": 90}, 92.5, True),
        ([verdict(*MINORS), CLEAN], {"required_findings": 0}, 100, True),
        ([verdict(must_fix=["Add a licence"]), CLEAN], {"required_findings": 0}, 100, False),
        ([verdict(mustFix=["Add a licence"]), CLEAN], {"required_findings": 0}, 100, False),
    ],
)
def test_score_and_gate(replies, settings, score, passed):
    ruling = ruled(*replies, **settings)
    assert (ruling.score, ruling.passed) == (score, passed)


@pytest.mark.parametrize(
    "title", ["F1 Wrong total", "[BLOCKER] wrong  TOTAL!", "F12: [major] Wrong-total", "**F2.** Wrong total"]
)
def test_titles_are_normalised(title):
    assert normalised(title) == "wrongtotal"


def test_a_title_keeps_words_that_only_look_like_prefixes():
    assert normalised("Major version is wrong") != normalised("Minor version is wrong")


def test_repeats_are_merged_before_they_are_counted():
    same = [finding("MINOR", title) for title in ("Typo", "F2: typo", "[MINOR] TYPO.")]
    ruling = ruled(verdict(*same), verdict(*same), required_score=90)
    assert (len(ruling.findings), ruling.score) == (1, 60)
    assert len(ruled(verdict(finding(at="app.py:3"), finding(at="app.py:38"))).findings) == 2


def test_the_supported_then_the_more_severe_then_the_longer_is_kept():
    longer = finding("MAJOR", evidence="./app.py:3 is wrong, and here is why")
    said = verdict(finding("BLOCKER", supported=False), finding("MINOR"), finding("MAJOR"), longer)
    (kept,) = ruled(said, attack=[finding("BLOCKER", fix="Add it up")]).findings
    assert (kept.severity, kept.evidence, kept.fix) == ("MAJOR", longer["evidence"], "Add it up")


@pytest.mark.parametrize(
    ("evidence", "citations", "nowhere"),
    [
        ("see `app.py:40`, and app.py:41", ("app.py:40", "app.py:41"), ("app.py:41",)),
        ("project/app.py:3-9 and /trial/workspace/project/Makefile:2", ("app.py:3", "Makefile:2"), ()),
        ("in my docs/a (1).md:5", ("my docs/a (1).md:5",), ()),
        (
            "gone.py:1, app.py:0, ../app.py:1",
            ("gone.py:1", "app.py:0", "../app.py:1"),
            ("gone.py:1", "app.py:0", "../app.py:1"),
        ),
        ("at 12:30 on http://example.test:8080, contrast 4.5:1", (), ()),
    ],
)
def test_citations_are_checked_and_the_finding_still_counts(evidence, citations, nowhere):
    (found,) = ruled(verdict(finding(evidence=evidence))).findings
    assert (found.citations, found.points_nowhere) == (citations, nowhere)


def test_must_fix_is_the_union_without_minors():
    first = verdict(finding(), MINORS[0], must_fix=["Wrong total", "Typo a", "[MINOR] Spacing"])
    second = verdict(
        must_fix=["F1: wrong total", {"title": "Leak", "severity": "BLOCKER"}, {"title": "x", "severity": "minor"}]
    )
    assert [normalised(item) for item in ruled(first, second).must_fix] == ["leak", "wrongtotal"]


def test_a_lone_minor_fails_by_default_and_is_named():
    ruling = ruled(verdict(MINORS[0]), CLEAN)
    assert (ruling.passed, ruling.findings, ruling.to_fix) == (False, [], ["[MINOR] Typo a (app.py:3)"])
    assert "Typo a" in ruling.deductions[0].fix
    assert any("required_findings: 0" in c.detail for c in ruling.conditions if not c.holds)


def test_statistics():
    scores = score_statistics([45, 60, 40, 55, 39])
    assert (scores.n, scores.mean, scores.median, round(scores.deviation, 1), scores.range) == (5, 47.8, 45, 9.3, 21)
    every_mean = sorted(sum(draw) / 5 for draw in itertools.product([45, 60, 40, 55, 39], repeat=5))
    assert (scores.low, scores.high) == pytest.approx((every_mean[78], every_mean[-79]), abs=1)
    assert scores == score_statistics([39, 40, 45, 55, 60])
    assert score_statistics([70]).deviation is None


def test_disagreement():
    def found(*replies):
        return disagreements(Rubric(), opinions(replies), Facts(4))

    assert found(CLEAN, verdict(score=95)) == []
    assert found(verdict(score=80), verdict(score=85.5)) == ["their scores run from 80 to 85.5"]
    assert found(CLEAN, verdict(must_fix=["x"])) == ["their must-fix lists differ", "their verdicts differ"]


titles = st.sampled_from(["Leak", "F1 leak", "[MINOR] Leak", "Typo", "Slow"])
findings = st.builds(
    finding,
    st.sampled_from(["BLOCKER", "MAJOR", "MINOR"]),
    titles,
    st.sampled_from(["app.py:3", "app.py:38", "gone.py:1", ""]),
    supported=st.booleans(),
)
verdicts = st.fixed_dictionaries(
    {
        "score": st.floats(-10, 120) | st.just(100),
        "findings": st.lists(findings, max_size=4),
        "must_fix": st.lists(titles, max_size=1),
    }
)
panels = st.lists(verdicts, min_size=1, max_size=3)
rubrics = st.builds(Rubric, st.floats(0.5, 100), st.integers(0, 3), st.integers(0, 4))


@given(panels, rubrics, titles, st.integers(0, 2))
def test_no_reply_with_a_supported_major_can_pass(replies, rubric, title, who):
    replies[who % len(replies)]["findings"].append(finding("MAJOR", title))
    ruling = rule(rubric, opinions(replies), Facts(4))
    assert not ruling.passed and ruling.score <= 85


@given(panels, rubrics, st.randoms(use_true_random=False), st.integers(0, 4))
def test_the_judges_order_changes_nothing_and_a_failure_names_a_fix(replies, rubric, random, pictures):
    heard = opinions(replies)
    ruling = rule(rubric, heard, Facts(pictures))
    assert ruling == rule(rubric, random.sample(heard, len(heard)), Facts(pictures))
    assert bool(ruling.to_fix) != ruling.passed
