"""Ten configurations, run by the real promptfoo and, once imported, by fairtrial."""

import json
import sys
from pathlib import Path

import pytest
from support.needs import TOOLS, program
from support.peers import in_isolation

import fairtrial

pytestmark = pytest.mark.system
URL = "http://127.0.0.1:18080"
MODEL = {"id": "openai:chat:echo", "config": {"apiBaseUrl": f"{URL}/v1", "apiKey": "dummy"}}
JUDGE = {"id": "openai:chat:judge", "config": {"apiBaseUrl": f"{URL}/v1", "apiKey": "dummy"}}


def crossed(outputs, *assertions):
    """Every assertion and its negation, on every output."""
    kinds = [{**a, "type": prefix + a["type"]} for a in assertions for prefix in ("", "not-")]
    return [{"vars": {"q": q}, "assert": [kind]} for kind in kinds for q in outputs]


def config(tests, providers=("echo",), prompts=("{{q}}",), **more):
    return {"prompts": list(prompts), "providers": list(providers), "tests": tests} | more


def says(kind, value=None, **more):
    return {"type": kind, "value": value, **more} if value is not None else {"type": kind, **more}


CONFIGS = {
    "text": config(
        crossed(
            ["Paris", " Paris", "paris is big", "Rome, Paris"],
            *(says(kind, "Paris") for kind in ("equals", "contains", "icontains", "starts-with")),
            *(says(f"{i}contains-{how}", ["Rome", "Paris"]) for i in ("", "i") for how in ("any", "all")),
        )
    ),
    "regex": config(
        crossed(
            ["42", "٤٢", "42\n\n", "a\rb", "one two three", "{{ '{#' }}"],
            *(says("regex", pattern) for pattern in (r"^\d+$", "a.b", r"(?<w>\w+)\s\w", "[$.]|#")),
            says("word-count", {"min": 2, "max": 3}),
        )
    ),
    "json": config(
        crossed(['{"a": 1}', 'so {"a": 2} it is', "[1]", "no"], says("is-json"), says("contains-json"))
        + [
            {"vars": {"q": ['{"a": 1}', '{"a": "x"}', "no"]}, "assert": [check]}
            for check in (says("is-json", {"properties": {"a": {"type": "number"}}}), says("equals", {"a": 1}))
        ]
    ),
    "csv": config("file://tests.csv", defaultTest={"assert": [says("not-contains", "ERROR")]}),
    "variables": config(
        [
            {"vars": {"q": ["cat", "dog"], "size": ["big", "small"]}, "assert": [says("contains", "big cat")]},
            {"vars": {"q": "{{ 7*7 }}"}, "assert": [says("contains", "49")]},
            {"vars": {"q": "file://animal.txt"}, "assert": [says("equals", "{{size}} owl")]},
            {"vars": {"q": ["concat", "a cat"], "w": " cat"}, "assert": [says("contains", "{{w}}")]},
            {"vars": {"q": ["abc", "xyz"], "p": "a.c"}, "assert": [says("regex", "{{p}}")]},
        ],
        prompts=["{{size}} {{q}}"],
        defaultTest={"vars": {"size": "tiny"}},
    ),
    "prompts": config(
        [{"description": "loud", "vars": {"q": "hi"}, "assert": [says("contains", "HI")]}, "file://more.yaml"],
        prompts=["file://prompts.txt", "{% if q == 'hi' %}HI{% else %}{{q}}{% endif %}"],
        scenarios=[
            {"config": [{"vars": {"q": "x"}}, {"vars": {"q": "y"}}], "tests": [{"assert": [says("icontains", "x")]}]}
        ],
    ),
    "scripts": config(
        [{"vars": {"q": ["ab", "aa", "break"]}, "assert": [says("equals", "AA")]}],
        providers=[f"exec: {sys.executable} upper.py", {"id": "file://provider.py", "config": {"times": 1}}],
    ),
    "services": config(
        [
            {
                "vars": {"q": ['say "yes"', "no"]},
                "assert": [says("equals", 'say "yes"'), says("latency", threshold=60000)],
            }
        ],
        providers=[
            MODEL,
            {
                "id": f"{URL}/echo",
                "config": {"method": "POST", "body": {"message": "{{prompt}}"}, "transformResponse": "json.reply"},
            },
        ],
    ),
    "rubric": config(
        [{"vars": {"q": ["GOODWORD", "BADWORD", "GARBLEWORD"]}, "assert": [says("llm-rubric", "It is polite")]}],
        providers=[MODEL],
        prompts=["file://chat.json"],
        defaultTest={"options": {"provider": JUDGE}},
    ),
    "traps": config(
        [
            {
                "description": "weightless",
                "vars": {"q": "a"},
                "assert": [says("equals", "a"), says("equals", "b", weight=0)],
            },
            {
                "description": "set",
                "vars": {"q": "a"},
                "assert": [{"type": "assert-set", "assert": [says("equals", "b")]}],
            },
            {"description": "no assertion", "vars": {"q": "a"}},
            {"description": "misspelt", "vars": {"q": "a"}, "asert": [says("equals", "b")]},
            {"description": "code", "vars": {"q": "a"}, "assert": [says("equals", "a"), says("javascript", "false")]},
            {"description": "mean", "vars": {"q": "a"}, "threshold": 0.5, "assert": [says("equals", v) for v in "ab"]},
        ]
    ),
}
FILES = {
    "tests.csv": "\ufeffq,gold,__expected1,__expected2\nParis,Paris,{{gold}},\nParis,Rome,{{gold}},\n"
    'a b,,"contains-all: a, b",icontains: A\nERROR x,,contains: x,\nx,,contians: x,\n7,,regex: ^\\d$,not-equals: 8\n',
    "animal.txt": "owl\n",
    "prompts.txt": "Say {{q}}\n---\n{{q | upper}}\n",
    "more.yaml": "- vars: {q: bye}\n  assert: [{type: starts-with, value: Say}]\n",
    "chat.json": '[{"role": "system", "content": "Be brief"}, {"role": "user", "content": "{{q}}"}]',
    "upper.py": "import sys\nsys.exit(75) if sys.argv[1] == 'break' else print(sys.argv[1].upper())\n",
    "provider.py": "def call_api(prompt, options, context):\n"
    "    said = context['vars']['q'].upper() * options['config']['times']\n"
    "    return {'error': 'down'} if prompt == 'break' else {'output': said}\n",
}


UNDECIDED = {"scripts": [["FAIL", "PASS", "ENV_ERROR"]] * 2, "rubric": [["PASS", "FAIL", "INCONCLUSIVE"]]}


def run_both(project, name):
    program("promptfoo", "peers/promptfoo/node_modules/.bin")
    for file, content in (FILES | {"promptfooconfig.yaml": CONFIGS[name]}).items():
        project.write(file, content)
    script = "promptfoo eval --no-cache --no-table --no-progress-bar --no-share -o theirs.json; "
    script += "fairtrial import promptfooconfig.yaml; fairtrial run --json > ours.json"
    served = [sys.executable, Path(__file__).with_name("scripted_services.py"), "sh", "-c", script]
    said = in_isolation(served, project.path, TOOLS / "peers/promptfoo/node_modules/.bin")
    assert (project.path / "theirs.json").exists() and (project.path / "ours.json").read_text(), said
    return json.loads((project.path / "ours.json").read_text())


def verdicts(project, run):
    """For each arm, in the order of the cases."""
    loaded = fairtrial.load_run(project.path / run)
    return [list(loaded.verdicts(arm).values()) for arm in loaded.arms]


@pytest.mark.parametrize("name", [name for name in CONFIGS if name != "traps"])
def test_verdicts_agree(project, name):
    ours = verdicts(project, run_both(project, name)["run"])
    assert ours == verdicts(project, "theirs.json") == UNDECIDED.get(name, ours)
    assert {"PASS", "FAIL"} <= {verdict for arm in ours for verdict in arm}
    stats = json.loads((project.path / "theirs.json").read_text())["results"]["stats"]
    assert sum(arm.count("PASS") for arm in ours) == stats["successes"]


def test_what_promptfoo_passes_unchecked_or_cannot_be_carried_over_is_rejected(project):
    ours = run_both(project, "traps")
    assert verdicts(project, "theirs.json") == [["PASS", "FAIL", "INCONCLUSIVE", "INCONCLUSIVE", "FAIL", "PASS"]]
    assert project.verdicts() == {"weightless": "PASS", "set": "FAIL"}
    reasons = {case["id"]: case["reason"] for case in ours["rejected"]}
    assert "no gating check" in reasons["no assertion"] and "`asert`" in reasons["misspelt"]
    assert "`javascript`" in reasons["code"] and "`threshold`" in reasons["mean"]
