"""Continues a run, or grades it again. Neither lets anybody roll a decided trial a second time."""

import os
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.results import Results
from fairtrial.api.running import execute_on_record, masked_plan, registry_of, require_unedited, stop_rules
from fairtrial.engine.manifest import input_hashes
from fairtrial.engine.replay import Regrade
from fairtrial.engine.run import RunOptions
from fairtrial.errors import BadInput
from fairtrial.experiment.carrying import carry
from fairtrial.experiment.soundness import require_sound_plan
from fairtrial.records.plans import Registration
from fairtrial.records.runs import Manifest, Origin, Selection
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import Verdict
from fairtrial.store.reader import StoredRun
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import require_coherence
from fairtrial.suite.load import SuiteSource, load_suite
from fairtrial.targets.base import DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from fairtrial.experiment.registry import Registry


class Again(Struct, frozen=True, kw_only=True):
    suite: SuiteSource | None = None
    """By default, where the run says that its suite is."""
    vars: dict[str, str] | None = None
    """Those --var values that were masked in the record."""
    timeout: float | None = None
    max_cost: float | None = None


def _cases(run: StoredRun, again: Again, selection: Selection, options: RunOptions) -> CaseSet:
    manifest = run.manifest
    if manifest.review:
        raise BadInput(f"The run {manifest.id} is a round of a review. Run `fairtrial review` again.")
    source = again.suite or (manifest.suite_path and os.path.normpath(run.folder.resolve() / manifest.suite_path))
    if not source or (isinstance(source, str) and not os.path.exists(source)):
        raise BadInput(f"The suite of the run {manifest.id} is not where it was. Name it with --suite.")
    stored, given = selection.vars or {}, again.vars or {}
    suite = load_suite(
        os.path.relpath(source) if isinstance(source, str) else source, replace(selection, vars=stored | given)
    )
    mask = suite.site(options.environ).masker.text
    for name in stored.keys() | given.keys():
        if "[masked:" in (value := (stored | given)[name]) or mask(value) != stored.get(name):
            raise BadInput(f"--var {name} must be as it was in the run {manifest.id}. If it was masked, give it again.")
    cases = CaseSet(suite)
    require_coherence(cases, has_baseline=manifest.baseline is not None)
    require_sound_plan(cases, has_baseline=manifest.baseline is not None)
    return cases


def _require_unchanged(run: StoredRun, cases: CaseSet) -> None:
    manifest, now = run.manifest, input_hashes(cases)
    then = manifest.files or {}
    added = [name for path in cases.suite.depends if (name := os.path.relpath(path, cases.suite.folder)) not in then]
    problems = [
        f"{name}: {'changed' if name in now else 'gone'} since the run began."
        for name in then
        if now.get(name) != then[name]
    ]
    problems += [f"{name}: added since the run began." for name in added]
    written = {arm.name: arm.written for arm in cases.suite.arms}
    if not problems and (cases.digest, list(written)) != (manifest.cases_digest, manifest.arms):
        problems.append("The cases or the arms are not the same as when the run began.")
    if problems:
        raise BadInput(
            *problems, f"The run {manifest.id} cannot be resumed. Undo that, or use `run --reuse {manifest.id}`."
        )


def _derived(kind: str, run: StoredRun, manifest: Manifest, writer: RunWriter) -> Manifest:
    old = run.manifest
    if old.baseline:
        writer.blobs.put(run.blobs.get(old.baseline.blob))
    origin = Origin("resume" if kind == "resume" else "regrade", old.id, run.digest)
    return replace(manifest, origin=origin, baseline=old.baseline, accepting=old.accepting and kind == "resume")


async def resume(folder: Path, again: Again, options: RunOptions) -> Results:
    """An unsealed run goes on in place. A sealed one gives a new run, in which only the untestable trials run again."""
    run = StoredRun(folder)
    run.verify()
    require_unedited(run)
    manifest, selection = run.manifest, run.manifest.selection
    if manifest.origin and manifest.origin.kind == "import":
        raise BadInput(f"The run {manifest.id} was imported, so there is nothing to resume.")
    if manifest.origin and manifest.origin.kind == "regrade":
        raise BadInput(f"The run {manifest.id} came from a regrade and called no target. Resume its source.")
    if run.seal is None and again.timeout:
        raise BadInput("--timeout cannot change midway. Resume the run to its end, then resume that with --timeout.")
    max_cost = again.max_cost or (None if run.seal else selection.max_cost)
    cases = _cases(
        run, again, replace(selection, timeout=again.timeout or selection.timeout, max_cost=max_cost), options
    )
    _require_unchanged(run, cases)
    if manifest.plan and manifest.plan.sequential:
        cases.follow(case.id for case in run.cases())
    runs = options.runs or folder.parent
    options = replace(options, rules=stop_rules(cases, manifest.plan, manifest.registration), runs=runs)
    with registry_of(cases, runs) if manifest.registration else nullcontext() as registry:
        if run.seal is None:
            return await execute_on_record(cases, options, registry, run)
        registration = await _registered(run, registry, [])

        def amend(new: Manifest, writer: RunWriter) -> Manifest:
            return replace(_derived("resume", run, new, writer), plan=manifest.plan, registration=registration)

        carried = partial(carry, run, again=partial(_given_longer, cases, selection, again.timeout or 0))
        return await execute_on_record(cases, replace(options, carried=carried, amend=amend), registry)


def _given_longer(cases: CaseSet, before: Selection, timeout: float, trial: Trial) -> bool:
    if trial.verdict is not Verdict.TIMEOUT:
        return False
    own = cases.suite.settings_of(cases[trial.index])
    return timeout > (before.timeout or own.timeout or cases.suite.spec.timeout or DEFAULT_TIMEOUT)


async def _registered(source: StoredRun, registry: "Registry | None", reasons: list[str]) -> Registration | None:
    """For a run made from `source`. It is no more confirmatory than that was."""
    inherited = source.manifest.registration
    if inherited is None:
        return None
    reasons = [*inherited.exploratory, *reasons]
    if registry is None:
        return replace(inherited, exploratory=(*reasons, "its lock is gone"))
    if (registry.lock.id, registry.design) != (inherited.lock, inherited.design):
        reasons.append("its source ran under another design")
    return await registry.register(reasons, source.manifest)


async def regrade(folder: Path, again: Again, options: RunOptions) -> Results:
    """Applies today's checks to the stored evidence, in a new run that is always exploratory. No target is called."""
    run = StoredRun(folder)
    run.verify(lines=False)
    require_unedited(run)
    manifest, runs = run.manifest, options.runs or folder.parent
    cases = _cases(run, again, replace(manifest.selection, repeats=manifest.repeats, max_cost=None), options)
    plan = masked_plan(cases, options)
    if plan and plan.sequential and manifest.plan and manifest.plan.sequential:
        cases.follow(case.id for case in run.cases())
    elif plan:
        plan = replace(plan, stopping="fixed")
    with registry_of(cases, runs) if manifest.registration else nullcontext() as registry:
        registration = await _registered(run, registry, ["it was graded again after its results were known"])

        def amend(new: Manifest, writer: RunWriter) -> Manifest:
            derived = _derived("regrade", run, new, writer)
            return replace(derived, targets=manifest.targets, plan=plan, registration=registration)

        rules = stop_rules(cases, plan, registration)
        options = replace(options, replay=Regrade(run, cases), amend=amend, runs=runs, rules=rules)
        return await execute_on_record(cases, options, registry)
