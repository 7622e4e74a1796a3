"""No input gives a traceback: the harness in support/ fails a command that exits 4.

FAIRTRIAL_FUZZ=20 makes these twenty times as long.
"""

import copy
import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairtrial.errors import BadInput, Unusable
from fairtrial.handoff.cards import parse_card
from fairtrial.handoff.faults import card_faults
from fairtrial.store.chain import Chain
from fairtrial.text.binding import plain
from fairtrial.text.numbers import read_number
from fairtrial.text.templates import parse_template
from fairtrial.text.values import sha256
from fairtrial.text.yamlfile import parse_yaml


def fuzz(examples):
    more = int(os.environ.get("FAIRTRIAL_FUZZ", "1"))
    return settings(max_examples=examples * more, suppress_health_check=list(HealthCheck))


def joined(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=14).map("".join)


WORDS = [
    "",
    " ",
    "a",
    "{{ a }}",
    "{{ b }}",
    "{{ c }}",
    "{{ a.x }}",
    "{{",
    "(",
    "../x",
    "/",
    "\0",
    "x" * 300,
    "file:a",
    "none",
    "a.b",
]
KEYS = [
    "file",
    "template",
    "text",
    "from",
    "id",
    "a",
    "equals",
    "not_number",
    "of",
    "path",
    "name",
    "recorded",
    "type",
    "k",
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from([0, -1, 1, 2, 0.5, 1e300, 10**30, *WORDS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)
SUITE = {
    "name": "n",
    "vars": {"a": "1", "b": ["1"], "c": {"type": "array"}},
    "cases": [
        {"id": "x", "vars": {"d": 1}, "tags": {"t": "v"}, "input": "i", "env": {"E": "e"}, "known_failure": "k"},
        {"from": "a.csv", "id": "{{ d }}", "where": "d", "tags": {"t": "v"}, "encoding": "utf-8"},
    ],
    "target": {"recorded": '["1"]'},
    "arms": {
        "p": {},
        "q": {
            "vars": {"a": 1},
            "target": {"command": ["echo", "{{ b | tojson }}"]},
            "requires": [{"not_equals": "z", "of": "input"}],
        },
    },
    "files": {"f.txt": {"text": "t"}},
    "checks": [
        {"equals": "{{ b }}", "name": "same", "when": "a", "exact": False},
        {"number": 1, "path": "[0]", "tolerance": 1},
        {"matches": "1", "extract": "(1)", "gating": True},
        {"retrieves": {"gold": "{{ a }}", "k": 1}},
        {"schema": "{{ c }}"},
        {"includes": ["1"]},
        {"contains": "t", "of": "file:f.txt"},
        {"unchanged": "f.txt"},
    ],
    "repeats": 1,
    "seed": 1,
    "timeout": 5,
    "depends": ["a.csv"],
    "gate": {"pass_rate": 0.5, "tags": {"t=v": 1}, "checks": {"same": 1}, "metrics": {"recall": {"mean_at_least": 0}}},
}


def places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [found for key in keys for found in [(*path, key), *places(value[key], (*path, key))]]


def with_value(document, path, value):
    document = holder = copy.deepcopy(document)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return document


def test_the_suite_that_the_others_break_is_sound(project):
    project.write("a.csv", "d\nrow\n")
    ran = project.run(SUITE)
    assert ran.code == 0, ran.err


@fuzz(120)
@given(path=st.sampled_from(places(SUITE)), value=VALUES)
def test_any_value_anywhere_in_a_suite(project, path, value):
    project.write("a.csv", "d\nrow\n")
    ran = project.run(with_value(SUITE, path, value))
    assert ran.code != 2 or ran.err.strip()
    assert "the grader crashed" not in ran.out


@fuzz(40)
@given(
    name=st.sampled_from(["a.csv", "a.tsv", "a.jsonl", "a.json", "a.yaml", "a.xlsx", "a.csv.gz"]),
    content=st.binary(max_size=20)
    | joined(
        "id", "input", ",", ";", '"', "\n", "\r", "\0", "{", "}", "[", "]", ":", '"input"', "- ", "\\ud800", "1e999"
    ).map(str.encode),
)
def test_any_bytes_as_a_table(project, name, content):
    project.write(name, content)
    assert project.run({"cases": name, "target": {"recorded": "a"}, "checks": [{"equals": "a"}]}).code in (0, 2, 3)


@fuzz(60)
@given(data=st.data())
def test_a_forged_run_whose_hashes_fit_is_shown_or_refused(project, data):
    if not (project.path / "suite.yaml").exists():
        project.write("a.csv", "d\nrow\n")
        run = Path(project.run(SUITE).json["run"])
        (run / "seal").unlink()
        lines = [json.loads(line) for line in (run / "trials.jsonl").read_text().splitlines()]
        project.write(
            "true.json", {"manifest": json.loads((run / "manifest.json").read_text()) | {"suite": None}, "lines": lines}
        )
    (run,), record = project.path.glob(".fairtrial/runs/*"), json.loads((project.path / "true.json").read_text())
    forged = with_value(
        record,
        data.draw(st.sampled_from([path for path in places(record) if len(path) > 2 - (path[0] == "manifest")])),
        data.draw(VALUES),
    )
    (run / "manifest.json").write_bytes(manifest := json.dumps(forged["manifest"]).encode())
    chain = Chain(sha256(manifest))
    (run / "trials.jsonl").write_bytes(b"".join(chain.link(json.dumps(line).encode()) for line in forged["lines"]))
    assert project.cli("show").code in (1, 2, 3)
    assert project.cli(
        "report", "--format", data.draw(st.sampled_from(["jsonl", "csv", "junit", "markdown"]))
    ).code in (0, 1, 2)


@fuzz(100)
@given(
    st.recursive(
        st.text() | st.integers(-(10**9), 10**9) | st.booleans() | st.none(),
        lambda x: st.lists(x) | st.dictionaries(st.text("abc"), x),
        max_leaves=6,
    )
)
def test_the_yaml_reader_gives_back_what_a_yaml_writer_wrote(value):
    assert plain(parse_yaml(yaml.safe_dump(value), "a.yaml")) == value


@fuzz(200)
@given(
    joined(
        "{{",
        "}}",
        "{%",
        "%}",
        " a ",
        "b",
        ".",
        "|",
        "int",
        "[",
        "]",
        "'",
        "(",
        ")",
        ">",
        "1",
        "for a in b",
        "endfor",
        "if ",
        "include ",
        "vars",
    )
)
def test_any_template_renders_or_is_refused(source):
    try:
        text = parse_template(source).text({"a": "{{ b }}", "b": [1]})
    except Unusable as error:
        text = str(error)
    assert "{" in source or text == source


@fuzz(200)
@given(joined("1", "0", ",", ".", "-", "e", "$", " ", "٣", "²"))
def test_any_text_is_one_finite_number_or_refused(text):
    try:
        assert read_number(text, decimal_comma=True).is_finite()
    except ValueError as error:
        assert str(error).startswith("it")


@fuzz(100)
@given(joined("---\n", "id: ", "from: ", "[", "## 目标", "\n", "```", "（无）", "# ", "git: ", "token="))
def test_any_card_is_checked_or_refused(text):
    try:
        assert any("unsafe" in fault for fault in card_faults(parse_card(text, "draft.md")))
    except BadInput as error:
        assert str(error).startswith("draft.md")


@pytest.mark.parametrize("output", ["[" * 100_000, "[" * 900 + "]" * 900, "9" * 5000, "1e99999"], ids=range(4))
@pytest.mark.parametrize(
    "check", [{"not_equals": [1]}, {"schema": {"type": "string"}}, {"includes": "a", "path": "@"}, {"at_most": 1}]
)
def test_any_output_gets_a_verdict(project, output, check):
    project.write("a.jsonl", [{"output": output}])
    assert project.run({"cases": "a.jsonl", "target": {"recorded": "{{ output }}"}, "checks": [check]}).code in (
        0,
        1,
        3,
    )
    assert len(project.rows()) == 1


@pytest.mark.parametrize("depth", [90, 200, 450, 900, 100_000])
def test_deep_json_in_a_case_or_a_reply(project, serve, depth):
    deep = "[" * depth + '"10.1.2.3 sk-aaaaaaaaaaaaaaaaaaaaaaaaa"' + "]" * depth
    project.write("a.jsonl", f'{{"input": {deep}}}\n{{"input": "x"}}\n'.encode())
    target = {"http": {"url": serve(lambda request: deep).url, "output": "@"}}
    assert project.run({"cases": "a.jsonl", "target": target, "checks": [{"contains": "z"}]}).code in (1, 3)
    assert project.rows()
