"""Reads every case once, and grades nothing."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fairtrial.audit.findings import PROOFS_KEPT, Audit, Baseline, Finding, Proof, Severity
from fairtrial.audit.giveaways import Giveaways
from fairtrial.audit.golden import GoldenSet, probe_of
from fairtrial.audit.questions import Question, questions_of
from fairtrial.audit.sampling import Kinds, kinds_of
from fairtrial.audit.similar import Similar
from fairtrial.audit.slots import as_number
from fairtrial.checks.rule import Rule
from fairtrial.errors import Unusable
from fairtrial.records.trials import Case
from fairtrial.stats.proportions import wilson
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.recorded import Recorded
from fairtrial.text.templates import names_in
from fairtrial.text.values import as_text, is_blank, plural

ENOUGH_CASES = 20
_OUTLIER = 10
_RESTRAINT = re.compile(r"(?i)no|none|false|0|\[\]|unknown|refus\w*|negative|not? .*")
_WENT_WELL = {"exit_code": re.compile("0"), "status": re.compile(r"2\d\d|success")}
_ABOUT_THE_RUN = ("seconds", "tokens", "cost")
_FLAGS: dict[str, tuple[str, Severity, str, str]] = {
    "rejected": ("malformed", "broken", "{} cannot be run or judged.", "Mend each. `fairtrial check` lists them."),
    "blank": ("malformed", "review", "The input is blank in {}.", "Fill it in, unless that is the test."),
    "choices": ("malformed", "review", "A choice is repeated in {}.", "Make the choices differ."),
    "ran": ("status_only", "review", "The checks ask only whether the target ran, in {}.", "Check what it produced."),
}


def _only_that_it_ran(rule: Rule, expected: Any) -> bool:
    field = rule.of.field
    if not rule.check.selects or rule.operator == "python":
        return False
    if field in _WENT_WELL:
        return bool(_WENT_WELL[field].fullmatch(as_text(expected))) or rule.negated or rule.operator == "at_most"
    return field in _ABOUT_THE_RUN or (field == "stderr" and (rule.negated or expected == ""))


class Scan:
    def __init__(self, cases: CaseSet) -> None:
        suite = cases.suite
        self.cases, self.maker = cases, cases.inspector.makers[0]
        self.golden = GoldenSet()
        self.kinds: list[Kinds] = []
        self.ids: list[str] = []
        self._answers: list[str] = []
        self._lengths: list[int] = []
        self._same: dict[int, list[int]] = defaultdict(list)
        self._flagged: dict[str, list[Proof]] = defaultdict(list)
        self._similar, self._giveaways = Similar(), Giveaways()
        self._forbids = self._guessed = False
        self._set_up_by = sorted(names_in(suite.spec.setup))
        target = self.maker.arm.target
        self._is_recorded = isinstance(target, Recorded)
        self._named = names_in([self.maker.input, suite.spec.turns]) or {"input"}
        self._named |= names_in([self.maker.env, self.maker.files, None if self._is_recorded else target])
        self._hidden = names_in([suite.spec.checks, suite.spec.reference, suite.spec.wrong, target]) | {"id"}
        for case in cases:
            self._add(case)

    def _add(self, case: Case) -> None:
        index = len(self.ids)
        try:
            questions = questions_of(case, self.maker)
        except Unusable:
            questions = []
        self.ids.append(case.id)
        self.kinds.append(kinds_of(case, questions))
        shown = {name: value for name, value in case.vars.items() if name in self._named or "vars" in self._named}
        text, identity = self._task(case, questions, shown)
        self._lengths.append(len(text))
        self._answers.append(" | ".join(self._read(question, shown) for question in questions))
        if text or case.own:
            self._same[identity].append(index)
            # The two sides of a threshold are meant to be nearly the same.
            if len(self._same[identity]) == 1 and probe_of(case) != "threshold_edge":
                self._similar.add(index, text)
        gating = [check for question in questions for check in question.gating]
        self._forbids = self._forbids or any(rule.is_negative for rule, _ in gating)
        if gating and all(_only_that_it_ran(*check) for check in gating):
            self._flagged["ran"].append(Proof(case.id, "its checks", [rule.label for rule, _ in gating]))

    def _task(self, case: Case, questions: list[Question], shown: dict[str, Any]) -> tuple[str, int]:
        """What sets the case apart, without the wording that all cases share; and a number for all that it is given."""
        asked = [question.call.input for question in questions if not is_blank(question.call.input)]
        if not asked and not shown and not (questions and questions[0].call.files):
            if questions and questions[0].call.input is not None:
                self._flagged["blank"].append(Proof(case.id, "the input is blank"))
            # Nothing says what the question is, as in a suite of recorded outputs.
            self._guessed = True
            rest = [as_text(value) for name, value in case.vars.items() if name not in self._hidden]
            return "\n".join(rest), hash((*rest, case.own))
        if shown and all(map(is_blank, shown.values())):
            self._flagged["blank"].append(Proof(case.id, f"`{next(iter(shown))}` is blank"))
        for name in shown.keys() & ("choices", "options"):
            if isinstance(listed := shown[name], list) and len(set(map(as_text, listed))) < len(listed):
                self._flagged["choices"].append(Proof(case.id, f"`{name}` lists one twice", listed))
        by_template = shown and not (case.own or case.rows)
        text = "\n".join(map(as_text, shown.values() if by_template or not asked else asked))
        # The engine's own key says when two trials are the same. A recorded output is no part of the task.
        key = case.keys[0].partition(".")[0] if self._is_recorded else case.keys[0]
        return text, hash((key, *(as_text(case.vars.get(name)) for name in self._set_up_by)))

    def _read(self, question: Question, shown: dict[str, Any]) -> str:
        """The case's answer, as one text."""
        pins = question.pins
        values = [expected for rule, expected in pins if rule.operator != "matches"]
        values += [
            v for rule, _ in pins if rule.operator == "matches" for v in question.own_values(rule.check).values()
        ]
        if not values and question.reference and (stated := question.stated_output()) is not None:
            values = [stated]
        golds = [text for value in values if (text := as_text(value).strip())]
        if golds:
            self._giveaways.add(question, golds, shown)
        self.golden.add(question)
        return ", ".join(golds)

    def report(self, audit: Audit) -> None:
        counts = Counter(filter(None, self._answers))
        if counts:
            audit.baseline = Baseline(*counts.most_common(1)[0], len(self.ids))
        audit.findings += [
            *self._malformed(),
            *self._repeats(),
            *self._giveaways.findings(list(counts), len(self.ids)),
            *self._imbalance(counts),
            *self._outliers("input", self._lengths),
            *self._outliers("answer", list(map(len, self._answers))),
            *self._of_the_whole(counts),
        ]

    def _malformed(self) -> Iterator[Finding]:
        rejected = [Proof(case.id, f"{case.place}: {case.reason}") for case in self.cases.rejected]
        for cause, (code, severity, says, fix) in _FLAGS.items():
            proofs = rejected if cause == "rejected" else self._flagged[cause]
            if proofs:
                ids = [proof.case for proof in proofs]
                yield Finding(code, severity, ids, says.format(plural(len(ids), "case")), fix, proofs[:PROOFS_KEPT])

    def _repeats(self) -> Iterator[Finding]:
        same = [group for group in self._same.values() if len(group) > 1]
        agreeing: list[list[int]] = []
        conflicting: list[list[int]] = []
        differing: list[list[int]] = []
        for group in same:
            by_answer = defaultdict(list)
            for index in group:
                answer = self._answers[index].casefold()
                # With no gold to compare, only the same checks make a repeat.
                by_answer[as_number(answer) or answer or self.cases[index].own].append(index)
            agreeing += [part for part in by_answer.values() if len(part) > 1]
            if len(by_answer) > 1 and all(self._answers[index] for index in group):
                (conflicting if not self._guessed and self._exclusive(group) else differing).append(group)
        settle = "Decide which is right, or add to each input what tells them apart."
        yield from self._groups(
            "conflicting_gold", "broken", conflicting, "the same input, and answers that rule each other out", settle
        )
        yield from self._groups("conflicting_gold", "review", differing, "the same input, and different gold", settle)
        counted = "Keep one of each: a repeat counts twice, and makes the interval look narrower than it is."
        yield from self._groups("duplicate", "review", agreeing, "the same input and the same gold", counted)
        vary = "Vary what they test. Or tag each group, as in `tags: {family: sums}`, and add `cluster: family`."
        alike = [group for group in self._similar.groups() if not self._is_one_cluster(group)]
        yield from self._groups(
            "near_duplicate", "review", alike, "inputs that differ only in names, numbers or a few words", vary
        )

    def _is_one_cluster(self, group: list[int]) -> bool:
        """Then the intervals already allow for their likeness."""
        if not (tag := self.cases.suite.spec.cluster):
            return False
        values = {(self.cases[index].tags or {}).get(tag) for index in group}
        return len(values) == 1 and None not in values

    def _exclusive(self, group: list[int]) -> bool:
        """Whether one check asks for different things of the same input, where no answer could give both."""
        wanted = defaultdict(set)
        for case in (self.cases[index] for index in group[:50]):
            for turn, question in enumerate(questions_of(case, self.maker)):
                for rule, expected in question.pins:
                    if rule.operator in ("equals", "number") or not case.own:
                        text = as_text(expected).strip().casefold()
                        wanted[turn, rule.label, repr(rule.path), repr(rule.extract)].add(text)
        return any(len(values) > 1 for values in wanted.values())

    def _groups(self, code: str, severity: Severity, groups: list[list[int]], has: str, fix: str) -> Iterator[Finding]:
        if not groups:
            return
        named = [[self.ids[index] for index in group] for group in groups]
        count = plural(len(groups), "pair" if all(len(group) == 2 for group in groups) else "group")
        proofs = [self._shown(index) for group in groups[:2] for index in group[:2]]
        ids = [case for group in named for case in group]
        yield Finding(code, severity, ids, f"{count} of cases with {has}.", fix, proofs, named)

    def _shown(self, index: int) -> Proof:
        case = self.cases[index]
        asked = self.maker.make(case).call.input
        return Proof(case.id, "asks", case.vars if asked is None else asked, self._answers[index] or None)

    def _imbalance(self, counts: Counter[str]) -> Iterator[Finding]:
        for answer, count in counts.most_common(1):
            share, even = count / len(self.ids), 1 / max(2, len(counts))
            if count >= 4 and share >= even + 0.2 - 1e-9:
                yield Finding(
                    "imbalance",
                    "review",
                    ids := [case for case, own in zip(self.ids, self._answers, strict=True) if own == answer],
                    f"Always giving the commonest answer scores {share:.0%} ({count:,} of {len(self.ids):,}).",
                    "Add cases with other answers, or read every pass rate against that figure.",
                    [Proof(ids[0], "the commonest answer", answer)],
                )

    def _outliers(self, what: str, lengths: Sequence[int]) -> Iterator[Finding]:
        present = [length for length in lengths if length]
        if len(present) < 5:
            return
        usual = statistics.median_low(present)
        far = [
            n
            for n, length in enumerate(lengths)
            if length > max(usual * _OUTLIER, 100) or 0 < length * _OUTLIER < usual
        ]
        far.sort(key=lambda index: -max(lengths[index] / usual, usual / lengths[index]))
        if far and len(far) * 4 <= len(present):
            yield Finding(
                "length_outlier",
                "review",
                [self.ids[index] for index in far],
                f"The {what} is over {_OUTLIER} times longer or shorter than the usual {plural(usual, 'character')}, "
                f"in {plural(len(far), 'case')}.",
                "Read them: a cell may have been cut, or two run together.",
                [
                    Proof(
                        self.ids[n],
                        plural(lengths[n], "character"),
                        self._shown(n).output if what == "input" else self._answers[n],
                    )
                    for n in far[:PROOFS_KEPT]
                ],
            )

    def _of_the_whole(self, counts: Counter[str]) -> Iterator[Finding]:
        total = len(self.ids)
        if not self._forbids and not (1 < len(counts) <= 10 and any(map(_RESTRAINT.fullmatch, counts))):
            yield Finding(
                "one_sided",
                "review",
                self.ids,
                "No case says what must not happen, so a target that overdoes it loses nothing.",
                "Add cases that call for restraint, with `not_contains`, `not_includes`, `not_calls` or `unchanged`.",
            )
        if total < ENOUGH_CASES:
            low, high = wilson(0.8, total)
            yield Finding(
                "too_few_cases",
                "review",
                self.ids,
                f"With {plural(total, 'case')}, a pass rate of 80% could be anything from {low:.0%} to {high:.0%}.",
                f"Start with {ENOUGH_CASES} to 50 cases. `fairtrial plan` says how many a comparison needs.",
            )
