"""What is kept of a model judge's part in a check."""

from fairtrial.records.evidence import Record, Tokens


class Judgement(Record, frozen=True):
    route: str
    """Which judge was asked."""
    prompt_hash: str
    reply: str | None = None
    tokens: Tokens | None = None
    cost: float | None = None
    replayed: bool = False
    """Taken from an earlier run: nothing was spent, and it is no new sample."""
