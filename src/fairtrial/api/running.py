"""Starts a run: the suite and the user's choices, turned into the engine's options."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.comparison import changed_cases, matching_arms
from fairtrial.analysis.grid import MISSING, Grid
from fairtrial.analysis.results import Results, load_results
from fairtrial.analysis.standing import edits_in_words
from fairtrial.engine.cost_cap import CostCap
from fairtrial.engine.preflight import require_prices
from fairtrial.engine.replay import Reuse
from fairtrial.engine.run import RunOptions, execute
from fairtrial.engine.schedule import StopRule
from fairtrial.errors import BadInput
from fairtrial.experiment.files import was_sealed
from fairtrial.records.plans import Plan, Registration
from fairtrial.records.runs import Baseline, Manifest, Origin, Selection
from fairtrial.store.locate import find_run, runs_beside
from fairtrial.store.reader import StoredRun
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import require_coherence
from fairtrial.suite.load import SuiteSource, load_suite
from fairtrial.text.values import to_json

if TYPE_CHECKING:
    from fairtrial.experiment.registry import Registry


class RunRequest(Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    reuse: str | None = None
    baseline: str | None = None
    accept: bool = False


def load_cases(source: SuiteSource, request: RunRequest) -> CaseSet:
    """Reads and checks everything, and runs no trial."""
    selection = request.selection
    # A run that may stop early must have taken a fair sample by then.
    selection = replace(selection, shuffled=selection.shuffled or selection.max_cost is not None)
    cases = CaseSet(load_suite(source, selection, accepting=request.accept))
    require_coherence(cases, has_baseline=request.baseline is not None)
    if cases.suite.spec.plan:
        from fairtrial.experiment.soundness import require_sound_plan

        require_sound_plan(cases, has_baseline=request.baseline is not None)
    if any(maker.budget and maker.budget.cost for maker in cases.inspector.makers):
        require_prices(cases)
    return cases


def stop_rules(cases: CaseSet, plan: Plan | None, registration: Registration | None) -> list[StopRule]:
    suite = cases.suite
    rules: list[StopRule] = []
    if plan and plan.sequential:
        from fairtrial.experiment.stopping import SequentialStop

        rules.append(SequentialStop(cases, plan, registration.stages if registration else ()))
    if suite.selection.max_cost is not None:
        require_prices(cases)
        # With judges to pay, a program that reports no cost of its own is taken to have none.
        paid = not suite.spec.judges or any("transcript" in arm.target.reports for arm in suite.arms)
        rules.append(CostCap(suite.selection.max_cost, len(suite.arms) * suite.repeats, targets_cost=paid))
    return rules


def registry_of(cases: CaseSet, runs: Path) -> "AbstractContextManager[Registry | None]":
    """Holds the suite's lock and ledger, if its plan was ever sealed."""
    if not (cases.suite.path and was_sealed(cases.suite.path)):
        return nullcontext()
    from fairtrial.experiment.registry import open_registry

    return open_registry(cases.suite.path, runs)


async def execute_on_record(
    cases: CaseSet, options: RunOptions, registry: "Registry | None", unsealed: StoredRun | None = None
) -> Results:
    """Enters the run in the ledger before its first trial, so that to abandon it is not to hide it."""
    if registry is None:
        return await execute(cases, options, unsealed)
    from fairtrial.experiment.design import edited_files

    def started(folder: Path) -> None:
        registry.enter(folder)
        if options.started:
            options.started(folder)

    edited = edited_files(cases, (registry.lock_path, registry.ledger_path))
    results = await execute(cases, replace(options, started=started, edited=edited), unsealed)
    registry.enter(results.run.folder)
    return results


async def start_run(cases: CaseSet, request: RunRequest, options: RunOptions) -> Results:
    runs = options.runs or runs_beside(cases.suite.folder)
    with registry_of(cases, runs) as registry:
        if registry:
            return await _start_sealed(cases, request, options, registry)
    source = StoredRun(find_run(request.reuse, runs)) if request.reuse else None
    baseline = load_results(find_run(request.baseline, runs)) if request.baseline else None
    plan = cases.suite.spec.plan
    if source:
        source.verify(lines=False)
        require_unedited(source)

    def amend(manifest: Manifest, writer: RunWriter) -> Manifest:
        return replace(
            manifest,
            plan=masked_plan(cases, options),
            accepting=request.accept,
            origin=source and Origin("reuse", source.manifest.id, source.digest),
            baseline=baseline and _baseline(baseline, cases, manifest, writer),
        )

    replay = source and Reuse(source, cases)
    return await execute(cases, replace(options, rules=stop_rules(cases, plan, None), replay=replay, amend=amend))


def require_unedited(run: StoredRun) -> None:
    if run.seal and run.seal.edited:
        raise BadInput(
            f"The run {run.manifest.id} cannot be built on: {edits_in_words(run.seal.edited)}, "
            "so it is not known what its trials tested."
        )


def masked_plan(cases: CaseSet, options: RunOptions) -> Plan | None:
    plan = cases.suite.spec.plan
    return plan and replace(plan, hypothesis=cases.suite.site(options.environ).masker.text(plan.hypothesis, None))


async def _start_sealed(cases: CaseSet, request: RunRequest, options: RunOptions, registry: "Registry") -> Results:
    from fairtrial.experiment.carrying import carry

    refused = {
        "--reuse: a sealed plan is tested on new trials only.": request.reuse,
        "--baseline: a sealed plan compares its own arms. `fairtrial compare` takes two runs.": request.baseline,
        "--accept: the golden files of a sealed plan are sealed with it.": request.accept,
    }
    if any(refused.values()):
        raise BadInput(*(problem for problem, given in refused.items() if given))
    registry.require_as_sealed(cases)
    registration, earlier = await registry.register_start(cases)

    def amend(manifest: Manifest, writer: RunWriter) -> Manifest:
        origin = earlier and Origin("resume", earlier.manifest.id, earlier.digest)
        return replace(manifest, plan=masked_plan(cases, options), registration=registration, origin=origin)

    rules, carried = stop_rules(cases, cases.suite.spec.plan, registration), earlier and partial(carry, earlier)
    return await execute_on_record(cases, replace(options, rules=rules, amend=amend, carried=carried), registry)


def _baseline(results: Results, cases: CaseSet, manifest: Manifest, writer: RunWriter) -> Baseline:
    from fairtrial.analysis.grading import grading_differences
    from fairtrial.experiment.design import grader_files

    grid, name = results.tally.grid, results.run.manifest.id
    if results.run.digest is None:
        raise BadInput(f"--baseline: the run {name} is not finished. Resume it first.")
    require_unedited(results.run)
    paired = matching_arms(grid, replace(grid, arms={arm: bytearray() for arm in manifest.arms}))
    if unmatched := [arm for arm in manifest.arms if arm not in paired]:
        raise BadInput(f"--baseline: the run {name} has no arm `{unmatched[0]}`. Choose the arms with --arm.")
    source = results.run.manifest
    if differences := grading_differences(source, manifest, grader_files(cases)):
        raise BadInput(
            f"--baseline: the run {name} was graded differently ({', '.join(differences[:5])}), so a gain could be "
            f"the grader's. Regrade the baseline first: `fairtrial regrade {name}`."
        )
    # Its verdict on a case that has changed since is no verdict on today's case.
    stale = () if source.origin and source.origin.kind == "import" else changed_cases(grid, Grid.of_cases(cases))
    grid = replace(grid, arms={arm: bytearray(letters) for arm, letters in grid.arms.items()})
    for letters in grid.arms.values():
        for index in stale:
            letters[index * grid.repeats : (index + 1) * grid.repeats] = MISSING * grid.repeats
    return Baseline(name, results.run.digest, writer.blobs.put(to_json(grid)))
