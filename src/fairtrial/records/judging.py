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
    settings: str = ""
    """A digest of the judge's settings and local code."""
    version: str | None = None
    """The model that really answered."""
    fault: str | None = None
    """Why there is no whole reply."""
    swapped: bool = False
    """Of two outputs, the trial's own was shown second."""
    answer: str | None = None
    """`yes` or `no`; of two outputs, `win`, `loss` or `tie`. None is undecided."""
    score: float | None = None
    vote: bool | None = None
    """Whether this reply, taken alone, would pass the check."""
