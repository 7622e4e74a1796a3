"""Reviews each labelled project afresh, and holds the valid findings against the labels."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fairtrial.errors import BadInput
from fairtrial.records.calibration import Calibration, ItemResult, Scorecard
from fairtrial.records.verdicts import Outcome
from fairtrial.review.agreement import ScoreStatistics, score_statistics
from fairtrial.review.calibration.generator import LABELS, PROJECTS, Labelled, Labels
from fairtrial.review.history import SealedRound
from fairtrial.review.rounds import Gate
from fairtrial.review.rubric import RUBRIC
from fairtrial.review.settings import Settings, read_config
from fairtrial.stats.agreement import spearman
from fairtrial.store.locate import runs_beside
from fairtrial.text.binding import overlay
from fairtrial.text.files import read_text


class ProjectResult(Struct, frozen=True):
    name: str
    family: str
    run: str
    score: float | None
    passed: bool | None
    should_pass: bool
    labelled_score: float
    found: list[str]
    missed: list[str]
    unlabelled: list[str]
    """Valid findings that match no label."""
    findings: int


class PanelScorecard(Scorecard, frozen=True, kw_only=True):
    defects: int
    defects_found: int
    findings: int
    gates_as_expected: int
    false_passes: list[str]
    undecided: list[str]
    scores: ScoreStatistics | None
    spearman: float | None
    spearman_interval: tuple[float, float] | None


class PanelCalibration(Calibration, frozen=True):
    projects: list[ProjectResult]

    @property
    def outcome(self) -> Outcome:
        """It measures. Only a defective project that passes is red."""
        panel = self.panel
        return Outcome.RED if panel.false_passes else Outcome.UNDECIDED if panel.undecided else Outcome.MEASURED

    @property
    def panel(self) -> PanelScorecard:
        return cast(PanelScorecard, self.judges["panel"])


async def calibrate(
    folder: Path, config: Path, runs: Path | None, environ: Mapping[str, str], tell: Callable[[str], None]
) -> PanelCalibration:
    """Each project's profile and evidence come from the labels, unless the settings state them."""
    labels, (written, at) = _read_labels(folder), read_config(config)
    # Rounds of its own: a replayed round would be no new sample, and would hide any drift.
    runs = (runs or runs_beside(folder)) / f"calibration-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    gates = {}
    for name, known in labels.projects.items():
        own = overlay({"profile": known.profile, "evidence": known.evidence}, written)
        project = (folder / PROJECTS / name).resolve()
        settings = Settings(project, own, replace(at, inputs=set(at.inputs)), cards_beside=project)
        gates[name] = Gate(settings, runs, hidden=(folder.resolve(),))
    results = []
    for number, (name, gate) in enumerate(gates.items(), 1):
        tell(f"Reviewing {name} ({number} of {len(gates)})")
        results.append(_held_against(name, labels.projects[name], (await gate.review(environ)).sealed))
    return PanelCalibration({"panel": _scorecard(results)}, results)


def _read_labels(folder: Path) -> Labels:
    if not (path := folder / LABELS).is_file():
        raise BadInput(f"{path}: there is no such file. `fairtrial review {folder} --generate` builds the set.")
    try:
        labels = msgspec.json.decode(read_text(path), type=Labels)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: these are no valid labels: {error}.") from None
    if not labels.projects:
        raise BadInput(f"{path}: no project is labelled.")
    if absent := [name for name in labels.projects if not os.path.isdir(folder / PROJECTS / name)]:
        raise BadInput(f"{path}: there is no folder {PROJECTS}/{absent[0]}.")
    return labels


def _held_against(name: str, known: Labelled, sealed: SealedRound) -> ProjectResult:
    """A finding matches by its first citation alone, and exactly: citing many lines earns nothing."""
    ruling = sealed.round.ruling
    # What code found is no credit to the reviewers.
    findings = [finding for finding in ruling.findings if finding.supported_by != (RUBRIC,)] if ruling else []
    cited, planted = {finding.place for finding in findings}, [label.at for label in known.defects]
    return ProjectResult(
        name,
        known.family,
        str(sealed.run.folder),
        ruling.score if ruling else None,
        ruling.passed if ruling else None,
        known.passes,
        known.score,
        [place for place in planted if place in cited],
        [place for place in planted if place not in cited],
        [str(finding) for finding in findings if finding.place not in planted],
        len(findings),
    )


def _scorecard(results: list[ProjectResult]) -> PanelScorecard:
    """An undecided round finds nothing, and its gate is not as expected."""

    def share(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    found, findings = sum(len(r.found) for r in results), sum(r.findings for r in results)
    defects, as_expected = found + sum(len(r.missed) for r in results), sum(r.passed is r.should_pass for r in results)
    scores = [r.score for r in results if r.score is not None]
    rank = spearman(scores, [r.labelled_score for r in results if r.score is not None])
    false_passes = [r.name for r in results if r.passed and not r.should_pass]
    return PanelScorecard(
        recall=share(found, defects),
        precision=share(found, findings),
        pass_rate=share(sum(bool(r.passed) for r in results), len(results)),
        rates={"gates as expected": share(as_expected, len(results))},
        gates={"no defective project passes": not false_passes},
        results={r.name: ItemResult(score=r.score, passed=r.passed) for r in results},
        defects=defects,
        defects_found=found,
        findings=findings,
        gates_as_expected=as_expected,
        false_passes=false_passes,
        undecided=[r.name for r in results if r.passed is None],
        scores=score_statistics(scores) if scores else None,
        spearman=rank.value if rank else None,
        spearman_interval=(rank.low, rank.high) if rank else None,
    )
