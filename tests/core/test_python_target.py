"""Python functions run in workers, where each call's trouble stays its own."""

import subprocess
import sys

import pytest

TROUBLE = """
    import asyncio, ctypes, os, re, sys, time, fairtrial
    def act(what):
        if what == "print": print("noise"); os.write(1, b"raw noise\\n")
        if what == "exit": sys.exit(0)
        if what == "hard-exit": os._exit(0)
        if what == "segfault": ctypes.string_at(0)
        if what == "raise": raise ValueError("no")
        if what == "env": raise fairtrial.EnvError("down")
        if what == "object": return object()
        if what == "hang": time.sleep(60)
        if what == "spin": re.match("(a+)+$", "a" * 60 + "b")
        return "ok"
    def plain(what):
        time.sleep(0.02)
        return act(what)
    async def waiting(what):
        await asyncio.sleep(0.02)
        return act(what)
"""


def suite(inputs, function, **more):
    cases = [{"id": f"{number}-{text}", "input": text} for number, text in enumerate(inputs)]
    return {"cases": cases, "target": {"python": function}, "checks": [{"equals": "ok"}], **more}


@pytest.mark.parametrize("function", ["app:plain", "app:waiting"])
def test_a_crash_harms_only_its_own_trial(project, function):
    project.write("app.py", TROUBLE)
    inputs = ["a", "print", "exit", "b", "segfault", "c", "raise", "env", "object", "d", "hard-exit", "e"]
    project.run(suite(inputs, function))
    expected = dict.fromkeys(["exit", "segfault", "raise", "object", "hard-exit"], "FAIL") | {"env": "ENV_ERROR"}
    rows = project.rows()
    assert [row["verdict"] for row in rows] == [expected.get(text, "PASS") for text in inputs]
    assert rows[1]["stderr"].startswith("noise\nraw noise\n")


@pytest.mark.slow
@pytest.mark.parametrize("function", ["app:plain", "app:waiting"])
@pytest.mark.parametrize("trouble", ["hang", "spin"])
def test_a_hang_harms_only_its_own_trial(project, function, trouble):
    project.write("app.py", TROUBLE)
    inputs = ["a", "b", trouble, "c", "d", "e"]
    project.run(suite(inputs, function, timeout=1, concurrency=3))
    assert list(project.verdicts().values()) == ["TIMEOUT" if text == trouble else "PASS" for text in inputs]


@pytest.mark.slow
def test_waiting_behind_a_call_that_blocks_the_loop_does_not_count_toward_the_budget(project):
    project.write("app.py", "import time\nasync def f(_):\n    time.sleep(0.2)\n    return 'ok'\n")
    assert project.run(suite(["a"] * 12, "app:f", budget={"seconds": 1})).trials() == {"PASS": 12}


def test_a_crash_inside_a_batch_loses_no_other_trial(project):
    project.write("app.py", "import os\ndef f(n):\n    return os._exit(1) if n == 1500 else 'ok'\n")
    project.write("cases.jsonl", [{"input": number} for number in range(2000)])
    ran = project.run(suite([], "app:f") | {"cases": "cases.jsonl"})
    assert ran.trials() == {"PASS": 1999, "FAIL": 1}


def test_a_crash_that_does_not_repeat_never_becomes_a_pass(project):
    project.write("app.py", """
        import os, time
        def f(what):
            time.sleep(0.1)
            if what == "once" and not os.path.exists("crashed"):
                open("crashed", "w").close()
                os._exit(1)
            time.sleep(0.1)
            return "ok"
    """)  # fmt: skip
    project.run(suite(["once", "a", "b"], "app:f"))
    assert project.verdicts()["0-once"] in ("INCONCLUSIVE", "FAIL")


def test_arms_and_cases_share_no_environment_or_cache(project):
    project.write(
        "app.py", "import os\nSEEN = os.environ['WHO']\ndef f(_):\n    return SEEN + os.environ.get('MINE', '')\n"
    )
    ran = project.run("""
        cases: [{id: a, vars: {more: ""}}, {id: b, env: {MINE: x}, vars: {more: x}}, {id: c, vars: {more: ""}}]
        target: {python: app:f}
        env: {WHO: "{{ who }}"}
        arms: {old: {vars: {who: one}}, new: {vars: {who: two}}}
        checks: [{equals: "{{ who ~ more }}"}]
    """)
    assert ran.code == 0


def test_a_module_that_cannot_be_imported_stops_the_run(project):
    project.write("app.py", "import not_installed\ndef f(_): ...\n")
    ran = project.run(suite(["a"], "app:f"))
    assert ran.code == 2
    assert "No module named 'not_installed'" in ran.err


def test_another_interpreter_needs_no_fairtrial_and_can_report_usage(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.path / "env"], check=True)
    project.write("app.py", """
        import sys, fairtrial
        def f(_):
            assert sys.prefix.endswith("env")
            return fairtrial.Result("ok", {"input": 3, "output": 4}, 0.5, [{"name": "search"}], {"depth": 2})
    """)  # fmt: skip
    ran = project.run(suite(["a"], "app:f") | {"target": {"python": "app:f", "interpreter": "env"}})
    arm = ran.json["arms"]["default"]
    assert (ran.code, arm["cost"]) == (0, 0.5)
    assert [arm["measures"][name]["mean"] for name in ("tokens", "tool_calls", "depth")] == [7, 1, 2]


def test_a_python_check_sees_the_evidence_and_can_give_reasons_and_metrics(project):
    project.write("grader.py", """
        import fairtrial
        def grade(evidence, vars):
            return fairtrial.Grade(evidence.output == vars["gold"], "compared", {"size": len(evidence["output"])})
    """)  # fmt: skip
    cases = [{"id": gold, "vars": {"gold": gold}} for gold in ("abc", "x")]
    ran = project.run({"cases": cases, "target": {"recorded": "abc"}, "checks": [{"python": "grader:grade"}]})
    assert project.verdicts() == {"abc": "PASS", "x": "FAIL"}
    assert ran.json["arms"]["default"]["measures"]["size"]["mean"] == 3
    assert project.rows()[1]["checks"][0]["reason"] == "compared"
