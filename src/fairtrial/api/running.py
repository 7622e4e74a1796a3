"""Starts a run: the suite and the user's choices, turned into the engine's options."""

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.comparison import matching_arms
from fairtrial.analysis.results import Results, load_results
from fairtrial.engine.cost_cap import CostCap
from fairtrial.engine.preflight import require_prices
from fairtrial.engine.replay import Reuse
from fairtrial.engine.run import RunOptions, execute
from fairtrial.engine.schedule import StopRule
from fairtrial.errors import BadInput
from fairtrial.records.runs import Baseline, Manifest, Origin, Selection
from fairtrial.store.locate import find_run, runs_beside
from fairtrial.store.reader import StoredRun
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import require_coherence
from fairtrial.suite.load import SuiteSource, load_suite
from fairtrial.text.values import to_json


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
    if any(maker.budget and maker.budget.cost for maker in cases.inspector.makers):
        require_prices(cases)
    return cases


def stop_rules(cases: CaseSet) -> list[StopRule]:
    suite = cases.suite
    if suite.selection.max_cost is None:
        return []
    require_prices(cases)
    return [CostCap(suite.selection.max_cost, len(suite.arms) * suite.repeats)]


async def start_run(cases: CaseSet, request: RunRequest, options: RunOptions) -> Results:
    runs = options.runs or runs_beside(cases.suite.folder)
    source = StoredRun(find_run(request.reuse, runs)) if request.reuse else None
    baseline = load_results(find_run(request.baseline, runs)) if request.baseline else None
    if source:
        source.verify(lines=False)

    def amend(manifest: Manifest, writer: RunWriter) -> Manifest:
        return replace(
            manifest,
            accepting=request.accept,
            origin=source and Origin("reuse", source.manifest.id, source.digest),
            baseline=baseline and _baseline(baseline, manifest, writer),
        )

    replay = source and Reuse(source, cases)
    return await execute(cases, replace(options, rules=stop_rules(cases), replay=replay, amend=amend))


def _baseline(results: Results, manifest: Manifest, writer: RunWriter) -> Baseline:
    grid, name = results.tally.grid, results.run.manifest.id
    if results.run.digest is None:
        raise BadInput(f"--baseline: the run {name} is not finished. Resume it first.")
    paired = matching_arms(grid, replace(grid, arms={arm: bytearray() for arm in manifest.arms}))
    if unmatched := [arm for arm in manifest.arms if arm not in paired]:
        raise BadInput(f"--baseline: the run {name} has no arm `{unmatched[0]}`. Choose the arms with --arm.")
    return Baseline(name, results.run.digest, writer.blobs.put(to_json(grid)))
