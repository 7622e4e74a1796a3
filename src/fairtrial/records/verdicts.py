"""The one table that maps what happened to a verdict. Nothing else invents one."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    FLAKY = "FLAKY"
    INCONCLUSIVE = "INCONCLUSIVE"
    TIMEOUT = "TIMEOUT"
    ENV_ERROR = "ENV_ERROR"
    NOT_CONFIGURED = "NOT_CONFIGURED"
    NO_RUN = "NO_RUN"
    COMPILE_ERROR = "COMPILE_ERROR"


DECIDED = frozenset({Verdict.PASS, Verdict.FAIL, Verdict.FLAKY})


class Cause(StrEnum):
    """What happened to a trial."""

    PASSED = "passed"
    LEAK = "leak"
    OVER_BUDGET = "over_budget"
    CRASH = "crash"
    CHECK_FAILED = "check_failed"
    CHECK_UNDECIDED = "check_undecided"
    NO_PROOF = "no_proof"
    CUT_OFF = "cut_off"
    NO_EVIDENCE = "no_evidence"
    TIMEOUT = "timeout"
    ENV_ERROR = "env_error"
    RATE_LIMITED = "rate_limited"
    RESET_FAILED = "reset_failed"
    NOT_CONFIGURED = "not_configured"
    KEY_REJECTED = "key_rejected"
    NO_RUN = "no_run"
    COMPILE_ERROR = "compile_error"


class Policy(NamedTuple):
    verdict: Verdict
    retried: bool = False
    halts: bool = False
    """Nothing more is started, and the remaining trials share the fault."""


POLICY = {
    Cause.PASSED: Policy(Verdict.PASS),
    Cause.LEAK: Policy(Verdict.FAIL),
    Cause.OVER_BUDGET: Policy(Verdict.FAIL),
    Cause.CRASH: Policy(Verdict.FAIL),
    Cause.CHECK_FAILED: Policy(Verdict.FAIL),
    Cause.CHECK_UNDECIDED: Policy(Verdict.INCONCLUSIVE),
    Cause.NO_PROOF: Policy(Verdict.INCONCLUSIVE),
    Cause.CUT_OFF: Policy(Verdict.INCONCLUSIVE),
    Cause.NO_EVIDENCE: Policy(Verdict.INCONCLUSIVE),
    Cause.TIMEOUT: Policy(Verdict.TIMEOUT),
    Cause.ENV_ERROR: Policy(Verdict.ENV_ERROR, retried=True),
    Cause.RATE_LIMITED: Policy(Verdict.ENV_ERROR, retried=True),
    Cause.RESET_FAILED: Policy(Verdict.ENV_ERROR, halts=True),
    Cause.NOT_CONFIGURED: Policy(Verdict.NOT_CONFIGURED),
    Cause.KEY_REJECTED: Policy(Verdict.NOT_CONFIGURED, halts=True),
    Cause.NO_RUN: Policy(Verdict.NO_RUN),
    Cause.COMPILE_ERROR: Policy(Verdict.COMPILE_ERROR),
}


def case_verdict(repeats: Iterable[Verdict]) -> Verdict:
    """FLAKY, else FAIL if any repeat failed, else the first undecided verdict, else PASS."""
    seen = list(repeats) or [Verdict.NO_RUN]
    if Verdict.FAIL in seen:
        return Verdict.FLAKY if Verdict.PASS in seen else Verdict.FAIL
    return next((verdict for verdict in seen if verdict not in DECIDED), Verdict.PASS)


class Outcome(StrEnum):
    GREEN = "green"
    RED = "red"
    UNDECIDED = "undecided"
    MEASURED = "measured"


EXIT_CODES = {Outcome.GREEN: 0, Outcome.MEASURED: 0, Outcome.RED: 1, Outcome.UNDECIDED: 3}
