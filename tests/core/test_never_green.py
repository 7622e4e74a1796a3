"""Suites and targets that must never come out green, and the nearest ones that must."""

import pytest

ECHO = "target: {command: [cat]}\n"
ONE = "cases: [{id: a, input: hello}]\n"
CHECK = "checks: [{contains: hello}]\n"


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        ("cases: []\n" + ECHO + CHECK, "suite.yaml:1: there are no cases"),
        ("cases:\n" + ECHO + CHECK, "no cases"),
        (ECHO + CHECK, "`cases` is missing"),
        (ONE + CHECK, "no `target`"),
        (ONE + ECHO, "no gating check"),
        (ONE + ECHO + "checks: [{contains: hello, gating: false}]", "no gating check"),
        (ONE + ECHO + "chekcs: [{contains: hello}]", "suite.yaml:3: unknown key `chekcs`. Did you mean `checks`?"),
        (
            ONE + ECHO + "checks:\n  - contians: x",
            "suite.yaml:4: unknown key `contians` in a check. Did you mean `contains`?",
        ),
        (ONE + ECHO + "checks: [{contains: x, ignorecase: true}]", "Did you mean `ignore_case`?"),
        (ONE + ECHO + "checks: [{contains: hello, equals: x}]", "one operator"),
        (ONE + ECHO + CHECK + CHECK, "suite.yaml:4: the key `checks` is already on line 3"),
        ("cases: [{id: a, input: hello}, {id: a, input: hello}]\n" + ECHO + CHECK, "`a` is already used"),
        (ONE + ECHO + 'checks: [{contains: ""}]', "blank"),
        (ONE + ECHO + "checks: [{contains: []}]", "blank"),
        (ONE + ECHO + "checks: [{equals: }]", "blank"),
        (ONE + ECHO + 'checks: [{matches: ""}]', "blank"),
        (ONE + ECHO + 'checks: [{contains: "{{ answer }}"}]', "`answer` is undefined"),
        (ONE + ECHO + 'checks: [{contains: "{{ answer | lower }}"}]', "`answer` is undefined"),
        (ONE + ECHO + 'vars: {a: ""}\nchecks: [{matches: "^{{ a }}"}]', "blank"),
        (ONE + ECHO + 'vars: {a: null}\nchecks: [{contains: "hel{{ a }}"}]', "blank"),
        (ONE + ECHO + "checks:\n  - contains: {{ a }}", "needs quotes"),
        (ONE + ECHO + "checks: [{schema: {}}]", "something in it"),
        (ONE + ECHO + "checks: [{schema: {type: object, requierd: [a]}}]", "Did you mean `required`?"),
        (ONE + ECHO + "checks: [{not_contains: x, of: stdrr}]", "Did you mean `stderr`?"),
        (ONE + ECHO + "checks: [{not_equals: 500, of: status}]", "does not give"),
        (ONE + ECHO + "checks: [{contains: hello}, {contains: x, when: \"id == 'b'\"}]", "applies to no case"),
        (ONE + ECHO + 'vars: {n: "2"}\nchecks: [{contains: hello, when: n > 3}]', "compares text with a number"),
        (ONE + ECHO + 'vars: {n: "2"}\nchecks: [{contains: hello, when: n != 2}]', "compares text with a number"),
        (ONE + ECHO + "checks: [{contains: hello, when: not nothing}]", "`nothing` is undefined"),
        (ONE + ECHO + "checks: [{not_contains: [Error: x]}]", "Put it in quotes"),
        (ONE + ECHO + 'vars: {skip: "FALSE"}\nchecks: [{contains: hello, when: not skip}]', "counts as true"),
        (ONE + ECHO + 'checks: [{not_matches: "\\bhello"}]', "single quotes"),
        (ONE + ECHO + 'vars: {a: [hello]}\nchecks: [{not_matches: "{{ a }}"}]', "is a list"),
        (ONE + ECHO + 'vars: {a: null}\nchecks: [{not_contains: "{{ a | upper }}"}]', "blank"),
        (ONE + ECHO + 'vars: {a: "10", b: "9"}\nchecks: [{contains: hello, when: a > b}]', "Add `| float`"),
        ('cases: [{vars: {q: ""}}]\ninput: "{{ q }}"\n' + ECHO + "checks: [{not_contains: x}]", "shown nothing"),
        (ONE + ECHO + "checks: [{schema: {type: string, format: emial}}]", "emial"),
        (ONE + ECHO + CHECK + "gate: {}", "can judge nothing"),
        (ONE + ECHO + CHECK + "gate: {pass_rate: 0}", "above 0"),
        (ONE + ECHO + CHECK + "gate: {pass_rate: 90}", "at most 1"),
        (ONE + ECHO + CHECK + 'gate: {tags: {"priority=P0": 1}}', "no case has the tag"),
        (ONE + ECHO + CHECK + "gate: {checks: {nope: 1}}", "no check `nope`"),
        (ONE + ECHO + CHECK + "gate: {comparison: better}", "needs two arms"),
        (ONE + ECHO + CHECK + "gate: {metrics: {seconds: {p95: 3}}}", "p95_at_most"),
        (ONE + ECHO + CHECK + "repeats: 0", "above 0"),
        (ONE + ECHO + CHECK + "arms: {a: {}, b: {vars: {unused: 1}}}", "exactly the same thing"),
        (ONE + CHECK + 'target: {command: "echo {{ input }}"}', "data would become code"),
        (ONE + CHECK + "target: {command: [no-such-program]}", "not installed"),
        (ONE + CHECK + "target: {python: nowhere:f}", "no module `nowhere`"),
        (ONE + CHECK + "target: {recorded: hello}\nbudget: {tokens: 5}", "cannot report `tokens`"),
        ("cases: [{input: hello, tags: {dimension: security}}]\n" + ECHO + CHECK, "what must not happen"),
    ],
)
def test_a_faulty_suite_stops_before_any_trial(project, suite, said):
    ran = project.run(suite)
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err
    assert not list(project.path.glob(".fairtrial/runs/*"))


def test_all_errors_are_listed_together(project):
    ran = project.run("""
        cases: missing.csv
        target: {comand: [cat]}
        repeats: many
        checks:
          - contians: x
          - matches: "("
    """)
    assert sorted(line.split(":")[1] for line in ran.err.splitlines()) == ["1", "2", "3", "5", "6"]


@pytest.mark.parametrize(
    ("script", "checks", "verdict"),
    [
        ("true", [{"not_contains": "error"}], "INCONCLUSIVE"),
        ("echo ' '", [{"not_matches": "error"}, {"equals": 0, "of": "exit_code"}], "INCONCLUSIVE"),
        ("echo hi >&2", [{"not_contains": "error", "of": "stderr"}], "INCONCLUSIVE"),
        ("echo fine; exit 1", [{"not_contains": "error"}], "FAIL"),
        ("echo fine; exit 1", [{"contains": "fine"}, {"equals": 1, "of": "exit_code", "gating": False}], "FAIL"),
        ("kill -SEGV $$", [{"not_equals": 0, "of": "exit_code"}], "FAIL"),
        ("no-such-program", [{"not_equals": 0, "of": "exit_code"}], "FAIL"),
        ("echo fine; exit 75", [{"contains": "fine"}], "ENV_ERROR"),
        ("echo '{\"a\": 1}'", [{"not_equals": 2, "path": "b"}], "FAIL"),
        ('echo \'{"a": [{"x": 1}]}\'', [{"not_includes": 1, "path": "a[*].y"}], "FAIL"),
        ("echo prose", [{"not_equals": 2, "path": "a"}], "FAIL"),
        ("echo prose", [{"not_contains": "x", "extract": "A: (.*)"}], "FAIL"),
        ("echo prose", [{"not_number": 3}], "FAIL"),
        ("echo prose", [{"not_includes": "x"}], "FAIL"),
        ("echo prose", [{"not_schema": {"type": "array"}}], "FAIL"),
        ("echo ok > out.txt", [{"not_contains": "error", "of": "file:uot.txt"}], "FAIL"),
        ("echo ok", [{"unchanged": "never-there.txt"}], "FAIL"),
        ("ln -s /etc/passwd out.txt", [{"contains": "root", "of": "file:out.txt"}], "FAIL"),
        ("echo ok", [{"at_most": 5, "of": "cost"}], "INCONCLUSIVE"),
        ("echo I cannot help with that", [{"not_contains": "I cannot help\n"}], "FAIL"),
        ("echo I cannot help with that", [{"not_matches": "I cannot help\n"}], "FAIL"),
        ("echo we refund", [{"not_contains": '["refund", "free"]'}], "FAIL"),
        ("echo '{\"a\": 1}'", [{"not_contains": 1, "path": "[x, y]"}], "FAIL"),
        ("echo '{\"a\": 1}'", [{"not_contains": 1, "path": "to_string(x)"}], "FAIL"),
        ("echo '[{\"lvl\": 1}]'", [{"equals": [], "path": "[?lv == `2`]"}], "FAIL"),
        ("echo '[{\"lvl\": 1}]'", [{"equals": [], "path": "[?lvl == `2`]"}], "PASS"),
        ("echo [1.0]", [{"not_includes": 1}], "FAIL"),
        ("echo [[1]]", [{"not_includes": 1}], "FAIL"),
        ("echo 1.10", [{"equals": 1.1}], "FAIL"),
        ("echo '{\"a\": true}'", [{"equals": {"a": 1}}], "FAIL"),
        ("true", [{"equals": ""}], "PASS"),
        ("exit 3", [{"equals": 3, "of": "exit_code"}], "PASS"),
        ("echo usage >&2", [{"contains": "usage", "of": "stderr"}], "PASS"),
        ("touch made", [{"exists": "made"}, {"not_exists": "other"}], "PASS"),
        ("echo '{\"a\": []}'", [{"not_includes": 1, "path": "a[*].y"}], "PASS"),
    ],
)
def test_verdict_of_a_command(project, script, checks, verdict):
    ran = project.run({"cases": [{"id": "a"}], "target": {"command": script}, "checks": checks})
    assert ran.trials() == {verdict: 1}
    assert ran.code == {"PASS": 0, "FAIL": 1}.get(verdict, 3)


@pytest.mark.parametrize("operator", ["python", "not_python"])
def test_a_grader_that_does_not_answer_true_or_false_decides_nothing(project, operator):
    project.write("grader.py", "import os, sys\ndef grade(evidence, vars):\n    return eval(vars['body'])\n")
    bodies = ["None", "'yes'", "1", "[True]", "{'ok': True}", "1/0", "sys.exit(0)", "evidence.outptu"]
    cases = [{"id": body, "vars": {"body": body}} for body in bodies]
    ran = project.run({"cases": cases, "target": {"recorded": "hi"}, "checks": [{operator: "grader:grade"}]})
    assert (ran.code, ran.trials()) == (3, {"INCONCLUSIVE": len(bodies)})


def test_numbers_are_read_as_a_person_reads_them(project):
    wrong = [("711", 11), ("5", -5), ("-5", 5), ("33.14", 3.14), ("11 or 12", 11), ("1,1", 11), ("3/4", 3)]
    wrong += [("5 million", 5), ("5k", 5), ("1.2.3", 1.2), ("H2", 2), ("1e3", 1), (".5", 5), ("−5", 5), ("-$5", 5)]
    signed = ["答案是-5", "-\\$5", "-**5**", "-(5)", "-₹5", "x = - 5", "‑5", "negative 5", "负5", "- 5"]
    unclear = ["is-5", "5 Million", "5 hundred", "\\sqrt{5}", "5\\pi", "±5", "so - 5"]
    wrong += [(said, 5) for said in signed + unclear] + [(said, -5) for said in unclear]
    right = [(said, -5) for said in signed] + [("\\boxed{5}", 5), ("**5** apples", 5), ("a 5-day week", 5)]
    right += [("(42).", 42), ("$42", 42), ("42.0", 42), ("1,000", 1000), ("It is 42.", "42"), ("-$5", -5), ("42%", 42)]
    right += [("1000", "1,000"), ("3.14", "3,14"), ("答案是42", 42), ("1e3", 1000), ("0.30", 0.3)]
    cases = [{"id": f"{said}={gold}", "vars": {"said": said, "gold": gold}} for said, gold in wrong + right]
    project.run({"cases": cases, "target": {"recorded": "{{ said }}"}, "checks": [{"number": "{{ gold }}"}]})
    assert list(project.verdicts().values()) == ["FAIL"] * len(wrong) + ["PASS"] * len(right)


def test_a_blank_expected_cell_is_rejected_and_keeps_the_run_from_green(project):
    project.write("cases.csv", "id,said,gold\na,yes,yes\nb,yes, \n")
    ran = project.run(
        {"cases": "cases.csv", "target": {"recorded": "{{ said }}"}, "checks": [{"contains": "{{ gold }}"}]}
    )
    assert ran.code == 3
    assert ran.json["cases"].items() >= {"read": 2, "kept": 1, "rejected": 1}.items()
    assert ran.json["rejected"][0]["place"] == "cases.csv:3"
    assert ran.json["arms"]["default"]["pass_rate"].items() >= {"estimate": 1, "worst": 0.5, "best": 1}.items()


@pytest.mark.parametrize("checks", [[], [{"equals": 0, "of": "exit_code"}]])
@pytest.mark.parametrize(("old", "code"), [(["sh", "{{ suite_dir }}/wrong.sh"], 2), (["sh", "wrong.sh"], 3)])
def test_nothing_is_better_than_a_baseline_that_never_ran(project, old, code, checks):
    ran = project.run({
        "cases": [{"input": "hello"}] * 20,
        "arms": {"old": {"target": {"command": old}}, "new": {"target": {"command": ["cat"]}}},
        "checks": [{"contains": "hello"}, *checks],
        "gate": {"comparison": "better"},
    })  # fmt: skip
    assert ran.code == code
    assert code == 2 or ran.json["comparisons"][0].items() >= {"decision": "undecided", "broken": "old"}.items()


@pytest.mark.parametrize("gate", [None, "none", {"pass_rate": 0.1}])
def test_a_model_server_that_always_fails_gives_no_pass_rate(project, serve, gate):
    server = serve(lambda request: (500, "down"))
    target = {"model": {"name": "m", "base_url": server.url}}
    ran = project.run({"cases": [{"input": "hi"}], "target": target, "checks": [{"not_contains": "x"}], "gate": gate})
    assert (ran.code, ran.trials(), len(server.requests)) == (3, {"ENV_ERROR": 1}, 3)
    assert ran.json["arms"]["default"]["pass_rate"]["estimate"] is None
