"""A round of review as one page, with its pictures; and a calibration."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from fairtrial.report import page as html
from fairtrial.report import review as words
from fairtrial.report.page import Html, Part, Tone
from fairtrial.review.findings import Finding
from fairtrial.review.records import Round, TakenCard
from fairtrial.review.rounds import Answer
from fairtrial.review.rubric import Ruling
from fairtrial.text.values import as_text

if TYPE_CHECKING:
    from fairtrial.review.calibration.measuring import PanelCalibration

_TEXT_SHOWN = 50_000


def round_page(answer: Answer) -> str:
    round, run, artefacts = answer.sealed.round, answer.sealed.run, answer.sealed.artefacts
    title = f"R{run.manifest.name[1:]}"
    facts = [html.badge("Sealed", "good"), html.badge(f"Profile: {round.profile}"), html.badge("llm_assisted", "info")]
    record = {"Run": run.manifest.id, "Seal": run.digest or "", "Snapshot": answer.sealed.stamp.tree}
    listed = [[file.name, f"{file.size:,}", html.mono(file.sha256)] for file in run.manifest.artefacts]
    return html.page(
        title,
        html.headline(
            answer.outcome,
            words.headline(answer),
            html.bullets(words.reasons(answer)),
            html.text(words.next_step(answer)),
            about=title,
            facts=facts,
        ),
        (html.note(notice) for notice in words.notices(answer)),
        _ruling(round, round.ruling) if round.ruling else None,
        html.section("Evidence", (_card(card, artefacts) for card in round.dossier.cards)),
        html.section("Metrics, computed again", _metrics(round)),
        html.section("Reviewers", html.table(words.reviewer_table(round)), _spread(round), _replies(round)),
        html.section(
            "Record",
            html.pairs({name: html.mono(value) for name, value in record.items()}),
            html.details(f"Rubric, version {round.rubric.version}", html.code(as_text(round.rubric))),
            html.details("Artefacts", html.table([["name", "bytes", "SHA-256"], *listed])),
        ),
    )


def _ruling(round: Round, ruling: Ruling) -> Iterator[Part]:
    yield html.figures(
        ("Score", f"{ruling.score:g}", f"{round.rubric.required_score:g} required"),
        ("Judges' median", f"{ruling.judges_score:g}", "before the caps"),
        ("Valid findings", str(len(ruling.findings)), f"{sum(f.severe for f in ruling.findings)} BLOCKER or MAJOR"),
        ("Cards that count", str(round.dossier.pictures), f"{round.rubric.required_shots} required"),
    )
    yield html.section("To fix", html.bullets(ruling.to_fix))
    others = html.details("Findings that too few judges support", map(_finding, ruling.other_findings))
    yield html.section("Findings", map(_finding, ruling.findings), others if ruling.other_findings else None)
    marks = {True: html.badge("holds", "good"), False: html.badge("fails", "bad")}
    yield html.section(
        "Gate",
        html.table(
            [["condition", "result", "detail"], *([c.name, marks[c.holds], c.detail] for c in ruling.conditions)]
        ),
        html.table(
            [
                ["points off", "by", "reason", "fix"],
                *([f"{d.points:g}", d.by, d.reason, d.fix] for d in ruling.deductions),
            ]
        ),
    )


def _finding(finding: Finding) -> Html:
    tone: Tone = "plain" if not finding.supported else "bad" if finding.severe else "warn"
    trouble = words.citation_trouble(finding)
    return html.card(
        [html.badge(finding.severity, tone), " ", finding.title],
        html.pairs({"Evidence": finding.evidence, "Fix": finding.fix}),
        html.text(words.support(finding), " ", html.badge(trouble, "warn") if trouble else None, muted=True),
        tone=tone,
    )


def _card(card: TakenCard, artefacts: Mapping[str, bytes]) -> Html:
    different = {artefacts[name]: name for name in reversed(card.pictures)}
    facts: dict[str, Part] = {
        name.replace("_", " ").capitalize(): html.bullets(value) or "none" if isinstance(value, list) else str(value)
        for name, value in card.facts.items()
    }
    text = artefacts[card.text].decode() if card.text else ""
    rest = f"\n[The rest is in {card.text}.]" * (len(text) > _TEXT_SHOWN)
    return html.card(
        str(card),
        html.note(f"It does not count: {card.problem}.") if card.problem else None,
        html.columns(*(html.picture(artefacts[name], name) for name in card.pictures if name in different.values())),
        html.pairs(facts),
        html.details("Text", html.code(text[:_TEXT_SHOWN] + rest)) if text else None,
        tone="warn" if card.problem else "plain",
    )


def _metrics(round: Round) -> Html:
    marks = {True: html.badge("agrees", "good"), False: html.badge("differs", "bad")}
    rows = [
        [
            metric.name,
            f"{metric.claimed:g}",
            "" if metric.computed is None else f"{metric.computed:g}",
            marks[metric.agrees],
        ]
        for metric in (round.dossier.rerun.metrics if round.dossier.rerun else ())
    ]
    return html.table([["metric", "claimed", "computed", "result"], *rows])


def _spread(round: Round) -> Html | None:
    scores = round.statistics
    if scores is None or scores.deviation is None:
        return None
    return html.text(
        f"{scores.n} scores: mean {scores.mean:.1f} (95% bootstrap interval {scores.low:.1f} to {scores.high:.1f}), "
        f"median {scores.median:g}, deviation {scores.deviation:.1f}, range {scores.range:g}. "
        "These never change the gate.",
        muted=True,
    )


def _replies(round: Round) -> Iterator[Html]:
    for said in round.testimonies:
        about = html.pairs({"Route": html.mono(said.route), "Prompt's SHA-256": html.mono(said.prompt_sha256)})
        yield html.details(f"The reply of {said.role}", about, html.code((said.reply or "")[:_TEXT_SHOWN]))


def calibration_page(calibration: "PanelCalibration") -> str:
    title = "Calibration of reviewers"
    return html.page(
        title,
        html.headline(calibration.outcome, words.calibration_headline(calibration), about=title),
        html.figures(*words.calibration_figures(calibration)),
        html.section("Projects", html.table(words.calibration_table(calibration))),
        html.section(
            "Missed defects",
            html.table([["project", "at"], *([r.name, ", ".join(r.missed)] for r in calibration.projects if r.missed)]),
        ),
    )
