"""Stores another tool's results as a sealed run that is marked as imported. It measures, and is never green."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from fairtrial.analysis.results import Results, seal_results
from fairtrial.analysis.tally import Tally
from fairtrial.engine.manifest import timestamp, versions
from fairtrial.errors import BadInput
from fairtrial.interop.logs.samples import Log, Sample
from fairtrial.records.runs import FORMAT, MAX_TRIALS, CaseCounts, CheckUse, Manifest, Origin
from fairtrial.records.trials import Case, Trial
from fairtrial.records.verdicts import POLICY, Cause
from fairtrial.store.writer import RunWriter
from fairtrial.text.fingerprint import fingerprint
from fairtrial.text.masking import Masker, addresses_in
from fairtrial.text.values import sha256, sorted_json, to_json


def store_log(log: Log, runs: Path, run_id: str | None = None) -> Results:
    """`run_id` names the run in reports, in place of the name of its folder."""
    masker = Masker({})
    for sample in log.samples:
        sample.arm = masker.text(sample.arm, None)
    cases, repeats = _cases(log), _number_repeats(log)
    arms = list(dict.fromkeys(sample.arm for sample in log.samples))
    if len(cases) * len(arms) * repeats > min(MAX_TRIALS, 10_000_000 + 100 * len(log.samples)):
        raise BadInput(f"{log.path}: it plans far more trials than it holds.")
    stored = [masker.value(case, None) for case in cases]
    with closing(RunWriter.create(runs)) as writer:
        manifest = Manifest(
            format=FORMAT,
            id=run_id or writer.id,
            started=timestamp(),
            name=masker.text(log.name),
            arms=arms,
            repeats=repeats,
            seed=0,
            counts=CaseCounts(len(cases), len(cases)),
            case_blobs=writer.put_cases(to_json(case) + b"\n" for case in stored),
            checks=masker.value(_check_uses(log.samples)),
            gate="none",
            origin=Origin("import", f"{log.tool}: {_file_name(log)}", fingerprint(log.path)),
            versions=versions(),
        )
        writer.begin(manifest)
        tally = Tally(manifest, stored)
        for trial, encoded in _trials(log.samples, cases, masker):
            tally.add(trial)
            writer.append(trial, encoded)
        writer.publish()
        return replace(seal_results(writer, tally), warnings=masker.value(tuple(log.warnings)))


def _file_name(log: Log) -> str:
    return os.fsencode(log.path.resolve().name).decode(errors="replace")


def _cases(log: Log) -> list[Case]:
    if not log.samples:
        raise BadInput(f"{log.path}: this holds no results from {log.tool}.")
    firsts = {sample.case: sample for sample in reversed(log.samples)}
    cases, place = [], _file_name(log)
    for name in dict.fromkeys([*log.planned, *(sample.case for sample in log.samples)]):
        if sample := firsts.get(name):
            content = sha256(sorted_json([sample.vars, sample.grading]))[:16]
            cases.append(Case(name, place, sample.vars, content, numbered=sample.numbered, tags=sample.tags))
        else:
            cases.append(Case(name, place, {}))
    return cases


def _number_repeats(log: Log) -> int:
    """Gives each sample its repeat, and returns how many the grid has."""
    taken: dict[tuple[str, str], set[int]] = {}
    for sample in log.samples:
        repeats = taken.setdefault((sample.case, sample.arm), set())
        sample.repeat = sample.repeat or len(repeats) + 1
        if sample.repeat in repeats:
            raise BadInput(f"{log.path}: the sample `{sample.case}` is there twice, for repeat {sample.repeat}.")
        repeats.add(sample.repeat)
    return max(log.repeats, *map(max, taken.values()))


def _check_uses(samples: list[Sample]) -> tuple[CheckUse, ...]:
    uses = Counter(name for name, _ in {(check.name, sample.case) for sample in samples for check in sample.checks})
    checks = {check.name: check for sample in samples for check in sample.checks}
    return tuple(CheckUse(name, uses[name], check.gating, check.llm_assisted) for name, check in checks.items())


def _trials(samples: list[Sample], cases: list[Case], masker: Masker) -> Iterator[tuple[Trial, bytes]]:
    positions = {case.id: index for index, case in enumerate(cases)}
    for sample in samples:
        (cause, reason), checks = _conclude(sample), sample.checks
        if sample.evidence.fault:
            checks = [replace(check, passed=None, reason="not counted", metrics=None) for check in checks]
        place = positions[sample.case], sample.case, sample.arm, sample.repeat or 1
        trial = Trial(*place, POLICY[cause].verdict, cause, sample.evidence, checks, sample.input, reason=reason)
        if masker.suspects(encoded := to_json(trial)):
            trial = masker.value(trial, addresses_in((sample.case, sample.arm, sample.vars, sample.input)))
            encoded = to_json(trial)
        yield trial, encoded


def _conclude(sample: Sample) -> tuple[Cause, str]:
    if fault := sample.evidence.fault:
        return fault.cause, fault.reason
    gating = [check for check in sample.checks if check.gating]
    for passed, cause in ((False, Cause.CHECK_FAILED), (None, Cause.CHECK_UNDECIDED)):
        for check in gating:
            if check.passed is passed:
                return cause, f"{check.name}: {check.reason}"
    return (Cause.PASSED, "") if gating else (Cause.CHECK_UNDECIDED, "nothing scored it")
