"""Flawed graders must be called broken, and sound ones must not."""

import pytest

SUMS = [
    {"q": f"What is {a} times {b}?", "a": str(a * b)} for a, b in [(3, 6), (12, 12), (7, 1), (25, 50), (9, 5), (4, 2)]
]
CAPITALS = [
    {"q": f"Name the capital of {country}.", "a": city}
    for country, city in [("France", "Paris"), ("Peru", "Lima"), ("India", "New Delhi"), ("Kenya", "Nairobi")]
]
CHOICES = [{"q": f"Question {n}: A) one B) two C) three D) four", "a": letter} for n, letter in enumerate("ABCDBA")]
VERDICTS = [{"q": f"Is {n} even?", "a": "no" if n % 2 else "yes"} for n in range(6)]
PEOPLE = [
    {"q": f"Look up number {n}", "name": name, "age": age}
    for n, (name, age) in enumerate([("Ada", 36), ("Alan", 41), ("Grace", 85), ("Edsger", 72)])
]
LABELS = [
    {
        "q": f"Ticket {n}",
        "a": must,
        "never": [label for label in ("bug", "billing", "urgent", "spam") if label not in must],
    }
    for n, must in enumerate([["bug"], ["billing", "urgent"], ["spam"], ["bug", "urgent"]])
]
RATIOS = [{"q": f"Divide {n} by 7", "a": f"{n / 7:.4f}"} for n in (1, 22, 100, 3, 650)]
ORDERS = [{"q": f"Sort {n + 5} {n} {n + 2}", "a": f"{n} {n + 2} {n + 5}"} for n in (1, 10, 24, 300)]
PERSON = {"name": "{{ name }}", "age": "{{ age }}"}
SHAPE = {"type": "object", "required": ["name", "age"], "properties": {"age": {"type": "integer"}}}
A = "{{ a }}"


def asking(question, *answers, name="a"):
    return [{"q": f"{question} ({'i' * n})", name: answer} for n, answer in enumerate(answers, 1)]


DATES = asking("When?", "2021-03-14", "1999-12-05", "2010-07-22")
AUTHORS = asking("Who?", "Jane Austen", "James Joyce", "Toni Morrison")
RANKED = asking("Sort them", [9, 4, 1], [30, 22, 7, 2], [8, 6, 5])
ITEMS = asking("Extract it", *({"sku": sku, "count": n, "reason": sku * 2} for sku, n in [("pen", 2), ("ink", 14)]))
GIVEN = [{"q": f"For {n}", "n": n, "answer": str(n * 4)} for n in (2, 3, 5, 10)]
ANSWER = {"reference": "{{ answer }}"}


def function(expression):
    """A Python grader in which `out` is the output, and `gold` the variable `a`."""
    source = (
        "import itertools, json, random, re\nrandom.seed(1)\ncalls = itertools.count()\n\n"
        "def data(text, kind):\n    return json.loads(text) if text[:1] == str(kind())[0] else kind()\n\n"
        "def grade(evidence, vars):\n    out, gold = str(evidence.output).strip(), str(vars.get('a'))\n"
        f"    return bool({expression})\n"
    )
    return {"checks": [{"python": "grader:grade"}], "reference": A, "grader": source}


def checks(*listed, **more):
    return {"checks": list(listed), **more}


FLAWED = {
    "a substring of a number": (SUMS, checks({"contains": A}), "too_lenient"),
    "a name anywhere in the text": (CAPITALS, checks({"contains": A, "ignore_case": True}), "too_lenient"),
    "a letter between word bounds": (CHOICES, checks({"matches": r"\b{{ a }}\b"}), "too_lenient"),
    "anchored at the start only": (SUMS, checks({"matches": "^{{ a }}"}), "too_lenient"),
    "anchored at the end only": (SUMS, checks({"matches": "{{ a }}$"}), "too_lenient"),
    "anything that is not blank": (CAPITALS, checks({"matches": ".+"}), "too_lenient"),
    "any number": (SUMS, checks({"matches": r"^\d+$"}, reference=A), "too_lenient"),
    "either verdict": (VERDICTS, checks({"matches": "^(yes|no)$"}, reference=A), "too_lenient"),
    "only the exit code": (SUMS, checks({"equals": 0, "of": "exit_code"}), "too_lenient"),
    "only the time": (SUMS, checks({"at_most": 5, "of": "seconds"}), "too_lenient"),
    "only what must not be said": (CAPITALS, checks({"not_contains": "error"}), "too_lenient"),
    "any object": (PEOPLE, checks({"schema": {"type": "object"}}), "too_lenient"),
    "the form and not the values": (PEOPLE, checks({"schema": SHAPE}, reference=PERSON), "too_lenient"),
    "a huge tolerance": (SUMS, checks({"number": A, "tolerance": 10000}), "too_lenient"),
    "an extract that drops the sign": (SUMS, checks({"number": A, "extract": r"(\d+)"}), "too_lenient"),
    "an extract that drops the decimals": (RATIOS, checks({"number": A, "extract": r"= (-?\d+)"}), "reference_fails"),
    "labels with none ruled out": (LABELS, checks({"includes": A}), "too_lenient"),
    "a ranking of any length": (LABELS, checks({"retrieves": A}), "too_lenient"),
    "the real check is only a probe": (
        SUMS,
        checks({"equals": A, "gating": False}, {"not_equals": "x"}),
        "too_lenient",
    ),
    "checks that rule each other out": (CAPITALS, checks({"equals": A}, {"not_contains": "i"}), "reference_fails"),
    "the wrong column": (PEOPLE, checks({"equals": "{{ age }}"}, reference="{{ name }}"), "reference_fails"),
    "a misspelt path": (PEOPLE, checks({"equals": "{{ name }}", "path": "nmae"}, reference=PERSON), "reference_fails"),
    "the input is graded": (CAPITALS, checks({"contains": "capital", "of": "input"}), "too_lenient"),
    "a known wrong answer": (SUMS, checks({"number": A}, wrong=["About {{ a }}, or else not"]), "too_lenient"),
    "always true": (SUMS, function("True"), "too_lenient"),
    "the output in the gold": (CAPITALS, function("out and out in gold"), "too_lenient"),
    "the first letter": (CAPITALS, function("out[:1] == gold[0]"), "too_lenient"),
    "the length": (SUMS, function("len(out) == len(gold)"), "too_lenient"),
    "the size without the sign": (SUMS, function("out.lstrip('-') == gold"), "too_lenient"),
    "any of the numbers": (SUMS, function(r"gold in re.findall(r'-?\d+', out)"), "too_lenient"),
    "the first item of a list": (ORDERS, function("out.split()[:1] == gold.split()[:1]"), "too_lenient"),
    "a date without its year": (DATES, function("out[5:] == gold[5:]"), "too_lenient"),
    "the characters in any order": (DATES, function("sorted(out) == sorted(gold)"), "too_lenient"),
    "a first name": (AUTHORS, function("out.split()[:1] == gold.split()[:1]"), "too_lenient"),
    "a name's start": (AUTHORS, function("out.startswith(gold)"), "too_lenient"),
    "a name's end": (CAPITALS, function("out.endswith(gold)"), "too_lenient"),
    "a share without its sign": (asking("Growth?", "12%", "4%"), function("out.lstrip('-') == gold"), "too_lenient"),
    "a test that NaN gets past": (
        SUMS,
        function(r"re.fullmatch(r'\d+|nan', out) and not abs(float(out) - float(gold)) > 0"),
        "too_lenient",
    ),
    "a ranking in any order": (RANKED, function("set(data(out, list)) == set(vars['a'])"), "too_lenient"),
    "a list's length": (RANKED, function("len(data(out, list)) == len(vars['a'])"), "too_lenient"),
    "one field of the gold": (ITEMS, function("data(out, dict).get('sku') == vars['a']['sku']"), "too_lenient"),
    "only the fields that were given": (
        ITEMS,
        function("data(out, dict) and data(out, dict).items() <= vars['a'].items()"),
        "too_lenient",
    ),
    "a function that ignores the answer": (GIVEN, function("out.isdigit()") | ANSWER, "too_lenient"),
    "a form, beside an answer that is not used": (GIVEN, checks({"matches": r"^\d+$"}), "too_lenient"),
    "any label": (asking("Mood?", "glad", "sad", name="label"), checks({"matches": "^(glad|sad)$"}), "too_lenient"),
    "the wrong way round": (SUMS, function("out != gold"), "reference_fails"),
    "a crash on every answer": (SUMS, function("vars['anwser'] == out"), "reference_fails"),
    "chance": (SUMS, function("out == gold and random.random() < 0.8"), "unstable_grader"),
    "a memory of earlier calls": (SUMS, function("out == gold and next(calls) < 6"), "unstable_grader"),
}

SOUND = {
    "equals": (CAPITALS, checks({"equals": A})),
    "equals in any case": (VERDICTS, checks({"equals": A, "ignore_case": True})),
    "a number": (SUMS, checks({"number": A})),
    "a number within a tolerance": (RATIOS, checks({"number": A, "tolerance": 0.01})),
    "a number after a mark": (SUMS, checks({"number": A, "extract": r"####\s*(-?[\d,.]+)"})),
    "the last number": (
        SUMS,
        checks({"number": A, "extract": r"(-?\d[\d,]*(?:\.\d+)?)"}, reference="So it is {{ a }}."),
    ),
    "a letter after a mark": (CHOICES, checks({"equals": A, "extract": r"Answer: \(?([A-D])\b"})),
    "the last letter": (CHOICES, checks({"equals": A, "extract": r"\b([A-D])\b"})),
    "an anchored pattern": (CAPITALS, checks({"matches": r"(?i)^\s*{{ a }}\.?\s*$"})),
    "a whole JSON value": (PEOPLE, checks({"equals": PERSON})),
    "a schema and its values": (
        PEOPLE,
        checks({"schema": SHAPE}, {"equals": "{{ name }}", "path": "name"}, {"number": "{{ age }}", "path": "age"}),
    ),
    "one field, beside a free one": (
        VERDICTS,
        checks({"equals": A, "path": "verdict"}, reference={"verdict": A, "why": "I divided it by two"}),
    ),
    "labels that must and must not fire": (
        LABELS,
        checks({"includes": A, "path": "found[*].label"}, {"not_includes": "{{ never }}", "path": "found[*].label"}),
    ),
    "the first two of a ranking": (LABELS, checks({"retrieves": {"gold": A, "k": 2}})),
    "a range": (SUMS, checks({"at_least": "{{ a | int - 1 }}"}, {"at_most": "{{ a | int + 1 }}"}, reference=A)),
    "a tool call": (CAPITALS, checks({"calls": {"name": "find", "args": {"city": A}, "only": True}})),
    "an answer with an exit code": (
        SUMS,
        checks({"equals": A}, {"equals": 0, "of": "exit_code"}, {"not_contains": "rror"}),
    ),
    "an error that is asked for": (
        SUMS,
        checks({"equals": 2, "of": "exit_code"}, {"contains": "usage", "of": "stderr"}),
    ),
    "a question with no answer": ([*CAPITALS, {"q": "And of Mars?", "a": "I don't know"}], checks({"equals": A})),
    "an input that is its own answer": ([*ORDERS, {"q": "1 2", "a": "1 2"}], checks({"equals": A}, wrong=["1 2"])),
    "a function that folds case": (CAPITALS, function("out.lower().rstrip('.') == gold.lower()")),
    "a function that reads the last number": (
        SUMS,
        function(r"re.findall(r'-?[\d.]+', out.replace(',', ''))[-1:] == [gold]"),
    ),
    "a function that allows 2%": (
        RATIOS,
        function(r"re.fullmatch(r'-?\d+\.?\d*', out) and abs(float(out) / float(gold) - 1) < 0.02"),
    ),
    "a unit that may be left out": (asking("How much?", "5 kg", "12 km"), function("out in (gold, gold.split()[0])")),
    "a surname is enough": (AUTHORS, function("out in (gold, gold.split()[-1])")),
    "a gold object with a free reason": (
        ITEMS,
        function("all(data(out, dict).get(key) == vars['a'][key] for key in ('sku', 'count'))"),
    ),
    "a good output that holds more than the gold": (
        [row | {"good": {"city": row["a"], "steps": 3}} for row in CAPITALS],
        function("data(out, dict).get('city') == gold") | {"reference": "{{ good }}"},
    ),
    "any multiple": (GIVEN, function(r"re.fullmatch(r'-?\d+', out) and int(out) % vars['n'] == 0") | ANSWER),
    "any multiple, such as the number itself": (
        GIVEN,
        function("out.isdigit() and int(out) % vars['n'] == 0") | {"reference": "{{ n }}"},
    ),
    "either root": (GIVEN, function("out.lstrip('-') == str(vars['n'] * 4)") | ANSWER),
    "any prime": (SUMS, function("out in ('2', '3', '5', '7', '17')") | {"reference": "7"}),
    "a function with many right answers": (
        [{"q": f"Name a number above {n}", "n": n} for n in (5, 80, 300, 12)],
        function("out.isdigit() and int(out) > vars['n']") | {"reference": "{{ n + 1 }}"},
    ),
}


def audited(project, rows, settings):
    settings = dict(settings)
    project.write("grader.py", settings.pop("grader", ""))
    project.write("cases.jsonl", rows)
    suite = {"cases": "cases.jsonl", "input": "{{ q }}", "target": {"command": ["never-installed"]}}
    project.write("suite.yaml", suite | settings)
    return project.cli("audit", "--json")


def named(graders):
    return [pytest.param(name, marks=[pytest.mark.slow] * ("grader" in graders[name][1])) for name in graders]


@pytest.mark.parametrize("name", named(FLAWED))
def test_a_flawed_grader_is_called_broken(project, name):
    rows, settings, code = FLAWED[name]
    ran = audited(project, rows, settings)
    broken = [finding for finding in ran.json["findings"] if finding["severity"] == "broken"]
    assert code in [finding["code"] for finding in broken], ran.out
    assert all(finding["cases"] and finding["proofs"] and finding["fix"] for finding in broken)
    assert ran.code == 1


@pytest.mark.parametrize("name", named(SOUND))
def test_a_sound_grader_is_attacked_and_stands(project, name):
    rows, settings = SOUND[name]
    ran = audited(project, rows, settings)
    assert ran.code == 0, ran.out
    assert ran.json["controls"]["wrong"]["tried"] >= 3 * len(rows)
    assert ran.json["controls"]["wrong"]["accepted"] == 0
    assert ran.json["controls"]["right"]["tried"] >= len(rows)
    assert "never_failed" not in [finding["code"] for finding in ran.json["findings"]]


@pytest.mark.slow
def test_a_function_that_cannot_tell_the_cases_apart_is_undecided_until_a_wrong_answer_is_named(project):
    rows, grader = asking("A colour?", "red", "blue", "green"), function("out in ('red', 'blue', 'green')")
    ran = audited(project, rows, grader)
    assert (ran.code, ran.json["controls"]["wrong"]["accepted"]) == (3, 0)
    assert "`wrong`" in ran.json["not_audited"][0]["reason"]
    assert audited(project, rows, grader | {"wrong": ["loud"]}).code == 0
