"""`reference` and `wrong`: outputs, or targets, whose right verdict is known."""

from typing import Any, Self

from msgspec import Struct

from fairtrial.targets import KINDS
from fairtrial.targets.base import Target
from fairtrial.text.binding import At
from fairtrial.text.templates import Template


class Control(Struct, frozen=True):
    """Exactly one of the two is set."""

    output: Template | None = None
    target: Target | None = None

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if isinstance(value, dict) and value.keys() & KINDS.built_in.keys():
            return cls(target=Target.from_suite(value, at))
        return cls(output=Template.from_suite(value, at))
