"""What an audit finds. `Audit` is also what `audit --json` prints."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, field

from fairtrial.records.verdicts import Outcome

Severity = Literal["broken", "review"]
PROOFS_KEPT = 3

_WORST_FIRST = (
    *("grader_at_fault", "reference_fails", "too_lenient", "unstable_grader", "conflicting_gold", "malformed"),
    *("status_only", "gold_in_input", "too_strict", "too_many_answers", "uncovered_rule", "never_passes"),
    *("weaker_wins", "imbalance", "ceiling", "duplicate", "near_duplicate", "grader_crashes", "never_failed"),
)


class Proof(Struct, frozen=True):
    case: str
    what: str
    output: Any = None
    """The text or value that shows it."""
    expected: Any = None


class Finding(Struct, frozen=True, omit_defaults=True):
    """One cause, with all the cases that share it."""

    code: str
    severity: Severity
    cases: list[str]
    message: str
    fix: str
    proofs: Sequence[Proof] = ()
    groups: Sequence[Sequence[str]] = ()
    """Where the cases go together, as duplicates do."""
    model_labelled: bool = False


class Gap(Struct, frozen=True):
    """Something that could not be audited."""

    reason: str
    cases: Sequence[str] = ()


class Wrong(Struct):
    tried: int = 0
    accepted: int = 0


class Right(Struct):
    tried: int = 0
    refused: int = 0


class Controls(Struct):
    """The answers whose right verdict is known, and what the grader made of them."""

    wrong: Wrong = field(default_factory=Wrong)
    right: Right = field(default_factory=Right)
    doubtful: int = 0
    """Made-up answers that passed and may be right. They are for review, and no part of `wrong`."""


class Baseline(Struct, frozen=True):
    """What always giving the commonest answer would score."""

    answer: str
    cases: int
    of: int


class RuleCoverage(Struct, frozen=True):
    rule: str
    detectable: bool
    label: str | None
    cases: list[str]


class LabelUse(Struct, frozen=True):
    """In how many cases a label is the headline, must fire, and must not."""

    label: str
    heads: int
    must: int
    must_not: int


class LabelScore(Struct, frozen=True):
    arm: str
    label: str
    true_positives: int
    false_positives: int
    false_negatives: int
    unstated: int
    """It fired where the gold says neither that it must nor that it must not."""
    precision: float | None
    recall: float | None


class SpotCheck(Struct, frozen=True):
    failures: int
    sample: list[dict[str, Any]]
    labelled: int
    graders_fault: int


class Audit(Struct):
    findings: list[Finding] = field(default_factory=list)
    controls: Controls = field(default_factory=Controls)
    outcome: Outcome = Outcome.UNDECIDED
    name: str = ""
    cases: int = 0
    not_audited: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was sampled, and what was spent."""
    attacks: dict[str, Wrong] = field(default_factory=dict)
    baseline: Baseline | None = None
    coverage: list[RuleCoverage] = field(default_factory=list)
    labels: list[LabelUse] = field(default_factory=list)
    label_scores: list[LabelScore] = field(default_factory=list)
    spot_check: SpotCheck | None = None

    def conclude(self) -> None:
        """Puts the worst first. An audit that left something out is never green."""
        rank = {code: place for place, code in enumerate(_WORST_FIRST)}
        self.findings.sort(
            key=lambda f: (f.severity != "broken", f.model_labelled, rank.get(f.code, len(rank)), -len(f.cases))
        )
        if any(finding.severity == "broken" for finding in self.findings):
            self.outcome = Outcome.RED
        else:
            self.outcome = Outcome.UNDECIDED if self.not_audited else Outcome.GREEN
