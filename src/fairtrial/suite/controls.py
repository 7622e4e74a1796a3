"""`reference` and `wrong`: outputs, or targets, whose right verdict is known."""

from typing import Any, Self

from msgspec import Struct

from fairtrial.sandbox.files import Files
from fairtrial.targets import KINDS
from fairtrial.targets.base import Target
from fairtrial.targets.recorded import Recorded
from fairtrial.text.binding import At, bind_fields
from fairtrial.text.templates import Template


class Control(Struct, frozen=True):
    """A target; or an output, changes to the workspace, or both."""

    output: Template | None = None
    """What the target would answer."""
    files: Files | None = None
    """What it would write into its workspace, or remove from it."""
    target: Target | None = None

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        keys = value.keys() if isinstance(value, dict) else set()
        if keys & KINDS.built_in.keys():
            target = Target.from_suite(value, at)
            return cls(output=target.output) if isinstance(target, Recorded) else cls(target=target)
        if keys and keys <= {"output", "files"} and isinstance(value.get("files"), dict):
            return bind_fields(value, cls, at)
        return cls(output=Template.from_suite(value, at))
