"""Set-up and reset, around trials, cases and the run."""

import pytest


@pytest.fixture
def log(project):
    return project.write("events.log", b"")


def suite(log, **more):
    target = {"command": f"read name; echo $name | tee -a {log}"}
    return {"cases": [{"id": x, "input": x} for x in "ab"], "target": target, "checks": [{"matches": "."}], **more}


def test_hooks_run_in_order(project, log):
    def hooks(marks):
        return [
            {"command": f"echo '{mark}' >> {log}", "per": per}
            for mark, per in zip(marks, ("run", "case", "trial"), strict=True)
        ]

    assert project.run(suite(log, setup=hooks("{[("), reset=hooks("}])"), repeats=2)).code == 0
    assert "".join(log.read_text().split()) == "{[(a)(a)][(b)(b)]}"


def test_what_set_up_makes_is_no_proof_of_work(project, log):
    ran = project.run(suite(log, setup="touch seed", target={"command": "test -f seed"}, checks=[{"exists": "seed"}]))
    assert ran.trials() == {"INCONCLUSIVE": 2}


def test_a_failed_set_up_is_the_environments_fault(project, log):
    for per in ("trial", "case", "run"):
        assert project.run(suite(log, setup={"command": "echo no database >&2; false", "per": per})).trials() == {
            "ENV_ERROR": 2
        }
        assert "no database" in project.rows()[1]["reason"]
    assert not log.read_text()


def test_nothing_runs_after_a_failed_reset(project, log):
    ran = project.run(suite(log, reset="echo stuck >&2; exit 1", repeats=2))
    assert (ran.code, ran.trials(), log.read_text()) == (3, {"PASS": 1, "ENV_ERROR": 3}, "a\n")
    assert project.rows()[-1]["reason"] == "the reset command exited with code 1: stuck"


def test_a_case_that_needs_a_full_reset_runs_alone(project, log):
    cases = [{"input": "x"}] * 4 + [{"input": "A", "reset": "full"}] + [{"input": "x"}] * 4
    target = {"command": f"read name; echo $name >> {log}; sleep 0.03; echo $name | tee -a {log}"}
    assert (
        project.run(suite(log, cases=cases, target=target, reset={"command": f"echo R >> {log}", "per": "run"})).code
        == 0
    )
    assert "".join(log.read_text().split()) == "x" * 8 + "RAAR" + "x" * 8 + "R"


def test_a_server_outlives_its_set_up_and_the_runs_reset_follows_a_failed_one(project, log):
    waits = {"command": f"until test -s {log}; do sleep 0.01; done; echo ok"}
    resets = [{"command": "false"}, {"command": f"echo stopped >> {log}", "per": "run"}]
    setup = {"command": f"(sleep 0.05; echo up >> {log}) &", "per": "run"}
    ran = project.run(suite(log, target=waits, setup=setup, reset=resets, timeout=20))
    assert (ran.trials(), log.read_text()) == ({"PASS": 1, "ENV_ERROR": 1}, "up\nstopped\n")
