"""Asks for triage notes. A proposed note must quote evidence that is really there, and is stored unconfirmed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from fairtrial.advise.adviser import Advice, Request
from fairtrial.advise.dossiers import dossiers
from fairtrial.advise.product_docs import Docs
from fairtrial.analysis.findings import Finding
from fairtrial.store.reader import StoredRun
from fairtrial.store.triage import Blame, Citation, Note, Severity
from fairtrial.text.fence import FENCE_RULE, fence
from fairtrial.text.values import clip

AT_ONCE = 20
_SHORTEST_QUOTE = 4
_TASK = f"""\
You are helping a person triage failed test cases. You only propose; you cannot change a verdict.
Group the failures by their likely cause, and give each group one class:
- product_defect: the product does not do what its docs say.
- docs_gap: the docs are silent, unclear or wrong about what the case expects.
- case_fault: the case expects what the docs do not promise, or is itself broken.
- environment: something outside both the product and the case went wrong.
The product's own docs are the standard, not how other products behave. Leave out a failure that you cannot class.
Cite, word for word, the evidence of at least one failure in each group, and the docs wherever they bear on it.
{FENCE_RULE}
Reply with one JSON object of this shape, in which `source` is the name of a failure or of a page:
groups: a list of {{cases: [names of failures], class, reason: one sentence, \
severity: critical, high, medium or low, citations: [{{source, quote}}]}}"""


class _Group(msgspec.Struct):
    cases: list[str]
    blame: Blame = msgspec.field(name="class")
    reason: str
    citations: list[Citation]
    severity: Severity | None = None


def triage_requests(run: StoredRun, findings: list[Finding], docs: Docs | None, adviser: str) -> Iterator[Request]:
    """Failures that look alike go into the same request, so that they can be grouped."""
    findings = sorted(findings, key=lambda finding: (finding.check or "", finding.title, finding.actual))
    evidence = dossiers(run, {(finding.cases[0], finding.arm) for finding in findings})
    with_arm = len(run.manifest.arms) > 1
    for start in range(0, len(findings), AT_ONCE):
        batch = {f"{f.cases[0]} on {f.arm}" if with_arm else f.cases[0]: f for f in findings[start : start + AT_ONCE]}
        batch = {_plain(name): finding for name, finding in batch.items()}
        shown = {name: f"verdict: {f.verdict}\n{evidence[f.cases[0], f.arm]}" for name, f in batch.items()}
        pages, whole = docs.about(" ".join(shown.values())) if docs else ({}, False)
        standard = (
            "These are all the docs." if whole else "You are not shown all the docs, so be slow to call one silent."
        )
        parts = [fence(f"page {name}", text) for name, text in pages.items()]
        parts += [fence(f"failure {name}", text) for name, text in shown.items()]
        yield Request("\n\n".join([_TASK, standard, *parts]), "groups", partial(_take, batch, pages | shown, adviser))


def _take(batch: dict[str, Finding], sources: dict[str, str], adviser: str, groups: Any, advice: Advice) -> None:
    if not groups:
        advice.refused.append("the adviser classed none of the failures")
    for entry in groups if isinstance(groups, list) else [groups]:
        try:
            advice.notes += _notes(msgspec.convert(entry, _Group), batch, sources, adviser)
        except ValueError as error:
            advice.refused.append(f"the note {clip(entry, 120)}: {error}")


def _notes(group: _Group, batch: dict[str, Finding], sources: dict[str, str], adviser: str) -> list[Note]:
    if unknown := [name for name in group.cases if name not in batch]:
        raise ValueError(f"`{clip(unknown[0])}` is none of the failures that were shown")
    cited = [Citation(_source(citation.source, sources), _plain(citation.quote)) for citation in group.citations]
    for citation in cited:
        if len(citation.quote) < _SHORTEST_QUOTE or citation.quote not in _plain(sources.get(citation.source, "")):
            raise ValueError(f"`{clip(citation.quote)}` is no quotation from `{clip(citation.source)}`")
    if not any(citation.source in group.cases for citation in cited):
        raise ValueError("it cites no evidence of its own cases")
    by_arm: dict[str, list[str]] = {}
    for name in dict.fromkeys(group.cases):
        by_arm.setdefault(batch[name].arm, []).extend(batch[name].cases)
    stated = {"blame": group.blame, "severity": group.severity, "reason": clip(group.reason, 500), "by": adviser}
    return [Note(cases=tuple(cases), arm=arm, citations=tuple(cited), **stated) for arm, cases in by_arm.items()]  # type: ignore[arg-type]


def _source(name: str, sources: dict[str, str]) -> str:
    return name if name in sources else name.removeprefix("page ").removeprefix("failure ")


def _plain(text: str) -> str:
    return " ".join(text.split())
