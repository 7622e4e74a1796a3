"""A run with all that it adds up to: what every report and comparison starts from."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.gate import Condition
from fairtrial.analysis.grid import Grid
from fairtrial.analysis.summary import Summary, summarise
from fairtrial.analysis.tally import Tally
from fairtrial.records.runs import Manifest
from fairtrial.records.verdicts import Outcome
from fairtrial.store.blobs import Blobs
from fairtrial.store.reader import StoredRun, decode
from fairtrial.store.writer import RunWriter
from fairtrial.text.values import to_json


class Results(Struct, frozen=True):
    run: StoredRun
    tally: Tally
    summary: Summary
    warnings: tuple[str, ...] = ()
    """What the process that ran it saw, beyond the trials."""


def _summary(tally: Tally, manifest: Manifest, blobs: Blobs) -> Summary:
    baseline = decode(blobs.get(manifest.baseline.blob), Grid, "the baseline") if manifest.baseline else None
    return summarise(tally, baseline)


def seal_results(writer: RunWriter, tally: Tally) -> Results:
    """Sums up a run that has been written to its end, and seals it."""
    summary = _summary(tally, tally.manifest, writer.blobs)
    summary = replace(summary, grid=writer.blobs.put(to_json(tally.grid)))
    writer.seal(summary, tally.edited)
    return Results(StoredRun(writer.folder), tally, summary)


def tally_of(run: StoredRun) -> Tally:
    tally = Tally(run.manifest, run.cases())
    tally.edited = run.seal.edited if run.seal else ()
    for trial in run.trials():
        tally.add(trial)
    return tally


def load_results(folder: Path) -> Results:
    """Rebuilds the summary from the lines. Raises BrokenSeal if anything in the run was changed."""
    run = StoredRun(folder)
    run.verify(lines=False)
    tally = tally_of(run)
    summary = _summary(tally, run.manifest, run.blobs)
    if run.seal is None:
        unsealed = Condition("the run is sealed", None, Outcome.UNDECIDED, "it is still going, or was interrupted")
        outcome = Outcome.RED if summary.outcome is Outcome.RED else Outcome.UNDECIDED
        summary = replace(summary, outcome=outcome, gate=[*summary.gate, unsealed])
    return Results(run, tally, summary)


class _GridName(Struct):
    grid: str


def stored_grid(run: StoredRun) -> Grid:
    """A sealed run's verdicts, without reading its lines."""
    name = decode(run.summary_json(), _GridName, "summary.json").grid
    return decode(run.blobs.get(name), Grid, f"blobs/{name}")
