"""Reads what reviewers reply. Whatever leaves a finding or the score in doubt raises UnreadableReply."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from fairtrial.review.findings import Finding, Lines, Severity, cited, normalised
from fairtrial.review.rubric import Deduction, Opinion
from fairtrial.text.replies import UnreadableReply, read_object
from fairtrial.text.values import as_text

MAX_FINDINGS = 1000
_Number = Annotated[float, Meta(ge=-1e15, le=1e15)]


class _Finding(Struct, kw_only=True):
    severity: str
    title: str
    evidence: Any = ""
    fix: Any = ""


class _Judged(_Finding, kw_only=True):
    supported: bool


class _MustFix(Struct):
    title: str = ""
    fix: str = ""
    severity: str | None = None


class _Deduction(Struct):
    points: _Number
    reason: Any = ""
    fix: Any = ""


class _Attack(Struct):
    findings: list[_Finding]


class _Verdict(Struct):
    score: _Number
    findings: list[_Judged]
    must_fix: list[str | _MustFix] | None = None
    deductions: list[_Deduction] | None = None


def read_attack(reply: Any, lines: Lines) -> tuple[Finding, ...]:
    attack: _Attack = _fitted(read_object(reply, ["findings"]), _Attack)
    return tuple(_finding(found, lines) for found in attack.findings)


def read_opinion(reply: Any, judge: str, lines: Lines, shown: Iterable[str] = ()) -> Opinion:
    verdict: _Verdict = _fitted(read_object(reply, ["score", "findings"], shown=shown), _Verdict)
    return Opinion(
        judge,
        verdict.score,
        tuple(_finding(found, lines, judge if found.supported else None) for found in verdict.findings),
        tuple(filter(None, map(_must_fix, verdict.must_fix or ()))),
        tuple(Deduction(abs(d.points), as_text(d.reason), as_text(d.fix), judge) for d in verdict.deductions or ()),
    )


def _fitted(found: dict[str, Any], kind: Any) -> Any:
    # A must-fix list under a near name would otherwise be taken for an empty one.
    listed = [value for key, value in found.items() if normalised(key) == "mustfix" and value]
    try:
        reply = msgspec.convert(found | {"must_fix": listed[0] if listed else None}, kind)
    except msgspec.ValidationError as error:
        raise UnreadableReply(f"is not of the form that was asked for: {error}") from None
    if len(reply.findings) > MAX_FINDINGS:
        raise UnreadableReply(f"is over the limit of {MAX_FINDINGS:,} findings")
    return reply


def _severity(word: str) -> Severity:
    if word.strip().upper() not in Severity.__members__:
        raise UnreadableReply(f"has the unknown severity `{word}`")
    return Severity(word.strip().upper())


def _finding(found: _Finding, lines: Lines, supporter: str | None = None) -> Finding:
    if not found.title.strip():
        raise UnreadableReply("has a finding without a title")
    support = (supporter,) if supporter else ()
    texts = found.title.strip(), as_text(found.evidence), as_text(found.fix)
    return cited(Finding(_severity(found.severity), *texts, bool(support), support), lines)


def _must_fix(item: str | _MustFix) -> str:
    if isinstance(item, str):
        return item.strip()
    if not (text := item.title.strip() or item.fix.strip()):
        raise UnreadableReply("has a must-fix item without a title")
    return f"[{_severity(item.severity)}] {text}" if item.severity else text
