"""An output made earlier. Nothing runs."""

from typing import Any, ClassVar

from fairtrial.records.evidence import Evidence
from fairtrial.targets.base import Call, Target
from fairtrial.text.templates import Template


class Recorded(Target, frozen=True):
    output: Template
    """The output, usually from a column of the cases."""

    long_form: ClassVar[bool] = False
    reports: ClassVar[frozenset[str]] = frozenset({"output"})
    keeps_time: ClassVar[bool] = True
    batches: ClassVar[bool] = True

    def resolve(self, call: Call) -> Any:
        return self.output.render(call.vars)

    async def run(self, call: Call) -> Evidence:
        return Evidence(self.output.render(call.vars))
