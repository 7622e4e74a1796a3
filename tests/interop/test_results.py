import json
import zipfile

import pytest
from support import needs
from support.peers import in_isolation

import fairtrial

INSPECT_TASK = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver

@solver
def echo():
    async def solve(state, generate):
        if state.sample_id == "error":
            raise RuntimeError("the provider is down")
        state.output = ModelOutput.from_content("none", state.input_text * 300)
        return state
    return solve

@scorer(metrics=[accuracy()])
def graded():
    async def score(state, target):
        return Score(value={"right": "C", "wrong": "I", "half": "P"}.get(state.sample_id, float("nan")))
    return score

samples = [Sample(input=name, id=name) for name in ("right", "wrong", "half", "error", "unscored")]
task = Task(dataset=samples, solver=echo(), scorer=graded(), epochs=2, fail_on_error=False)
(log,) = eval(task, model="mockllm/model", log_dir="logs", display="none", log_realtime=False, ctl_server=False)
write_eval_log(read_eval_log(log.location), "logs/copy.json", format="json")
"""


def inspect_log(scores, **header):
    samples = [
        {"id": name, "epoch": 1, "input": f"q{name}", "scores": {"s": {"value": value}}}
        for name, value in scores.items()
    ]
    return {"status": "success", "eval": {"task": "t", "model": "m"} | header, "samples": samples}


def verdicts(project, name, *options):
    ran = project.cli("import", name, "--json", *options)
    assert ran.json["origin"]["kind"] == "import" and ran.json["outcome"] != "green"
    assert project.cli("verify").code == 0
    return fairtrial.load_run(ran.json["run"]).verdicts()


def test_scores_pass_only_at_full_marks_and_the_unscored_stay_undecided(project):
    scores = {"c": "C", "i": "I", "p": "P", "one": 1.0, "yes": True, "nan": float("nan"), "list": [1], "word": "maybe"}
    project.write("log.json", inspect_log(scores, dataset={"sample_ids": [*scores, "lost"]}))
    assert verdicts(project, "log.json") == {
        **dict.fromkeys(("c", "one", "yes"), "PASS"),
        **dict.fromkeys(("i", "p"), "FAIL"),
        **dict.fromkeys(("nan", "list", "word"), "INCONCLUSIVE"),
        "lost": "NO_RUN",
    }
    assert verdicts(project, "log.json", "--pass-at", 0.5)["p"] == "PASS"
    assert project.cli("resume").code == 2


def test_a_grader_that_failed_gives_no_zero_and_a_models_grade_is_marked(project):
    log = inspect_log(dict.fromkeys("abc", "I"))
    notes = [
        {"explanation": "Grade not found in model output: hm"},
        {"reason": "scoring_failed"},
        {"reason": "refusal"},
    ]
    for sample, note in zip(log["samples"], notes, strict=True):
        sample["scores"] = {"model_graded_qa": {"value": "I"} | note}
    project.write("log.json", log)
    assert verdicts(project, "log.json") == {"a": "INCONCLUSIVE", "b": "INCONCLUSIVE", "c": "FAIL"}
    assert all(row["checks"][0]["llm_assisted"] for row in project.rows())
    assert project.cli("import", "log.json", "--pass-at", "nan").code == 2


def test_a_junit_report_that_was_cut_short_is_not_all_passes(project):
    inner = '<testsuite name="s" errors="1"><testcase name="a"/></testsuite><testsuite><testcase/></testsuite>'
    project.write("r.xml", f'<testsuites errors="1">{inner}</testsuites>')
    assert verdicts(project, "r.xml") == {"s::a": "PASS", "s": "ENV_ERROR", "(unfinished)": "ENV_ERROR"}
    assert project.cli("import", "r.xml", "--pass-at", 0.5).code == 2


def test_one_out_of_ten_is_no_pass(project):
    project.write("log.json", inspect_log({"a": {"stars": 1, "safe": 1}, "b": {"stars": 9, "safe": 0}}))
    assert verdicts(project, "log.json") == {"a": "INCONCLUSIVE", "b": "FAIL"}
    assert verdicts(project, "log.json", "--scorer", "s.stars", "--pass-at", 7) == {"a": "FAIL", "b": "PASS"}
    assert "Did you mean `s.stars`" in project.cli("import", "log.json", "--scorer", "stars").err


def test_the_docs_example_compares_two_logs_and_leaves_nothing_behind(project):
    for name, right in (("old", 10), ("new", 36)):
        log = inspect_log({n: "C" if n < right else "I" for n in range(40)})
        with zipfile.ZipFile(project.path / f"{name}.eval", "w", zipfile.ZIP_DEFLATED) as archive:
            for sample in log.pop("samples"):
                archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
            archive.writestr("header.json", json.dumps(log))
    (comparison,) = project.cli("compare", "old.eval", "new.eval", "--json").json["comparisons"]
    assert (comparison["cases"], comparison["difference"], comparison["decision"]) == (40, 0.65, "better")
    assert project.cli("diff", "new.eval", "old.eval").code == 1
    assert len(project.rows("new.eval")) == 40
    assert not (project.path / ".fairtrial").exists()


@pytest.mark.parametrize(
    ("change", "code"), [({}, 0), ({"input": "another task"}, 3), ({"scores": {"lenient": {"value": "C"}}}, 3)]
)
def test_logs_that_share_only_their_ids_show_no_gain(project, change, code):
    project.write("old.json", inspect_log(dict.fromkeys(range(1, 31), "I")))
    new = inspect_log(dict.fromkeys(range(2, 31), "C"), dataset={"sample_ids": list(range(1, 31))})
    project.write("new.json", new | {"samples": [sample | change for sample in new["samples"]]})
    ran = project.cli("compare", "old.json", "new.json", "--require", "better")
    assert (ran.code, "content or grading of 29 cases" in ran.out) == (code, bool(code))


@pytest.mark.parametrize(
    ("described", "wanted", "code"), [(True, "right", 0), (False, "right", 0), (True, "r", 3), (False, "r", 2)]
)
def test_a_weakened_assertion_is_no_gain(project, described, wanted, code):
    for name, value, success in (("old", "right", False), ("new", wanted, True)):
        asserted = {"assert": [assertion := {"type": "contains", "value": value}]}
        row = {
            "success": success,
            "response": {"output": "x"},
            "gradingResult": {"pass": success, "assertion": assertion},
        }
        tests = [asserted | {"vars": {"q": n}, "description": f"t{n}" * described} for n in range(30)]
        project.write(f"{name}.json", {"results": {"results": [row | {"testCase": test} for test in tests]}})
    assert project.cli("compare", "old.json", "new.json", "--require", "better").code == code


def test_samples_numbered_after_a_shuffle_pair_by_content(project):
    for name, order in (("old", "abc"), ("new", "cab")):
        log = inspect_log({n: int(q == "a") for n, q in enumerate(order, 1)})
        log["eval"]["dataset"] = {"shuffled": True, "sample_ids": [1, 2, 3]}
        for sample, question in zip(log["samples"], order, strict=True):
            sample["input"] = question
        project.write(f"{name}.json", log)
    found = project.cli("diff", "old.json", "new.json", "--json").json
    assert (found["regressions"], found["fixes"], found["comparisons"][0]["cases"]) == ([], [], 3)


def test_a_harbor_job(project):
    def trial(task, reward, error=None, **more):
        rewards = None if reward is None else {"rewards": {"reward": reward}}
        about = {"task_name": task, "agent_info": {"name": "oracle"}, "verifier_result": rewards} | more
        project.write(f"job/{task}__1/result.json", about | {"exception_info": error and {"exception_type": error}})

    trial("solved", 1)
    trial("unsolved", 0)
    trial("slow", 0, "AgentTimeoutError")
    trial("limited", 0, "ApiRateLimitError", reward_valid=False)
    trial("unverified", None, "VerifierTimeoutError")
    trial("unrewarded", None)
    project.write("job/result.json", {"n_total_trials": 7})
    assert verdicts(project, "job") == {
        "solved": "PASS",
        "unsolved": "FAIL",
        "slow": "FAIL",
        "limited": "ENV_ERROR",
        "unverified": "TIMEOUT",
        "unrewarded": "INCONCLUSIVE",
        "(missing task 1)": "NO_RUN",
    }


def test_junit_errors_skips_and_reruns_are_no_passes_and_keys_are_masked(project):
    key = "sk-" + "a" * 30
    inner = {
        "ok": "",
        "bad": f"<failure>{key}</failure>",
        "err": "<error/>",
        "skip": "<skipped/>",
        "luck": "<flakyFailure/>",
    }
    tests = "".join(f'<testcase name="{name}">{child}</testcase>' for name, child in inner.items())
    project.write("r.xml", f'<?xml version="1.0" encoding="UTF-16"?><testsuite>{tests}</testsuite>'.encode("utf-16"))
    expected = {"ok": "PASS", "bad": "FAIL", "err": "ENV_ERROR", "skip": "NO_RUN", "luck": "FAIL"}
    assert verdicts(project, "r.xml") == expected
    assert key not in next(project.path.glob(".fairtrial/runs/*/trials.jsonl")).read_text()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.eval", "not a zip", "not a whole Inspect log"),
        ("a.json", '{"eval": {', "not valid JSON"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", {"eval": {}, "samples": [{"epoch": 1}]}, "not as Inspect writes it"),
        ("a.json", {"eval": {}}, "holds no results"),
        ("a.json", {"eval": {}, "samples": [{"id": 1, "epoch": 10**12}]}, "far more trials"),
        ("a.json", {"eval": {}, "samples": [{"id": 1}, {"id": 1}]}, "there twice"),
        ("a.json", {"results": {"results": [{}]}}, "not as promptfoo writes it"),
        ("a.json", {"some": "thing"}, "neither a run nor"),
        ("a.xml", '<!DOCTYPE t [<!ENTITY a "b">]><testsuite>&a;</testsuite>', "not valid JUnit XML"),
        ("a.xml", "<testsuite/>", "holds no results"),
        ("a.yaml", "cases: []", "no `providers`"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(project, name, content, cause):
    project.write(name, content)
    ran = project.cli("import", name)
    assert ran.code == 2 and ran.err.startswith(name) and cause in ran.err


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("inspect-logs/popularity-100.eval", {"PASS": 63, "FAIL": 37}),
        ("inspect-logs/popularity-10.eval", {"PASS": 8, "FAIL": 2}),
        ("inspect-logs/unscored.eval", {"INCONCLUSIVE": 10}),
        ("inspect-logs/two-epochs.eval", {"PASS": 3, "FAIL": 1}),
        ("inspect-logs/popularity.json", {"PASS": 2, "FAIL": 1}),
        ("junit/pytest-junit.fail.xml", {"PASS": 3, "FAIL": 1, "NO_RUN": 1}),
        ("junit/pytest-junit.gloo.standalone.xml", {"PASS": 80, "NO_RUN": 17}),
        ("junit/jest-jest-junit.xml", {"PASS": 2}),
        ("junit/junit.multiresult.xml", {"PASS": 1, "FAIL": 2, "NO_RUN": 1}),
        ("junit/testsuite-in-testsuite.xml", {"PASS": 5}),
    ],
)
def test_public_logs(name, trials):
    assert [arm.trials for arm in fairtrial.load_run(needs.data(name)).arms.values()] == [trials]


@pytest.mark.system
def test_the_logs_that_inspect_writes_today(project):
    needs.program("inspect", "peers/inspect/bin")
    project.write("task.py", INSPECT_TASK)
    said = in_isolation(["python", "task.py"], project.path, needs.TOOLS / "peers/inspect/bin")
    assert (project.path / "logs/copy.json").exists(), said
    (archive,) = project.path.glob("logs/*.eval")
    assert {member.compress_type for member in zipfile.ZipFile(archive).infolist()} == {93}
    for log in (archive, project.path / "logs/copy.json"):
        run = fairtrial.load_run(log)
        expected = {"right": "PASS", "wrong": "FAIL", "half": "FAIL", "error": "ENV_ERROR", "unscored": "INCONCLUSIVE"}
        assert run.verdicts() == expected
        assert [trial.evidence.output for trial in run.trials() if trial.case == "right"] == ["right" * 300] * 2
