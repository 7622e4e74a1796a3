"""Forecasts an experiment, seals its plan, and amends it."""

import os
from pathlib import Path

from fairtrial.api.opening import open_results
from fairtrial.api.running import RunRequest, load_cases
from fairtrial.errors import BadInput
from fairtrial.experiment.design import arm_differences, changes, design_of
from fairtrial.experiment.files import plan_files, was_sealed
from fairtrial.experiment.forecast import forecast
from fairtrial.experiment.lock import amended, new_lock, spoiled_by_amendments, write_lock
from fairtrial.experiment.planned import Planned, Sealed
from fairtrial.experiment.registry import Registry, open_registry
from fairtrial.experiment.soundness import require_fit_to_seal
from fairtrial.store.locate import runs_beside
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.load import SuiteSource


def plan(
    suite: SuiteSource,
    *,
    pilot: str | None = None,
    seal: bool = False,
    amend: str | None = None,
    runs: Path | None = None,
) -> Planned:
    """Runs no trial. `pilot` names an earlier run, and `amend` says why the sealed plan changes."""
    cases = load_cases(suite, RunRequest())
    path, mask = cases.suite.path, cases.suite.site(os.environ).masker
    runs = runs or runs_beside(cases.suite.folder)
    foreseen = mask.value(forecast(cases, open_results(pilot, runs) if pilot else None), None)
    differences = mask.value(arm_differences(cases.suite), None)
    if seal or amend is not None:
        if path is None:
            raise BadInput("Only a suite in a file can be sealed, since its lock is kept beside it.")
        if amend is None:
            _seal(cases, path, differences, runs)
        else:
            _amend(cases, path, differences, runs, mask.text(amend.strip(), None))
    sealed = _state(Registry(path, runs), cases) if path and was_sealed(path) else None
    return Planned(foreseen, differences, sealed, cases.suite.spec.gate is not None, len(cases.rejected))


def _seal(cases: CaseSet, path: Path, differences: dict[str, list[str]], runs: Path) -> None:
    if was_sealed(path):
        Registry(path, runs).require_as_sealed(cases)
    else:
        require_fit_to_seal(cases)
        write_lock(plan_files(path)[0], new_lock(design_of(cases, plan_files(path)), differences))


def _amend(cases: CaseSet, path: Path, differences: dict[str, list[str]], runs: Path, why: str) -> None:
    if not why:
        raise BadInput("An amendment needs its reason: --amend --why TEXT.")
    if not was_sealed(path):
        raise BadInput(f"{cases.suite.at.file}: there is no sealed plan to amend. Use --seal.")
    require_fit_to_seal(cases)
    with open_registry(path, runs) as registry:
        lock = amended(registry.lock, registry.design_of(cases), differences, why, after_results=bool(registry.tries))
        write_lock(registry.lock_path, lock)


def _state(registry: Registry, cases: CaseSet) -> Sealed:
    lock = registry.lock
    changed = [change.text for change in changes(lock.design, registry.design_of(cases))]
    name = os.path.relpath(registry.lock_path)
    return Sealed(name, lock.id, lock.sealed, changed, spoiled_by_amendments(lock), lock.deviations, registry.tries)
