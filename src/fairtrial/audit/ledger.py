"""Keeps count of what the grader made of each control, and groups what went wrong by its cause."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from fairtrial.audit.attacks import PICK_OUT, Attack, Certainty, Flaw
from fairtrial.audit.bench import Graded
from fairtrial.audit.findings import PROOFS_KEPT, Audit, Finding, Gap, Proof, Severity, Wrong
from fairtrial.audit.questions import Question, label_of
from fairtrial.audit.work import Work
from fairtrial.text.values import as_text, plural

_TROUBLES: dict[str, tuple[Severity, str, str]] = {
    "reference_fails": (
        "broken",
        "The right answer does not pass, in {cases}.",
        "Mend the check or the gold, so that they ask for the same thing.",
    ),
    "unstable_grader": (
        "broken",
        "The same work got different verdicts, in {cases}.",
        "Take chance, the clock and anything remembered between calls out of the grader.",
    ),
    "too_strict": (
        "review",
        "A right answer fails on a matter of form ({kind}), in {cases}.",
        f"Unless the input asks for that very form: {PICK_OUT}",
    ),
    "too_many_answers": (
        "review",
        "There are more valid answers than the grader allows, in {cases}.",
        "Let the checks accept each valid answer, or change the case so that fewer are valid.",
    ),
    "grader_crashes": (
        "review",
        "The grader crashes on a wrong answer, in {cases}. Such a trial is undecided, where it should fail.",
        "Return False for an answer that cannot be read.",
    ),
}


class _Cases(Struct):
    ids: dict[str, None] = field(default_factory=dict)
    proofs: list[Proof] = field(default_factory=list)


class _Attempts(Struct):
    """One attack, on the cases that are graded in one way."""

    tried: set[str] = field(default_factory=set)
    accepted: _Cases = field(default_factory=_Cases)
    passes: int = 0


def shown(work: Work, reference: Work | None = None) -> Any:
    """What sets this work apart from the reference."""
    base = reference or Work()
    if files := {name: data for name, data in work.files.items() if base.files.get(name, 0) != data}:
        return "\n".join(
            f"{name}: {'(deleted)' if data is None else _new_lines(work.at(f'file:{name}'), base.at(f'file:{name}'))}"
            for name, data in files.items()
        )
    calls = work.evidence.tool_calls
    if calls and (reference is None or calls != base.evidence.tool_calls):
        return [{"name": call.name, "args": call.args} for call in calls]
    output, before = (one.at("body" if work.at("body") != base.at("body") else "output") for one in (work, base))
    return _new_lines(output, as_text(before)) if isinstance(output, str) and reference else output


def _new_lines(text: str, before: str) -> str:
    old, lines = set(before.splitlines()), text.splitlines()
    return "\n".join(line for line in lines if line not in old) or text if len(lines) > 3 else text


def gold_of(question: Question) -> Any:
    named = [expected for _, expected in question.pins]
    return named[0] if len(named) == 1 else named or question.stated_output()


class Ledger:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.failing: set[str] = set()
        """The checks that have been seen to fail."""
        self._passing: dict[str, dict[str, None]] = defaultdict(dict)
        self._attempts: dict[tuple[Flaw, str, Certainty, str], _Attempts] = defaultdict(_Attempts)
        self._troubles: dict[tuple[str, str], _Cases] = defaultdict(_Cases)
        self._gaps: dict[str, dict[str, None]] = defaultdict(dict)

    def observe(self, question: Question, graded: Graded) -> None:
        for rule, result in graded.checks:
            if result.passed is False:
                self.failing.add(label_of(rule))
            else:
                self._passing[label_of(rule)][question.id] = None

    def wrong(self, question: Question, shape: str, attack: Attack, graded: Graded, reference: Work | None) -> None:
        attempts = self._attempts[attack.flaw, attack.name, attack.certainty, shape]
        attempts.tried.add(question.id)
        self.audit.controls.wrong.tried += 1
        if graded.passed:
            attempts.passes += 1
            if not attempts.accepted.ids:
                attempts.accepted.proofs = [Proof(question.id, "", shown(graded.work, reference), gold_of(question))]
            attempts.accepted.ids[question.id] = None
        elif graded.crashed:
            self.trouble("grader_crashes", question, graded.reason, graded.work)

    def right(self, graded: Graded) -> None:
        self.audit.controls.right.tried += 1
        self.audit.controls.right.refused += not graded.passed

    def trouble(self, code: str, question: Question, what: str, work: Work, kind: str = "") -> None:
        cases = self._troubles[code, kind]
        if question.id not in cases.ids and len(cases.proofs) < PROOFS_KEPT:
            cases.proofs.append(Proof(question.id, what, shown(work), gold_of(question)))
        cases.ids[question.id] = None

    def gap(self, reason: str, case: str) -> None:
        self._gaps[reason][case] = None

    def cheats(self) -> set[str]:
        """The attacks that are surely wrong, and have passed."""
        return {key[1] for key, seen in self._attempts.items() if key[2] is Certainty.SURE and seen.accepted.ids}

    def close(self, order: dict[str, int]) -> None:
        """Adds the findings to the audit. `order` gives each case's place in the suite."""
        findings = [*self._lenient(), *self._never_failed()]
        for (code, kind), cases in self._troubles.items():
            severity, says, fix = _TROUBLES[code]
            message = says.format(cases=plural(len(cases.ids), "case"), kind=kind)
            findings.append(Finding(code, severity, list(cases.ids), message, fix, cases.proofs))
        gaps = [Gap(reason, sorted(cases, key=order.__getitem__)) for reason, cases in self._gaps.items()]
        for finding in findings:
            finding.cases.sort(key=order.__getitem__)
        self.audit.findings += findings
        self.audit.not_audited += gaps

    def _lenient(self) -> Iterator[Finding]:
        tried: dict[str, set[str]] = defaultdict(set)
        accepted: dict[str, set[str]] = defaultdict(set)
        causes: dict[tuple[Flaw, Severity], dict[str, _Cases]] = defaultdict(lambda: defaultdict(_Cases))
        for (flaw, name, certainty, _), attempts in self._attempts.items():
            tried[name] |= attempts.tried
            accepted[name].update(ids := attempts.accepted.ids)
            if ids:
                mostly = certainty is Certainty.LIKELY and len(ids) * 2 > len(attempts.tried)
                severity: Severity = "broken" if mostly or certainty is Certainty.SURE else "review"
                self._count(severity, attempts.passes)
                cases = causes[flaw, severity][name]
                cases.ids |= ids
                cases.proofs += attempts.accepted.proofs
        self.audit.attacks |= {name: Wrong(len(cases), len(accepted[name])) for name, cases in tried.items()}
        for (flaw, severity), by_attack in causes.items():
            if severity == "broken" or (flaw, "broken") not in causes:
                yield _leniency(flaw, severity, by_attack, tried)

    def _count(self, severity: Severity, passes: int) -> None:
        controls = self.audit.controls
        if severity == "broken":
            controls.wrong.accepted += passes
        else:
            controls.wrong.tried -= passes
            controls.doubtful += passes

    def _never_failed(self) -> Iterator[Finding]:
        idle = {label: cases for label, cases in self._passing.items() if label not in self.failing}
        if idle:
            yield Finding(
                "never_failed",
                "review",
                list({case: None for cases in idle.values() for case in cases}),
                f"{plural(len(idle), 'check')} never failed, whatever the answer: {', '.join(list(idle)[:20])}.",
                "List under `wrong` an answer that each should refuse. A check that cannot fail proves nothing.",
            )


def _leniency(flaw: Flaw, severity: Severity, by_attack: dict[str, _Cases], tried: dict[str, set[str]]) -> Finding:
    ranked = sorted(by_attack.items(), key=lambda item: -len(item[1].ids))
    counts = "; ".join(f"{name} ({len(cases.ids):,} of {len(tried[name]):,})" for name, cases in ranked)
    proofs = [Proof(p.case, name, p.output, p.expected) for name, cases in ranked for p in cases.proofs[:1]]
    output, gold = proofs[0].output, proofs[0].expected
    example = f", such as `{as_text(output)}` for `{as_text(gold)}`" if _is_short(output) and _is_short(gold) else ""
    says = flaw.says if severity == "broken" else flaw.says.replace("A wrong", "A changed")
    doubt = " It may be right, so read it." if severity == "review" else ""
    message = f"{says}{example}: {counts}.{doubt}"
    ids = list({case: None for _, cases in ranked for case in cases.ids})
    return Finding("too_lenient", severity, ids, message, flaw.fix, proofs)


def _is_short(output: Any) -> bool:
    text = as_text(output)
    return 0 < len(text) <= 60 and "\n" not in text
