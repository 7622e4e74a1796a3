"""All that is kept of a round."""

from typing import Any

from msgspec import Struct

from fairtrial.records.evidence import Tokens
from fairtrial.records.verdicts import Outcome
from fairtrial.review.agreement import ScoreStatistics
from fairtrial.review.findings import Finding, merge
from fairtrial.review.rubric import Opinion, Rubric, Ruling


class TakenCard(Struct, frozen=True):
    number: int
    kind: str
    source: str
    pictures: list[str]
    text: str | None
    """Like each picture, the name of an artefact."""
    facts: dict[str, Any]
    problem: str | None = None
    """Why it does not count."""
    may_mend: bool = False

    def __str__(self) -> str:
        return f"Card {self.number} ({self.kind}: {self.source})"


class Metric(Struct, frozen=True):
    name: str
    claimed: float
    computed: float | None
    agrees: bool


class Rerun(Struct, frozen=True):
    """What came of running a model's commands again."""

    metrics: list[Metric] = []
    finding: Finding | None = None
    may_mend: bool = False


class Dossier(Struct, frozen=True):
    """The evidence of a round."""

    cards: list[TakenCard]
    rerun: Rerun | None = None

    @property
    def pictures(self) -> int:
        return sum(card.problem is None for card in self.cards)

    @property
    def proven(self) -> list[Finding]:
        return [self.rerun.finding] if self.rerun and self.rerun.finding else []

    @property
    def mendable(self) -> set[str]:
        """The parts that failed, but that may work another time with the project as it is."""
        cards = {str(card) for card in self.cards if card.problem and card.may_mend}
        return cards | {"rerun"} if self.rerun and self.rerun.may_mend else cards


class Testimony(Struct, frozen=True):
    """One reviewer's part in a round."""

    role: str
    route: str
    prompt_sha256: str
    reply: str | None = None
    problem: str | None = None
    """Why there is no usable reply."""
    findings: tuple[Finding, ...] = ()
    """The attacker's."""
    opinion: Opinion | None = None
    """A judge's."""
    model: str | None = None
    seconds: float | None = None
    tokens: Tokens | None = None
    cost: float | None = None
    replayed: bool = False
    """Kept from an undecided round on the same work, so that a retry is no second roll."""


class Round(Struct, frozen=True, kw_only=True):
    number: int
    profile: str
    rubric: Rubric
    dossier: Dossier
    previous: list[Finding]
    """The last round's supported findings, as this round's reviewers were shown them."""
    testimonies: list[Testimony]
    ruling: Ruling | None
    """None when the round is undecided."""
    disagreement: list[str] = []
    statistics: ScoreStatistics | None = None
    left_out: dict[str, str] = {}
    notices: list[str] = []

    @property
    def passed(self) -> bool:
        return self.ruling is not None and self.ruling.passed

    @property
    def outcome(self) -> Outcome:
        return Outcome.UNDECIDED if self.ruling is None else Outcome.GREEN if self.passed else Outcome.RED

    @property
    def reasons(self) -> list[str]:
        """Why it did not pass."""
        if self.ruling is None:
            return [f"{t.role.capitalize()}: {t.problem}." for t in self.testimonies if t.problem]
        failed = [c.detail for c in self.ruling.conditions if not c.holds]
        if self.dossier.pictures < self.rubric.required_shots:
            failed += [f"{card} does not count: {card.problem}." for card in self.dossier.cards if card.problem]
        return failed

    @property
    def carried(self) -> list[Finding]:
        """What the next round is told. An undecided round settles nothing, so it also hands on what it was told."""
        said = [finding for t in self.testimonies if t.opinion for finding in t.opinion.findings]
        known = merge([*said, *self.dossier.proven, *(() if self.ruling else self.previous)])
        return [finding for finding in known if finding.supported]
