"""What the labels beside a run add up to. They count only once independent raters agree."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from fairtrial.stats.agreement import krippendorff_alpha
from fairtrial.store.labels import Label, Level, TrialKey, read_labels
from fairtrial.text.classes import FAIL, PASS, as_number, classes_of

MIN_ALPHA = 0.7


class Agreement(Struct, frozen=True):
    level: Level
    alpha: float | None
    """Krippendorff's. None until some items have two ratings, and not all the ratings are the same."""
    rated_twice: int

    @property
    def is_enough(self) -> bool:
        return self.alpha is not None and self.alpha >= MIN_ALPHA - 1e-12

    @property
    def sentence(self) -> str:
        if self.alpha is None:
            why = "every rating is the same" if self.rated_twice else "no output has two ratings"
            return f"agreement cannot be measured, since {why}"
        # Rounded down, so that 0.6996 does not read as enough.
        shown = f"alpha {(self.alpha + 1e-12) * 1000 // 1 / 1000:.3f} ({self.level}, over {self.rated_twice:,} outputs)"
        return shown if self.is_enough else f"{shown} is below {MIN_ALPHA}"


class Ratings(Struct, frozen=True):
    """The labels on one question."""

    question: str
    agreement: Agreement
    raters: dict[str, int]
    """How many labels each gave."""
    models: list[str]
    """The raters that are models."""
    settled: dict[TrialKey, str]
    """Where two raters agree, or a third has decided."""
    disputed: list[TrialKey]
    rated_once: dict[TrialKey, str]

    @property
    def source(self) -> str:
        """Who is to be credited, wherever these ratings show."""
        people = ", ".join(name for name in self.raters if name not in self.models)
        parts = [people and f"labelled by {people}", self.models and f"model-labelled by {', '.join(self.models)}"]
        return "; ".join(part for part in parts if isinstance(part, str) and part)

    def scores(self) -> dict[TrialKey, float]:
        """The settled ratings as a measure, with pass as 1 and fail as 0. Empty unless they count and are numbers."""
        numbers = {value: {PASS: 1.0, FAIL: 0.0}.get(value, as_number(value)) for value in set(self.settled.values())}
        known = {value: number for value, number in numbers.items() if number is not None}
        if not self.agreement.is_enough or len(known) < len(numbers):
            return {}
        return {trial: known[value] for trial, value in self.settled.items()}


def read_ratings(run: Path, *, blind_only: bool = True) -> dict[str, Ratings]:
    """By question."""
    by_question: dict[str, list[Label]] = defaultdict(list)
    for label in read_labels(run):
        if label.blind or not blind_only:
            by_question[label.question].append(label)
    return {question: add_up(labels) for question, labels in by_question.items()}


def agreement_of(units: Iterable[list[str]], level: Level | None = None) -> Agreement:
    """Numbers are ordinal, unless `level` says otherwise. Words are always nominal."""
    paired = [unit for unit in units if len(unit) > 1]
    numbers = {value: as_number(value) for value in {value for unit in paired for value in unit}}
    if level == "nominal" or None in numbers.values() or not numbers:
        return Agreement("nominal", krippendorff_alpha(paired), len(paired))
    alpha = krippendorff_alpha(([numbers[value] for value in unit] for unit in paired), level or "ordinal")
    return Agreement(level or "ordinal", alpha, len(paired))


def add_up(labels: list[Label]) -> Ratings:
    """The labels are on one question, in the order given."""
    classes, names = classes_of({label.value for label in labels}), dict[str, str]()
    given: dict[TrialKey, dict[str, str]] = defaultdict(dict)
    for label in labels:
        given[label.trial][names.setdefault(label.rater.casefold(), label.rater)] = classes[label.value]
    independent = _independent(given.values())
    units = ([value for rater, value in unit.items() if rater in independent] for unit in given.values())
    level = next((label.level for label in reversed(labels) if label.level), None)
    outcomes = {trial: _outcome(unit, independent) for trial, unit in given.items() if len(unit) > 1}
    return Ratings(
        labels[0].question,
        agreement_of(units, level),
        dict(Counter(rater for unit in given.values() for rater in unit)),
        sorted({names[label.rater.casefold()] for label in labels if label.by_model}),
        {trial: value for trial, value in outcomes.items() if value is not None},
        [trial for trial, value in outcomes.items() if value is None],
        {trial: value for trial, unit in given.items() if len(unit) == 1 for value in unit.values()},
    )


def _independent(units: Iterable[dict[str, str]]) -> set[str]:
    """All but those who only settled disagreements, which must not raise the alpha that let them be asked."""
    found = set()
    for unit in units:
        raters, values = list(unit), list(unit.values())
        found.update(raters[:2] if len(set(values[:2])) == 2 else raters)
    return found


def _outcome(unit: dict[str, str], independent: Collection[str]) -> str | None:
    """The most common rating. Failing one, the third rater's."""
    (top, votes), *others = Counter(unit.values()).most_common(2)
    if not others or votes > others[0][1]:
        return top
    rater, value = list(unit.items())[-1]
    return value if len(unit) == 3 or rater not in independent else None
