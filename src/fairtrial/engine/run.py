"""A run from its preflight to its seal."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.analysis.results import Results, seal_results
from fairtrial.analysis.tally import Tally
from fairtrial.engine.hooks import Surroundings
from fairtrial.engine.loop import Progress, RunLoop
from fairtrial.engine.manifest import describe
from fairtrial.engine.preflight import first_jobs, get_ready
from fairtrial.engine.replay import Regrade, Replay
from fairtrial.engine.schedule import StopRule
from fairtrial.engine.trials import Executor, LocalExecutor
from fairtrial.errors import BadInput, Unfinished
from fairtrial.records.runs import Manifest
from fairtrial.records.trials import Trial
from fairtrial.store.locate import runs_beside
from fairtrial.store.reader import StoredRun, stored_cases
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.site import Site

Remote = Callable[[CaseSet, Site, RunWriter], AbstractAsyncContextManager[Executor]]
"""Gives an executor that runs trials elsewhere, and that does its own preflight and set-up there."""


class RunOptions(Struct, frozen=True, kw_only=True):
    """How a run is carried out. None of this changes what a trial is."""

    runs: Path | None = None
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    """Where secrets are read from."""
    concurrency: int | None = None
    keep: bool = False
    progress: Progress | None = None
    rules: Sequence[StopRule] = ()
    replay: Replay | None = None
    remote: Remote | None = None
    amend: Callable[[Manifest, RunWriter], Manifest] | None = None
    """Adds to the manifest before it is written."""
    carried: Callable[[RunWriter], Iterable[Trial]] | None = None
    """Masked trials that the new run starts with."""
    started: Callable[[Path], None] | None = None
    """Is told the run's folder before its first trial."""
    edited: Callable[[], tuple[str, ...]] = tuple
    """Asked after the last trial: the files that had to stay as they were, and did not."""


async def execute(cases: CaseSet, options: RunOptions, unsealed: StoredRun | None = None) -> Results:
    """Starts a run, or continues an `unsealed` one in place. Raises BadInput before anything has run."""
    suite = cases.suite
    if options.remote and (options.replay or options.keep):
        raise BadInput("--cluster cannot go with --reuse, --keep or a regrade, which need this machine's files.")
    runs = Path(os.path.abspath(unsealed.folder.parent if unsealed else options.runs or runs_beside(suite.folder)))
    async with suite.site(options.environ) as site, AsyncExitStack() as stack:
        site.hidden.append(runs)
        local = not options.remote and not isinstance(options.replay, Regrade)
        writer = RunWriter.reopen(unsealed.folder, unsealed.manifest.id) if unsealed else RunWriter.create(runs)
        stack.callback(_let_go, writer)
        if options.remote:
            executor = await stack.enter_async_context(options.remote(cases, site, writer))
        else:
            await get_ready(cases, site, targets=local)
            keep_in = runs.parent / "kept" / writer.id if options.keep else None
            executor = LocalExecutor(suite, site, lambda data: writer.blobs.put(data), options.replay, keep_in)
            executor.lanes = options.concurrency or executor.lanes
        try:
            loop = await _open(cases, site, writer, options, unsealed)
            warnings = await _run_all(loop, executor, cases, site, options, hooks=local)
            loop.tally.edited = options.edited()
            return replace(seal_results(writer, loop.tally), warnings=warnings)
        except OSError as error:
            raise Unfinished(
                f"{writer.folder}: the run stopped: {error.strerror or error}. "
                "Every finished trial is kept; mend that, then use `fairtrial resume`."
            ) from None


def _let_go(writer: RunWriter) -> None:
    writer.close()
    if writer.folder.name.startswith("."):
        shutil.rmtree(writer.folder, ignore_errors=True)


async def _open(
    cases: CaseSet, site: Site, writer: RunWriter, options: RunOptions, unsealed: StoredRun | None
) -> RunLoop:
    if unsealed:
        manifest, earlier = unsealed.manifest, unsealed.trials()
    else:
        manifest = await describe(cases, site, writer)
        manifest = options.amend(manifest, writer) if options.amend else manifest
        writer.begin(manifest)
        earlier = iter(options.carried(writer) if options.carried else ())
    tally = Tally(manifest, stored_cases(manifest, writer.blobs))
    for trial in earlier:
        tally.add(trial)
        if not unsealed:
            writer.append(trial)
        for rule in options.rules:
            rule.observe(trial)
    if not unsealed:
        writer.publish()
    if options.started:
        options.started(writer.folder)
    return RunLoop(cases, writer, tally, options.rules)


async def _run_all(
    loop: RunLoop, executor: Executor, cases: CaseSet, site: Site, options: RunOptions, *, hooks: bool
) -> tuple[str, ...]:
    spec = cases.suite.spec
    surroundings = executor.surroundings if isinstance(executor, LocalExecutor) else Surroundings(spec)
    call = first_jobs(cases, site)[0].call if hooks and (spec.setup or spec.reset) else None
    try:
        if call and (fault := await surroundings.set_up("run", call)):
            loop.schedule.halt(fault)
        await loop.run(executor, options.progress)
    finally:
        if call:
            await surroundings.reset("run", call)
    stop = loop.schedule.stop
    if stop and stop.fault:
        loop.record_the_rest(site.masker.value(stop.fault))
    fault = surroundings.spoiled or (stop and stop.fault)
    return (site.masker.text(fault.reason),) if fault else ()
