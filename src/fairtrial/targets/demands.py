"""A case's gating checks, as a target sees them when it has its say on the case."""

from typing import Any

from msgspec import Struct


class Demand(Struct, frozen=True):
    operator: str
    """Without `not_`."""
    negated: bool
    forbids: bool
    """It says what must not happen, and no model has a part in it."""
    of: str
    """The field of the evidence that it picks; blank for a check that picks its own."""
    path: str
    """What narrows it: its `path`, or the name of its file."""
    of_status: bool
    expected: Any
