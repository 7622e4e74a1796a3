"""A round of review, its status and a calibration: in words, for the terminal, and as JSON."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from fairtrial.records.verdicts import Outcome
from fairtrial.report.terminal import banner, line, sections, table
from fairtrial.report.wording import dollars, duration, percent
from fairtrial.review.findings import Finding
from fairtrial.review.records import Round, Testimony
from fairtrial.review.rounds import Answer, Status
from fairtrial.review.rubric import RUBRIC
from fairtrial.text.values import clip, plural, some

if TYPE_CHECKING:
    from fairtrial.review.calibration.measuring import PanelCalibration

_NEXT_ACTIONS = {Outcome.GREEN: "stop", Outcome.RED: "fix_and_review", Outcome.UNDECIDED: "retry"}
_NEXT_STEPS = {
    Outcome.GREEN: "Nothing more is needed.",
    Outcome.RED: "Fix the work, then review it again.",
    Outcome.UNDECIDED: "Review it again. The replies that could be read will stand.",
}


def next_step(answer: Answer) -> str:
    if answer.overtaken:
        return "Let the work rest, or `exclude` what is no part of it, and review it again."
    return _NEXT_STEPS[answer.outcome]


def reasons(answer: Answer) -> list[str]:
    if answer.overtaken:
        return [f"What passed is the work as it was before {some(answer.changed)} changed."]
    return answer.sealed.round.reasons


def headline(answer: Answer) -> str:
    round = answer.sealed.round
    if answer.overtaken:
        return f"Round {round.number} is undecided: the work changed while it was reviewed."
    if round.ruling is None:
        return f"Round {round.number} is undecided: a reviewer gave no usable reply."
    score = f"score {round.ruling.score:g}, of {round.rubric.required_score:g} required"
    return f"Round {round.number} {'passed' if round.passed else 'did not pass'}: {score}."


def notices(answer: Answer) -> list[str]:
    round = answer.sealed.round
    said = ["The work and the settings are unchanged, so this is the round already decided."] * answer.reused
    if answer.changed and not answer.overtaken:
        said.append(f"This round is of the work as it was before {some(answer.changed)} changed. Review it again.")
    if round.disagreement:
        said.append(f"The judges disagree: {'; '.join(round.disagreement)}.")
    if round.left_out:
        said.append(f"Not reviewed: {some([f'{name} ({why})' for name, why in sorted(round.left_out.items())])}.")
    return said + round.notices


def support(finding: Finding) -> str:
    if finding.supported_by == (RUBRIC,):
        return "found by code"
    return f"supported by {', '.join(finding.supported_by) or 'no judge'}"


def citation_trouble(finding: Finding) -> str | None:
    if finding.points_nowhere:
        return f"points nowhere: {', '.join(finding.points_nowhere)}"
    return None if finding.citations else "cites no line"


def reviewer_table(round: Round) -> list[list[str]]:
    def row(said: Testimony) -> list[str]:
        findings = said.opinion.findings if said.opinion else said.findings
        count = f"{sum(f.supported for f in findings)} supported" if said.opinion else f"{len(findings)} reported"
        return [
            said.role + " (kept)" * said.replayed,
            clip(said.model or said.route, 48),
            f"{said.opinion.score:g}" if said.opinion else "",
            "no usable reply" if said.problem else count,
            duration(said.seconds),
            dollars(said.cost),
        ]

    return [["reviewer", "route", "score", "findings", "time", "cost"], *map(row, round.testimonies)]


def _finding_lines(title: str, findings: list[Finding]) -> Iterator[str]:
    if findings:
        yield line(title, bold=True)
    for finding in findings:
        yield line(f"  {clip(str(finding), 200)}", fg="red" if finding.severe and finding.supported else None)
        yield line(f"      {'; '.join(filter(None, (support(finding), citation_trouble(finding))))}", dim=True)
        if finding.evidence:
            yield line(f"      {clip(finding.evidence, 300)}")


def _listed(title: str, items: list[str]) -> list[str]:
    return [line(title, bold=True), *(line(f"  - {clip(item, 400)}") for item in items)] if items else []


def round_text(answer: Answer) -> str:
    round, run = answer.sealed.round, answer.sealed.run
    ruling = round.ruling
    cards = [
        [
            str(card.number),
            card.kind,
            clip(card.source, 48),
            clip(card.problem or plural(len(card.pictures), "picture")),
        ]
        for card in round.dossier.cards
    ]
    takers = defaultdict[tuple[float, str], list[str]](list)
    for deduction in ruling.deductions if ruling else ():
        takers[deduction.points, deduction.reason].append(deduction.by)
    taken = [f"{points:g} ({', '.join(sorted(by))}): {reason}" for (points, reason), by in takers.items()]
    return sections(
        [banner(answer.outcome, headline(answer)), *(line(f"  {clip(reason, 400)}") for reason in reasons(answer))],
        _finding_lines("Findings", ruling.findings if ruling else []),
        _finding_lines("Findings that too few judges support", ruling.other_findings if ruling else []),
        _listed("Points taken off", taken),
        _listed("To fix", ruling.to_fix if ruling else []),
        table([["card", "kind", "source", ""], *cards]) if cards else (),
        table(reviewer_table(round)),
        (line(notice, fg="yellow") for notice in notices(answer)),
        [
            line(f"Next: {_NEXT_ACTIONS[answer.outcome]}. {next_step(answer)}"),
            line(f"Run {os.path.relpath(run.folder)}", dim=True),
            line(f"Seal {run.digest}", dim=True),
        ],
    )


def round_json(answer: Answer) -> dict[str, Any]:
    round, run = answer.sealed.round, answer.sealed.run
    lists = ("findings", "must_fix", "deductions", "to_fix", "other_findings", "conditions")
    ruled = {name: getattr(round.ruling, name, []) for name in lists}
    attacker, *judges = ({k: v for k, v in asdict(said).items() if k != "reply"} for said in round.testimonies)
    return {
        "passed": answer.outcome is Outcome.GREEN,
        "score": round.ruling and round.ruling.score,
        "next_action": _NEXT_ACTIONS[answer.outcome],
        "reasons": reasons(answer),
        **ruled,
        "clean_pass": bool(round.ruling and round.ruling.clean_pass),
        "outcome": answer.outcome,
        "round": round.number,
        "reused": answer.reused,
        "changed_meanwhile": answer.changed,
        "notices": notices(answer),
        "disagreement": round.disagreement,
        "statistics": round.statistics,
        "pictures": round.dossier.pictures,
        "evidence": round.dossier.cards,
        "rerun": round.dossier.rerun,
        "artefacts": run.manifest.artefacts,
        "attacker": attacker,
        "judges": judges,
        "profile": round.profile,
        "rubric": round.rubric,
        "tree": answer.sealed.stamp.tree,
        "run": str(run.folder),
        "seal": run.digest,
    }


def status_sentence(status: Status) -> str:
    if status.sealed is None:
        return "This work has not been reviewed."
    round = status.sealed.round
    result = {Outcome.GREEN: "passed", Outcome.RED: "did not pass"}.get(round.outcome, "was undecided")
    if status.unchanged:
        return f"The work is as it was in round {round.number}, which {result}."
    changed = ["the settings"] * status.settings_changed + status.changed
    return f"Changed since round {round.number}, which {result}: {some(changed)}."


def status_json(status: Status) -> dict[str, Any]:
    sealed = status.sealed
    return {
        "passed": status.passed,
        "outcome": status.outcome,
        "unchanged": status.unchanged,
        "changed": status.changed,
        "settings_changed": status.settings_changed,
        "reasons": [] if status.passed else [status_sentence(status)],
        "round": sealed and sealed.round.number,
        "run": sealed and str(sealed.run.folder),
    }


def calibration_headline(calibration: "PanelCalibration") -> str:
    panel = calibration.panel
    said = f"The reviewers found {panel.defects_found} of {plural(panel.defects, 'planted defect')}"
    said += f", and passed {plural(len(panel.false_passes), 'defective project')}" * bool(panel.false_passes)
    return said + f"; {plural(len(panel.undecided), 'round')} undecided" * bool(panel.undecided) + "."


def calibration_figures(calibration: "PanelCalibration") -> list[tuple[str, str, str]]:
    panel, scores = calibration.panel, calibration.panel.scores
    low, high = panel.spearman_interval or (0, 0)
    ranked = ("unknown", "the scores do not vary")
    if panel.spearman is not None:
        ranked = f"{panel.spearman:.2f}", f"{low:.2f} to {high:.2f}, against the labels' scores; the aim is 0.7"
    spread = scores and f"median {scores.median:g}, from {scores.min:g} to {scores.max:g}, n = {scores.n}"
    return [
        ("Recall", percent(panel.recall), f"{panel.defects_found} of {plural(panel.defects, 'defect')}"),
        ("Precision", percent(panel.precision), f"{panel.defects_found} of {plural(panel.findings, 'valid finding')}"),
        ("Gates as expected", str(panel.gates_as_expected), f"of {plural(len(calibration.projects), 'project')}"),
        ("Mean score", f"{scores.mean:.1f}" if scores else "unknown", spread or ""),
        ("Spearman", *ranked),
    ]


def calibration_table(calibration: "PanelCalibration") -> list[list[str]]:
    words = {True: "passed", False: "failed", None: "undecided"}
    rows = [
        [
            result.name,
            words[result.passed] + ", not as expected" * (result.passed is not result.should_pass),
            "" if result.score is None else f"{result.score:g}",
            f"{len(result.found)} of {len(result.found) + len(result.missed)}",
            str(len(result.unlabelled)),
        ]
        for result in calibration.projects
    ]
    return [["project", "gate", "score", "defects found", "other findings"], *rows]


def calibration_text(calibration: "PanelCalibration") -> str:
    return sections(
        [banner(calibration.outcome, calibration_headline(calibration))],
        table([["measure", "", ""], *map(list, calibration_figures(calibration))]),
        table(calibration_table(calibration)),
    )
