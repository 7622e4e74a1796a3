"""An audit as one HTML page."""

from fairtrial.audit.findings import Audit, Finding, Proof
from fairtrial.report import audit as words
from fairtrial.report import page
from fairtrial.report.page import Html
from fairtrial.text.values import as_text, plural, some

_LONGEST = 3000
_PROOFS_SHOWN = 12


def _block(value: object) -> Html | None:
    text = as_text(value)
    return None if value is None else page.code(text[:_LONGEST] + "…" * (len(text) > _LONGEST) or "(blank)")


def _proof(proof: Proof) -> list[Html]:
    shown = {"shown": _block(proof.output), "expected": _block(proof.expected)}
    return [page.text(page.mono(proof.case), f" {proof.what}"), page.pairs(shown)]


def _card(finding: Finding) -> Html:
    tone: page.Tone = "bad" if finding.severity == "broken" else "warn"
    proofs = [_proof(proof) for proof in finding.proofs[:_PROOFS_SHOWN]]
    groups = page.bullets(some(group, 6) for group in finding.groups[:200])
    return page.card(
        [
            page.badge(finding.severity, tone),
            " ",
            finding.code,
            finding.model_labelled * [" ", page.badge("model-labelled")],
        ],
        page.text(finding.message),
        proofs[:1],
        page.details("More examples", proofs[1:]) if proofs[1:] else None,
        page.details(plural(len(finding.cases), "case"), groups or some(finding.cases, 500)) if finding.cases else None,
        page.note(f"Fix: {finding.fix}", tone="info"),
        tone=tone,
    )


def audit_html(audit: Audit) -> str:
    title, sentence = f"Audit of {audit.name}", words.headline(audit)
    attacks = sorted(audit.attacks.items(), key=lambda item: -item[1].accepted / item[1].tried)
    bars = [page.Bar(name, n.accepted / n.tried, f"{n.accepted:,} of {n.tried:,} cases", "bad") for name, n in attacks]
    by_severity = {
        name: [_card(finding) for finding in audit.findings if finding.severity == name]
        for name in ("broken", "review")
    }
    return page.page(
        title,
        page.headline(
            audit.outcome, sentence[0].upper() + sentence[1:], map(page.text, words.facts(audit)), about=title
        ),
        page.section("Broken", by_severity["broken"]),
        page.section("Not audited", (page.note(words.gap_sentence(gap)) for gap in audit.not_audited)),
        page.section("To review", by_severity["review"]),
        page.section("Wrong answers that passed", page.bars(bars) if bars else None),
        page.section("Rubric coverage", page.table(words.coverage_table(audit))),
        page.section("Labels", page.table(words.label_table(audit)), page.table(words.score_table(audit))),
    )
