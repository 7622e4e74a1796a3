"""The rubric: versioned data, which code applies whatever the judges say."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from fairtrial.review.findings import Finding, Severity, merge, normalised, split_prefixes
from fairtrial.text.values import plural

RUBRIC = "rubric"
"""Stands where a judge's name would, on what code found or took off."""
_ONLY_CLEAN = " By default only a clean review passes; with `required_findings: 0`, two disclosed MINORs pass too."
_SHOW_ALL = "Raise `pack_limit`, `exclude` what is no part of the work, or use reviewers that open files."


class Requirements(Struct, frozen=True):
    """The part of the rubric that a project may set."""

    required_score: Annotated[float, Meta(gt=0, le=100)] = 95
    """The least score that passes."""
    required_findings: Annotated[int, Meta(ge=0)] = 3
    """A review with fewer valid findings is taken as shallow, unless it is a clean pass."""
    required_shots: Annotated[int, Meta(ge=0)] = 4
    """How many evidence cards must give a picture of their own."""


class Rubric(Requirements, frozen=True):
    version: int = 1
    step: float = 0.5
    blocker_cap: float = 60
    major_cap: float = 85
    few_findings_cap: float = 60
    few_shots_cap: float = 50
    minor_points: float = 2.5
    minor_points_at_most: float = 7.5
    thin_evidence_points: tuple[float, float] = (2.5, 7.5)
    disagreement_points: float = 5


class Deduction(Struct, frozen=True, order=True):
    points: float
    reason: str
    fix: str = ""
    by: str = ""


class Opinion(Struct, frozen=True):
    """What one judge said."""

    judge: str
    score: float
    findings: tuple[Finding, ...] = ()
    must_fix: tuple[str, ...] = ()
    deductions: tuple[Deduction, ...] = ()

    @property
    def clamped(self) -> float:
        return min(100.0, max(0.0, self.score))


class Condition(Struct, frozen=True):
    name: str
    holds: bool
    detail: str


class Ruling(Struct, frozen=True):
    passed: bool
    score: float
    judges_score: float
    """Their median, before the caps."""
    clean_pass: bool
    conditions: list[Condition]
    findings: list[Finding]
    """The valid ones."""
    other_findings: list[Finding]
    """Those that too few judges support."""
    must_fix: list[str]
    deductions: list[Deduction]
    to_fix: list[str]
    """Never empty when the gate fails."""


class Facts(Struct, frozen=True):
    """What a round holds besides the judges' opinions."""

    pictures: int
    attack: Sequence[Finding] = ()
    proven: Sequence[Finding] = ()
    """Found by code, so they need no judge."""
    unseen: Sequence[str] = ()
    """Parts of the work that a reviewer had no way to read."""


def rule(rubric: Rubric, opinions: Sequence[Opinion], facts: Facts) -> Ruling:
    merged = merge([*facts.attack, *facts.proven, *(f for opinion in opinions for f in opinion.findings)])
    valid, other = list[Finding](), list[Finding]()
    for finding in merged:
        is_valid = finding.supported and (finding.severe or len(finding.supported_by) == len(opinions))
        (valid if is_valid else other).append(finding)
    must_fix = must_fix_of(opinions, merged)
    clean = not facts.proven and all(_is_clean(opinion, rubric) for opinion in opinions)
    median = math.floor(statistics.median_low(o.clamped for o in opinions) / rubric.step) * rubric.step
    caps = list(_caps(rubric, valid, clean, facts.pictures))
    score = min([median, *(cap.score for cap in caps)])
    conditions = _conditions(rubric, score, valid, must_fix, clean, facts.pictures) + _coverage(facts.unseen)
    passed = all(condition.holds for condition in conditions)
    deductions = sorted((deduction for opinion in opinions for deduction in opinion.deductions), reverse=True)
    to_fix = [] if passed else _to_fix(rubric, opinions, merged, deductions, facts)
    deductions += [
        Deduction(median - cap.score, f"capped at {cap.score:g}: {cap.why}", cap.fix or "; ".join(to_fix), RUBRIC)
        for cap in caps
        if cap.score < median
    ]
    return Ruling(passed, score, median, clean, conditions, valid, other, must_fix, deductions, to_fix)


def _is_clean(opinion: Opinion, rubric: Rubric) -> bool:
    supports = any(finding.supported for finding in opinion.findings)
    return not supports and not opinion.must_fix and opinion.clamped >= rubric.required_score


def must_fix_of(opinions: Sequence[Opinion], findings: Sequence[Finding]) -> list[str]:
    """The union, less what is known to be MINOR. An item of no known severity stays: a judge said that it must."""
    severe, minor = set[str](), set[str]()
    for finding in findings:
        names = {normalised(finding.title), normalised(finding.title + finding.place)}
        (severe if finding.severe else minor).update(names)
    kept: dict[str, str] = {}
    for item in sorted(item for opinion in opinions for item in opinion.must_fix):
        stated, key = split_prefixes(item)[0], normalised(item)
        if key in severe or not (stated is Severity.MINOR or (stated is None and key in minor)):
            kept.setdefault(key, item)
    return [kept[key] for key in sorted(kept)]


class _Cap(Struct, frozen=True):
    score: float
    why: str
    fix: str = ""


def _caps(rubric: Rubric, valid: list[Finding], clean: bool, pictures: int) -> Iterator[_Cap]:
    by_severity = {severity: [f for f in valid if f.severity is severity] for severity in Severity}
    scores = {
        Severity.BLOCKER: rubric.blocker_cap,
        Severity.MAJOR: rubric.major_cap,
        Severity.MINOR: 100 - min(rubric.minor_points * len(by_severity[Severity.MINOR]), rubric.minor_points_at_most),
    }
    for severity, found in by_severity.items():
        if found:
            yield _Cap(scores[severity], plural(len(found), f"{severity} finding"), "; ".join(map(str, found)))
    if len(valid) < rubric.required_findings and not clean:
        yield _Cap(rubric.few_findings_cap, f"no clean pass, and fewer than {rubric.required_findings} findings")
    if pictures < rubric.required_shots:
        yield _Cap(rubric.few_shots_cap, f"fewer than {rubric.required_shots} pictures", _more(rubric, pictures))


def _more(rubric: Rubric, pictures: int) -> str:
    return f"Add or mend {plural(rubric.required_shots - pictures, 'evidence card')}, each with a picture of its own."


def _conditions(
    rubric: Rubric, score: float, valid: list[Finding], must_fix: list[str], clean: bool, pictures: int
) -> list[Condition]:
    severe = "; ".join(str(finding) for finding in valid if finding.severe)
    enough = clean or len(valid) >= rubric.required_findings
    found = f"There {'is' if len(valid) == 1 else 'are'} {plural(len(valid), 'valid finding')}"
    found = "It is a clean pass." if clean else f"{found}, of {rubric.required_findings} required, and no clean pass."
    only_minor = not (clean or severe or must_fix) and rubric.required_findings > 0
    hint = _ONLY_CLEAN * (only_minor and (not enough or score < rubric.required_score))
    scored = f"The score is {score:g}, of {rubric.required_score:g} required."
    shown = (
        f"The evidence has {plural(pictures, 'card')} with a picture of its own, of {rubric.required_shots} required."
    )
    return [
        Condition("no BLOCKER or MAJOR", not severe, f"Supported: {severe}." if severe else "None is supported."),
        Condition("nothing in must_fix", not must_fix, f"Must be fixed: {'; '.join(must_fix) or 'nothing'}."),
        Condition("enough pictures", pictures >= rubric.required_shots, shown),
        Condition("enough findings, or a clean pass", enough, found + hint * (not enough)),
        Condition("a high enough score", score >= rubric.required_score, scored + hint * enough),
    ]


def _coverage(unseen: Sequence[str]) -> list[Condition]:
    if not unseen:
        return []
    detail = f"A reviewer could not read {plural(len(unseen), 'file')}, such as {unseen[0]}: the prompt had no room."
    return [Condition("the whole work was shown", False, detail)]


def _to_fix(
    rubric: Rubric, opinions: Sequence[Opinion], merged: list[Finding], deductions: list[Deduction], facts: Facts
) -> list[str]:
    supported = [finding for finding in merged if finding.supported]
    named = {normalised(finding.title) for finding in supported}
    listed = {normalised(item): item for item in sorted(item for opinion in opinions for item in opinion.must_fix)}
    items = [f"{finding}: {finding.fix}" if finding.fix else str(finding) for finding in supported]
    items += [item for key, item in listed.items() if key not in named]
    items += [_more(rubric, facts.pictures)] if facts.pictures < rubric.required_shots else []
    items += [_SHOW_ALL] if facts.unseen else []
    told = {"", *(finding.fix for finding in supported), *(finding.title for finding in supported)}
    items += [text for deduction in deductions if (text := deduction.fix or deduction.reason) not in told]
    lowest = min(opinion.clamped for opinion in opinions)
    unexplained = f"A judge gave {lowest:g} and named no cause. Show more of the work's states in the evidence."
    return list(dict.fromkeys(items)) or [unexplained, *(f"Unconfirmed: {finding}" for finding in merged)]
