"""The model target and a model judge, against a real llama.cpp server."""

import json

import pytest
from support.llama import MODEL, llama_server

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def url():
    with llama_server() as address:
        yield address


def ask(project, url, api, question, check, max_tokens=40, **settings):
    # The model runs on after it has answered, so it is stopped at the end of its first sentence.
    params = {"temperature": 0, "max_tokens": max_tokens, "stop" if api == "openai" else "stop_sequences": ["."]}
    model = {"name": MODEL, "api": api, "base_url": url, "params": params}
    project.run({"cases": [{"input": question}], "target": {"model": model | settings}, "checks": [check]})
    (row,) = project.rows()
    return row


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_text_and_tokens(project, url, api):
    row = ask(project, url, api, "What is the capital of France?", {"contains": "Paris"})
    tokens = row["tokens"]
    assert (row["verdict"], row["version"]) == ("PASS", MODEL), row
    assert tokens["input"] > 20 and 0 < tokens["output"] < 40 and tokens["total"] == tokens["input"] + tokens["output"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_reply_cut_off_at_the_token_limit_is_inconclusive(project, url, api):
    row = ask(project, url, api, "Tell a long story.", {"not_contains": "Traceback"}, max_tokens=4)
    assert (row["verdict"], row["tokens"]["output"]) == ("INCONCLUSIVE", 4) and "token limit" in row["reason"]


CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}


def test_a_reply_held_to_a_schema(project, url):
    row = ask(project, url, "openai", "What is the capital of France?", {"schema": CITY}, schema=CITY)
    assert row["verdict"] == "PASS" and list(json.loads(row["output"])) == ["city"]


def test_a_server_that_ignores_the_schema_does_not_pass_for_it(project, url):
    """Some builds of llama.cpp take the schema over this protocol and then pay it no heed."""
    row = ask(project, url, "anthropic", "What is the capital of France?", {"schema": CITY}, schema=CITY)
    assert row["verdict"] == ("PASS" if row["output"].lstrip().startswith("{") else "FAIL"), row


def test_the_small_model_is_a_poor_judge_and_calibrate_says_so(project, url):
    sums = [(n, n + 2, n % 2 == 0) for n in range(8)]
    rows = [{"input": f"What is {a} + {b}?", "out": str(a + b + (0 if ok else 3)), "label": ok} for a, b, ok in sums]
    project.write("cases.jsonl", rows)
    # Left to itself it writes no JSON at all; the schema makes it choose.
    fields = {"answer": {"enum": ["yes", "no"]}, "reason": {"enum": ["I added them."]}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    judge = {"name": MODEL, "base_url": url, "schema": schema, "params": {"temperature": 0, "max_tokens": 60}}
    suite = {"cases": "cases.jsonl", "target": {"recorded": "{{ out }}"}, "judges": [{"model": judge}]}
    project.run(suite | {"checks": [{"judge": "The output is the right sum"}]})
    card = project.cli("calibrate", "--label", "label", "--json").json["judges"][MODEL]
    assert (card["items"], card["unreadable"], card["better_than_chance"]) == (8, 0, False)
    assert "`smol` is no better than chance" in project.cli("calibrate", "--label", "label").out
