"""A check as a suite writes it: an operator, the evidence that it picks, and whether it gates the verdict."""

from collections.abc import Awaitable, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from fairtrial.checks import KINDS
from fairtrial.checks.base import Answer, Check, Finding, Subject, Undecidable, Unreadable
from fairtrial.checks.jobs import folded, picks_status
from fairtrial.checks.selector import Extract, Source, narrowed
from fairtrial.errors import BadInput, Problems, Unusable, suggest
from fairtrial.records.trials import CheckResult
from fairtrial.targets.base import Call
from fairtrial.targets.demands import Demand
from fairtrial.text.binding import At, bind_fields, pick
from fairtrial.text.jsonpath import JsonPath
from fairtrial.text.kinds import bind_kind
from fairtrial.text.templates import Condition
from fairtrial.text.values import digest

_OUTPUT = Source("output")


class RuleOptions(Struct, frozen=True):
    """The keys that every check may have beside its operator."""

    of: Source | None = None
    """The evidence: `output` (default), `stderr`, `exit_code`, `status`, `file:PATH`, `job:NAME` and so on."""
    path: JsonPath | None = None
    """A JMESPath expression that narrows it."""
    extract: Extract | None = None
    """A regular expression that narrows it: the first group of its last match."""
    name: str | None = None
    """A label, for reports and for the gate."""
    when: Condition | None = None
    """Limits the check to the cases for which this holds."""
    gating: bool = True
    """`false` makes it a probe: reported for each arm, and no part of the verdict."""


class Rule(Struct, frozen=True):
    operator: str
    check: Check
    negated: bool
    place: str
    label: str
    """Its `name`, or its operator, made unique within a case."""
    of: Source
    path: JsonPath | None
    extract: Extract | None
    name: str | None
    when: Condition | None
    gating: bool
    reads: frozenset[str]
    of_status: bool

    @classmethod
    def from_suite(cls, value: Any, at: At) -> "Rule":
        if not isinstance(value, dict) or not value:
            raise at.error("a check is a mapping with one operator, such as `contains: Paris`.")
        common = RuleOptions.__struct_fields__
        own = pick(value, lambda key: key not in common)
        operator = _operator(own, at)
        kind, problems = KINDS.load(operator.removeprefix("not_")), Problems()
        with problems:
            options = bind_fields(pick(value, lambda key: key in common), RuleOptions, at)
        with problems:
            check = bind_kind(kind, operator, own, at, common)
        problems.stop()
        if not check.selects and (options.of or options.path or options.extract):
            raise at.error(f"`{operator}` picks its own evidence, so it takes no `of`, `path` or `extract`.")
        label = options.name or (f"{operator} of {options.of}" if options.of else operator)
        source = options.of or _OUTPUT
        reads = check.reads | ({source.field} if check.selects else set())
        fields: dict[str, Any] = asdict(options) | {"of": source, "reads": reads}
        fields["of_status"] = check.selects and picks_status(source.field, options.path)
        return cls(operator, check, operator.startswith("not_"), str(at), label, **fields)

    @property
    def is_negative(self) -> bool:
        return self.negated != self.check.negative

    def expect(self, call: Call) -> Any:
        try:
            if self.of.file:
                self.of.path(call)
            expected = self.check.expect(call)
            return folded(expected) if self.of_status else expected
        except Unusable as error:
            raise Unusable(f"the check `{self.label}` ({self.place}): {error}") from None

    def demand(self, expected: Any, call: Call) -> Demand:
        field = "" if not self.check.selects else "job" if self.of.job else self.of.field
        forbids = self.is_negative and not self.check.llm_assisted
        path = self.of.path(call) or str(self.path or "")
        return Demand(self.operator.removeprefix("not_"), self.negated, forbids, field, path, self.of_status, expected)

    def key(self, expected: Any, call: Call) -> str:
        """The same for two checks that must give the same result on the same evidence."""
        return digest(
            [self.operator, self.check.identity(call), self.of.path(call) or self.of, self.path, self.extract, expected]
        )

    def select(self, subject: Subject) -> Any:
        value = self.of.read(subject, self.path)
        return narrowed(value, self.path, self.extract) if self.path or self.extract else value

    def grade(self, expected: Any, subject: Subject) -> CheckResult | Awaitable[CheckResult]:
        check, actual = self.check, None
        try:
            if check.selects:
                actual = self.of.read(subject, self.path)
                if self.path or self.extract:
                    actual = narrowed(actual, self.path, self.extract)
            answer = (check.grade_negated if self.negated else check.grade)(actual, expected, subject)
        except Exception as error:
            answer = _mishap(error)
        if answer is True and not subject.evidence.cut:
            shown = actual if self.path or self.extract else None
            return CheckResult(self.label, True, expected, shown, gating=self.gating)
        if isinstance(answer, bool | Finding):
            return self._result(answer, expected, actual, subject)
        return self._result_later(answer, expected, actual, subject)

    async def _result_later(
        self, later: Awaitable[Answer], expected: Any, actual: Any, subject: Subject
    ) -> CheckResult:
        try:
            answer = await later
        except Exception as error:
            answer = _mishap(error)
        return self._result(answer, expected, actual, subject)

    def _result(self, answer: Answer, expected: Any, actual: Any, subject: Subject) -> CheckResult:
        found = Finding(answer) if isinstance(answer, bool) else answer
        if cut := self.reads.intersection(subject.evidence.cut):
            # Text that was found stays found, whatever came after it. Nothing else can be known.
            seen = self.check.monotone and found.held is (not self.negated) and not (self.path or self.extract)
            if not seen:
                found = Finding(None, f"`{min(cut)}` was cut off", judgements=found.judgements)
        if found.held is False and not found.metrics and self.check.metrics and not self.negated:
            found = replace(found, metrics=dict.fromkeys(self.check.metrics, 0.0))
        if found.actual is not None or (found.held and not (self.path or self.extract)):
            actual = found.actual
        return CheckResult(
            self.label,
            found.held,
            expected,
            actual,
            found.reason,
            found.metrics,
            self.gating,
            self.check.llm_assisted,
            found.judgements,
        )

    def not_run(self, expected: Any = None, reason: str = "not run") -> CheckResult:
        llm_assisted = self.check.llm_assisted
        return CheckResult(self.label, None, expected, reason=reason, gating=self.gating, llm_assisted=llm_assisted)


def _operator(entry: dict[str, Any], at: At) -> str:
    def among(kinds: dict[str, str]) -> list[str]:
        return [key for key in entry if key.removeprefix("not_") in kinds]

    found = among(KINDS.built_in) or among(KINDS.all())
    if len(found) > 1:
        raise at.error(f"a check has one operator, but this has `{found[0]}` and `{found[1]}`. Start each with `- `.")
    if not found:
        word = next(iter(entry), "")
        choices = [*KINDS.all(), *(f"not_{name}" for name in KINDS.all() if "no" in word.lower()[:2])]
        what = f"unknown key `{word}` in a check" if word else "this check has no operator"
        raise at.within(entry, word).error(f"{what}. {suggest(word, choices)}")
    return found[0]


def _mishap(error: Exception) -> Finding:
    if isinstance(error, Unreadable):
        return Finding(False, str(error))
    if isinstance(error, TimeoutError):
        return Finding(None, "the regular expression took too long on this evidence")
    if isinstance(error, Undecidable | Unusable):
        return Finding(None, str(error))
    return Finding(None, f"the grader crashed: {type(error).__name__}: {error}")


def labelled(rules: Iterable[Rule], before: Iterable[Rule] = ()) -> tuple[Rule, ...]:
    """The rules, with labels that differ from each other and from those before."""
    taken, unique = {rule.label for rule in before}, []
    for rule in rules:
        if rule.name in taken:
            raise BadInput(f"{rule.place}: another check is already named `{rule.name}`. Rename one.")
        label, number = rule.label, 1
        while label in taken:
            label = f"{rule.label} ({(number := number + 1)})"
        taken.add(label)
        unique.append(replace(rule, label=label))
    return tuple(unique)
