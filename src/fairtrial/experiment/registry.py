"""A suite's lock and ledger, held by one process at a time. It decides whether a run is confirmatory."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from fairtrial.errors import BadInput
from fairtrial.experiment.carrying import TRIED_AGAIN
from fairtrial.experiment.design import Design, changes, design_of
from fairtrial.experiment.files import plan_files
from fairtrial.experiment.ledger import enter, read_tries
from fairtrial.experiment.lock import is_committed, read_lock, spoiled_by_amendments
from fairtrial.records.plans import PLANNED_REPEATS, Registration, Stage, Try
from fairtrial.records.runs import Manifest
from fairtrial.store.locate import run_folders
from fairtrial.store.reader import StoredRun
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.load import Suite, load_suite


class Registry:
    def __init__(self, suite: Path, runs: Path) -> None:
        self.suite, self.runs = suite, runs
        self.lock_path, self.ledger_path = plan_files(suite)
        self.lock = read_lock(_existing_lock(suite))
        self.design = self.lock.design.digest
        self.tries = read_tries(self.ledger_path, self.lock.id, runs)

    @property
    def confirmed(self) -> Try | None:
        """The last confirmatory run. Each continues the one before, so it holds all their trials."""
        return next((entry for entry in reversed(self.tries) if entry.confirmatory), None)

    def design_of(self, cases: CaseSet) -> Design:
        return design_of(cases, (self.lock_path, self.ledger_path))

    def require_as_sealed(self, cases: CaseSet) -> None:
        whole = CaseSet(load_suite(self.suite)) if departures(cases.suite) else cases
        found = [change.text for change in changes(self.lock.design, self.design_of(whole))]
        found += [f"the case {case.id} is now rejected: {case.reason}" for case in whole.rejected[:5]]
        if found:
            raise BadInput(
                *(f"{self.lock_path.name}: since the plan was sealed, {text}." for text in found),
                "Undo that, or record it with `fairtrial plan --amend --why TEXT`.",
            )

    async def register(self, reasons: list[str], continuing: Manifest | None = None) -> Registration:
        """`reasons` make the run exploratory. `continuing` is the run whose trials it takes over."""
        reasons, first = [*reasons, *spoiled_by_amendments(self.lock)], self.confirmed
        if first and continuing and continuing.id == first.run:
            first = None
        if first and first.design == self.design:
            reasons.append(f"it is a further try, and the confirmatory result is that of {first.run}")
        elif first and not reasons:
            reasons.append(f"it does not continue {first.run}, the confirmatory run of an earlier design")
        return Registration(
            lock=self.lock.id,
            design=self.design,
            committed=await is_committed(self.lock_path, self.lock),
            exploratory=tuple(dict.fromkeys(reasons)),
            deviations=self.lock.deviations,
            tries=tuple(self.tries),
            standing=first if first and first.design == self.design else None,
            stages=continuing.registration.stages if continuing and continuing.registration else (),
        )

    async def register_start(self, cases: CaseSet) -> tuple[Registration, StoredRun | None]:
        """For a new run. If a sequential plan has only grown, also the run that it goes on from."""
        reasons = departures(cases.suite)
        earlier = None if reasons or spoiled_by_amendments(self.lock) else self._grown_from(cases)
        if earlier is None:
            return await self.register(reasons), None
        registration = await self.register(reasons, earlier.manifest)
        seen = max((trial.index + 1 for trial in earlier.trials() if trial.verdict not in TRIED_AGAIN), default=0)
        return replace(registration, stages=(*registration.stages, Stage(seen, earlier.manifest.repeats))), earlier

    def _grown_from(self, cases: CaseSet) -> StoredRun | None:
        """Also puts that run's cases first, in its order."""
        first = self.confirmed
        if not (first and first.design != self.design and self.lock.design.plan.sequential):
            return None
        run = next((StoredRun(folder) for folder in run_folders(self.runs) if folder.name == first.run), None)
        if run is None or run.manifest.registration is None or (run.seal and run.seal.edited):
            return None
        run.verify()
        known = run.manifest.registration.deviations
        since = self.lock.deviations[len(known) :]
        if self.lock.deviations[: len(known)] != known or not since or not all(each.only_adds for each in since):
            return None
        cases.follow(case.id for case in run.cases())
        return run if all(old.keys == new.keys for old, new in zip(run.cases(), cases, strict=False)) else None

    def enter(self, folder: Path) -> None:
        enter(self.ledger_path, StoredRun(folder))


def _existing_lock(suite: Path) -> Path:
    lock, ledger = plan_files(suite)
    if not lock.exists():
        raise BadInput(
            f"{ledger.name} lists runs under {lock.name}, which is gone. Restore it. "
            "For a new experiment, give the suite file a new name."
        )
    return lock


@contextmanager
def open_registry(suite: Path, runs: Path) -> Iterator[Registry]:
    """Two runs at once would each take itself for the first, so the second is refused."""
    lock = _existing_lock(suite)
    with open(lock, "rb") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"{lock.name}: another process is running or amending this plan. Wait for it.") from None
        yield Registry(suite, runs)


def departures(suite: Suite) -> list[str]:
    """How the command line departs from the suite. Patience, a cost cap and concurrency cannot favour an arm."""
    chosen, planned = suite.selection, suite.spec.repeats or PLANNED_REPEATS
    departed = {
        "--case": chosen.cases,
        "--tag": chosen.tags,
        "--limit": chosen.limit,
        "--arm": len(suite.arms) < len(suite.all_arms),
        "--var": chosen.vars,
        "--repeats": chosen.repeats not in (None, planned),
        "--seed": suite.seed != suite.spec.seed,
        "--sandbox": chosen.sandbox,
    }
    return [f"{option} departs from the sealed plan" for option, given in departed.items() if given]
