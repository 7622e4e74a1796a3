"""Where a case's workflow comes from: a file, the suite's own text, or a variable of the case."""

import os
from typing import Any, Self

import msgspec

from fairtrial.errors import BadInput, Unusable
from fairtrial.targets.base import Call
from fairtrial.targets.workflow.definition import Definition, definition_of
from fairtrial.text.binding import At, names_file, plain
from fairtrial.text.files import read_text
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text, is_blank, to_json

MAX_WORKFLOW = 1 << 20
_BY_DEFAULT = frozenset({"workflow", "trigger", "inputs", "comment"})
"""The variables that the target reads unasked, so that a sheet's `Trigger` column is found too."""


class Source:
    """A path, which may be a template, or a workflow written out. With neither: the variable `workflow`, or `input`."""

    def __init__(self, template: Template | None = None) -> None:
        self.template = template
        self.names = _BY_DEFAULT | (template.names if template else frozenset())

    def __repr__(self) -> str:
        return repr(self.template)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if names_file(value):
            if "template" in value:
                raise at.error("a workflow is never templated. Write `file`, and hand it values through `env`.")
            value = value["file"]
        if value is None:
            return cls()
        if _is_written_out(value):
            return cls(Template.constant(plain(value)))
        template = Template.from_suite(as_text(value), at)
        if not template.names:
            return cls(Template.constant(at.path(as_text(value))))
        return cls(template)

    def read(self, call: Call) -> Definition:
        """A workflow that the case writes out is its own, whatever `file` says. Raises Unusable."""
        value = own = call.vars.get("workflow")
        if self.template and ("workflow" in self.template.names or not _is_written_out(own)):
            value = self.template.render(call.vars)
        elif own is None:
            value = call.input
        if is_blank(value):
            raise Unusable("it has no workflow. Give the target a `file`, or the case a variable `workflow`")
        if isinstance(value, os.PathLike) or not _is_written_out(value):
            return _from_file(value, call)
        # JSON is YAML, so a workflow that the suite holds as a mapping needs no other writer.
        text = value if isinstance(value, str) else msgspec.json.format(to_json(value)).decode()
        if len(text) > MAX_WORKFLOW:
            raise Unusable(f"its workflow is over the limit of {MAX_WORKFLOW >> 20} MiB")
        return definition_of(text, "workflow")


def _is_written_out(value: Any) -> bool:
    return isinstance(value, dict | list) or "\n" in str(value).strip() or ": " in str(value)


def _from_file(value: Any, call: Call) -> Definition:
    site = call.site
    path = site.folder / os.path.normpath(value if isinstance(value, os.PathLike) else as_text(value).strip())
    name = os.path.relpath(path, site.folder)
    # The file may be pushed to a forge, so a case's data must not be able to name any file on this machine.
    if not isinstance(value, os.PathLike) and (name.startswith("../") or "\0" in name):
        raise Unusable(f"the workflow `{value}` is outside the suite's folder")
    try:
        text = site.shared((Source, path), lambda: read_text(path, name, limit=MAX_WORKFLOW))
    except BadInput as error:
        raise Unusable(str(error)) from None
    site.inputs.add(path)
    return definition_of(text, name)
