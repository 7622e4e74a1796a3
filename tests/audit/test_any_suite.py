"""No mix of checks and gold crashes the audit, and an exact check is never called lenient."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.project import Project

pytestmark = pytest.mark.slow

ODD = [
    "0",
    "-0.0",
    "007",
    "1,000",
    "1e5",
    "9" * 120,
    "İß",
    "{}",
    "[]",
    "a, b",
    "٣",
    "²",
    "...",
    "not x",
    "y",
    "{{ a }}",
]
SCALARS = (
    st.sampled_from(ODD) | st.text("ab1 -.,\n", max_size=6) | st.integers(-20, 20) | st.booleans() | st.floats(-9, 9)
)
GOLD = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner), max_leaves=4
)
PATTERNS = [r"(\d+)", r"(?:a|b)(.*)", r"(?<=x)\p{L}+", r"(a)?\1[^\s\S]", r"^(?=.*1)[^a]{2,}$", r"(?i)x: (\w+)|y: (\w+)"]
OPERATORS = [
    "equals",
    "contains",
    "number",
    "at_most",
    "includes",
    "retrieves",
    "matches",
    "exists",
    "unchanged",
    "calls",
]
CHECK = st.builds(
    lambda operator, negated, narrowed: (
        {"not_" * negated + operator: "{{ a }}"} | (narrowed if operator in OPERATORS[:7] else {})
    ),
    st.sampled_from(OPERATORS),
    st.booleans(),
    st.fixed_dictionaries(
        {},
        optional={
            "path": st.sampled_from(["x", "x.y", "[0]", "x[-2]", "[*].x", "x[].y[]", "length(x)", "x[?y]", "x[:1]"]),
            "extract": st.sampled_from(PATTERNS),
            "of": st.sampled_from(
                ["stderr", "exit_code", "tokens", "tool_calls", "metrics", "file:a/b", "diff", "input"]
            ),
        },
    ),
)


def audited(golds, checks, **more):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.write("cases.jsonl", [{"input": f"case {'i' * n}", "a": gold} for n, gold in enumerate(golds)])
        project.write("suite.yaml", {"cases": "cases.jsonl", "target": {"command": ["x"]}, "checks": checks} | more)
        return project.cli("audit", "--json", "--html", "audit.html")


@settings(max_examples=150)
@given(st.lists(GOLD, min_size=1, max_size=3), st.lists(CHECK, min_size=1, max_size=3), st.booleans())
def test_every_suite_gets_an_answer(golds, checks, stated):
    ran = audited(golds, checks, reference="{{ a }}" if stated else None)
    assert ran.code == 2 or ran.json["outcome"] == {0: "green", 1: "red", 3: "undecided"}[ran.code]


@given(st.lists(GOLD, min_size=1, max_size=4), st.sampled_from(["equals", "number"]), st.booleans())
def test_a_right_answer_is_never_taken_for_a_wrong_one(golds, operator, stated):
    ran = audited(golds, [{operator: "{{ a }}"}], reference="{{ a }}" if stated else None)
    findings = ran.json["findings"] if ran.code != 2 else []
    assert [f for f in findings if f["code"] == "too_lenient" and f["severity"] == "broken"] == []
