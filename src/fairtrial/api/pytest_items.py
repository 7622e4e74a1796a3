"""A suite as pytest's tests. The engine runs all the chosen cases at once; each test then reads its own verdict."""

import fcntl
import glob
import os
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import pytest

from fairtrial.api.answers import Run
from fairtrial.api.public import load_run, run
from fairtrial.api.running import RunRequest, load_cases
from fairtrial.errors import BadInput
from fairtrial.records.gate import Gate
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import DECIDED, Verdict
from fairtrial.report.terminal import trial_text
from fairtrial.store.index import TrialIndex
from fairtrial.text.masking import Masker
from fairtrial.text.values import digest

_TRIALS_SHOWN = 3


def _fail(message: str) -> None:
    pytest.fail(Masker({}).text(message, None), pytrace=False)


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            cases = load_cases(os.path.relpath(self.path), RunRequest())
        except BadInput as error:
            raise self.CollectError(Masker({}).text(str(error), None)) from None
        spec = cases.suite.spec
        self.size, self.gated = len(cases), isinstance(spec.gate, Gate)
        for case in cases:
            yield CaseItem.from_parent(self, name=case.id, known_failure=case.known_failure)
        for rejected in cases.rejected:
            yield RejectedItem.from_parent(self, name=rejected.id, reason=f"{rejected.place}: {rejected.reason}.")
        if self.gated or spec.plan:
            yield GateItem.from_parent(self, name="(gate)")

    @cached_property
    def _outcome(self) -> Run | BaseException:
        try:
            workers = getattr(self.config, "workerinput", None)
            return self._run_once_for(workers["testrunuid"]) if workers else self._run()
        except Exception as error:
            return error

    @property
    def run(self) -> Run:
        if isinstance(self._outcome, BadInput):
            _fail(str(self._outcome))
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome

    def _run(self) -> Run:
        items = [item for item in self.session.items if item.path == self.path]
        chosen = [glob.escape(item.name) for item in items if isinstance(item, CaseItem)]
        whole = len(chosen) == self.size or any(isinstance(item, GateItem) for item in items)
        return run(os.path.relpath(self.path)) if whole else run(os.path.relpath(self.path), cases=chosen)

    def _run_once_for(self, session: str) -> Run:
        """Under xdist every worker has some of the tests. The first to get here runs the suite for all."""
        own = self.config.option.basetemp
        shared = Path(own).parent if own else tempfile.gettempdir()
        with open(Path(shared, f"fairtrial-pytest-{digest([session, self.path])}"), "a+") as note:
            fcntl.flock(note, fcntl.LOCK_EX)
            note.seek(0)
            if folder := note.read():
                return load_run(folder)
            note.write(os.fspath(made := self._run()))
            return made

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.run.results.tally.grid.ids)}

    @cached_property
    def _index(self) -> TrialIndex:
        return TrialIndex(self.run.results.run)

    @cached_property
    def _verdicts(self) -> dict[str, dict[str, Verdict]]:
        """A stated gate does not hold the baseline to anything, and neither do the tests."""
        arms = list(self.run.arms)
        return {arm: self.run.verdicts(arm) for arm in (arms[1:] if self.gated and arms[1:] else arms)}

    def verdicts_of(self, case: str) -> dict[str, Verdict]:
        return {arm: verdicts.get(case, Verdict.NO_RUN) for arm, verdicts in self._verdicts.items()}

    def leaked(self, case: str) -> bool:
        return any(case in event.cases for event in self.run.summary.security_events)

    def trials_of(self, case: str) -> Iterator[Trial]:
        position, repeats = self._positions.get(case, -1), range(1, self.run.results.tally.grid.repeats + 1)
        return filter(None, (self._index.get(position, arm, repeat) for arm in self.run.arms for repeat in repeats))


class _SuiteItem(pytest.Item):
    parent: SuiteFile

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseItem(_SuiteItem):
    def __init__(self, *, known_failure: str | None, **node: Any) -> None:
        super().__init__(**node)
        self.known_failure = known_failure

    def runtest(self) -> None:
        suite = self.parent
        verdicts, leaked = suite.verdicts_of(self.name), suite.leaked(self.name)
        if not leaked and set(verdicts.values()) == {Verdict.PASS}:
            return
        if not leaked and self.known_failure and set(verdicts.values()) <= DECIDED:
            pytest.xfail(self.known_failure)
        said = (
            f"{verdict}{'' if verdict in DECIDED else ' (undecided)'} on {arm}" for arm, verdict in verdicts.items()
        )
        trials = [trial for trial in suite.trials_of(self.name) if trial.verdict is not Verdict.PASS]
        shown = [click.unstyle(trial_text(trial)) for trial in trials[:_TRIALS_SHOWN]]
        _fail("\n\n".join([", ".join(said), *shown, f"Run {suite.run.folder}"]))


class RejectedItem(_SuiteItem):
    def __init__(self, *, reason: str, **node: Any) -> None:
        super().__init__(**node)
        self.reason = reason

    def runtest(self) -> None:
        _fail(f"Rejected, and so undecided: {self.reason}")


class GateItem(_SuiteItem):
    """Every case may pass while a comparison, a limit on time or a plan's claim does not."""

    def runtest(self) -> None:
        if self.parent.run.exit_code:
            _fail(repr(self.parent.run))
