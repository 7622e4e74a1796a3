"""Audits a suite, a run of it, or both."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from fairtrial.api.opening import open_results
from fairtrial.audit.bench import site_for
from fairtrial.audit.campaign import Campaign, Extent
from fairtrial.audit.findings import Audit, Finding, Gap, Proof
from fairtrial.audit.golden import read_rubric
from fairtrial.audit.sampling import sample_order
from fairtrial.audit.scan import Scan
from fairtrial.errors import BadInput
from fairtrial.records.runs import Selection
from fairtrial.store.locate import runs_beside
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import require_coherence
from fairtrial.suite.load import Suite, SuiteSource, load_suite
from fairtrial.targets.base import Target
from fairtrial.targets.site import Site
from fairtrial.text.masking import Masker

if TYPE_CHECKING:
    from fairtrial.audit.second_opinion import Quote


class AuditRequest(Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    sample: int | None = None
    """How many cases get every attack, are put to the model, or go into the spot check."""
    rubric: Path | None = None
    judges: bool = False
    ask: bool = False
    model: Mapping[str, str] | None = None
    """The settings of the model to ask; by default it is the suite's first judge."""
    yes: bool = False
    """Money may be spent without asking."""
    consent: "Callable[[Quote], bool] | None" = None
    run: str | None = None
    runs: Path | None = None
    labels: Path | None = None
    """A spot check that has been filled in."""
    rater: str = "spot check"
    by_model: bool = False


async def audit_suite(source: SuiteSource | None, request: AuditRequest | None = None) -> Audit:
    """With no `source`, only the request's run is audited. All text in the result is masked. Raises BadInput."""
    request, audit, masker = request or AuditRequest(), Audit(), Masker({})
    suite = None if source is None else load_suite(source, request.selection)
    if request.model and not request.ask:
        raise BadInput("--model names the model that --ask asks. Add --ask.")
    if request.run:
        _learn_from_run(request.run, suite, request, audit)
    elif suite is None or request.labels:
        raise BadInput("--labels needs --run RUN." if suite else "Give a suite to audit, or a run.")
    if suite:
        masker = await _examine(suite, request, audit)
    audit.conclude()
    return masker.value(audit, None)


async def _examine(suite: Suite, request: AuditRequest, audit: Audit) -> Masker:
    rubric_path = request.rubric or suite.spec.rubric
    rubric = read_rubric(rubric_path) if rubric_path else None
    cases = CaseSet(suite)
    require_coherence(cases, has_baseline=True)
    audit.name, audit.cases = suite.name, len(cases) + len(cases.rejected)
    scan = Scan(cases)
    scan.report(audit)
    scan.golden.report(audit, rubric)
    kinds, order = scan.kinds, sample_order(scan.kinds, suite.seed)
    del scan
    async with site_for(suite, request.environ) as site:
        site.hidden.append(Path(os.path.abspath(request.runs or runs_beside(suite.folder))))
        if request.ask:
            await _ask(cases, site, order[: request.sample], request, audit)
        if request.judges:
            await _test_judges(cases, request, audit)
        extent = Extent(request.sample, request.yes, request.judges)
        await Campaign(cases, site, audit, extent, request.environ).run(order, kinds)
    if any(arm.spec.input or arm.spec.vars or arm.spec.files for arm in suite.arms[1:]):
        audit.notes.append(f"The cases were read as the arm `{suite.arms[0].name}` sees them. --arm chooses another.")
    if audit.labels and not request.run:
        audit.notes.append("For each label's precision and recall, run the suite and add `--run latest`.")
    return site.masker


async def _ask(cases: CaseSet, site: Site, indexes: list[int], request: AuditRequest, audit: Audit) -> None:
    from fairtrial.audit.second_opinion import SecondOpinion

    suite = cases.suite
    if request.model:
        adviser = Target.from_suite({"model": dict(request.model)}, suite.at.moved("--model", suite.folder))
        site.keys |= {name: request.environ[name] for name in adviser.key_names() if request.environ.get(name)}
    elif suite.spec.judges:
        adviser = suite.spec.judges[0]
    else:
        raise BadInput("--ask needs a model. Name one with --model, or list one under `judges` in the suite.")
    await SecondOpinion(cases, site, adviser, indexes).report(audit, request.consent or (lambda _: request.yes))


async def _test_judges(cases: CaseSet, request: AuditRequest, audit: Audit) -> None:
    from fairtrial.judging.controls import CASES_TRIED, audit_judges

    most = request.sample or CASES_TRIED
    found = await audit_judges(cases, request.environ, most)
    for flaw in found.findings:
        proofs = [] if flaw.proof is None else [Proof(flaw.cases[0], "for example", flaw.proof)]
        audit.findings.append(Finding(flaw.code, flaw.severity, flaw.cases, flaw.message, flaw.fix, proofs))
    audit.controls.wrong.tried += found.tried
    audit.controls.wrong.accepted += found.accepted
    audit.not_audited += map(Gap, found.not_audited)
    if found.tried:
        cost = "an unknown cost" if found.cost is None else f"${found.cost:.4f}"
        audit.notes.append(f"Each judge check was tried on up to {min(most, len(cases))} cases, at {cost}.")


def _learn_from_run(name: str, suite: Suite | None, request: AuditRequest, audit: Audit) -> None:
    from fairtrial.audit.hindsight import Hindsight
    from fairtrial.audit.spot_check import SIZE, Failures

    results = open_results(name, request.runs or (runs_beside(suite.folder) if suite else None))
    manifest, hindsight = results.run.manifest, Hindsight(results)
    audit.name, audit.cases = manifest.name, len(results.tally.grid.ids)
    hindsight.report(audit)
    failures = Failures(hindsight)
    if request.labels:
        failures.take_labels(request.labels, request.rater, by_model=request.by_model)
    seed = manifest.seed if request.selection.seed is None else request.selection.seed
    failures.report(audit, request.sample or SIZE, seed)
    if suite is None:
        audit.notes.append(
            "Only the run was read. Name the suite too, to have its cases scanned and its grader attacked."
        )
