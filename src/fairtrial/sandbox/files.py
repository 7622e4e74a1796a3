"""The `files` setting: what a workspace is filled from."""

import os
import posixpath
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from fairtrial.errors import BadInput, Problems, Unusable
from fairtrial.sandbox.revisions import GitSource, Revision
from fairtrial.text.binding import At, bind, mapping, names_file
from fairtrial.text.templates import FileTemplate, Scope, Template

Layout = dict[str, str | Path | Revision | None]
"""By workspace path, in the order in which they are laid down: text, something to copy, or None to remove."""


def inside_workspace(path: str) -> str:
    """The path in its plain form. Raises Unusable if it could lead elsewhere."""
    plain = posixpath.normpath(path)
    if not path.strip() or plain.startswith(("/", "../")) or plain == ".." or "\0" in path:
        raise Unusable(f"`{path}` must be a relative path that stays inside the workspace")
    return plain


def covers(pattern: str, name: str) -> bool:
    """Whether a path, a folder or a pattern with `*` takes in this file."""
    if pattern in (name, ".") or name.startswith(f"{pattern}/") or fnmatchcase(name, pattern):
        return True
    return "**/" in pattern and fnmatchcase(name, pattern.replace("**/", ""))


def origin(layout: Layout, name: str) -> str | Path | Revision | None:
    """What a layout leaves at this path: its text, the file that is copied, or the revision that holds it."""
    for place, source in reversed(layout.items()):
        if name == place:
            return source
        if place == "." or name.startswith(f"{place}/"):
            inner = posixpath.relpath(name, place)
            if isinstance(source, Path) and os.path.lexists(source / inner):
                return source / inner
            if isinstance(source, Revision) and source.holds(inner):
                return source
            if not isinstance(source, Path | Revision):
                return None
    return None


_Source = Template | Path | GitSource | None


class _Text(Struct, frozen=True):
    text: Template


class _CopiedByCase(FileTemplate):
    """A source whose path is a template."""

    def render(self, scope: Scope) -> Path:
        path = self.path(scope)
        if not path.exists():
            raise Unusable(f"there is no file `{self.name.text(scope)}`")
        self.at.inputs.add(path)
        return path


class Files:
    place = staticmethod(inside_workspace)

    def __init__(self, entries: dict[str, _Source] | None = None) -> None:
        self.entries = entries or {}
        templates = [source for source in self.entries.values() if isinstance(source, Template | GitSource)]
        self.names: frozenset[str] = frozenset().union(*(template.names for template in templates))

    def __repr__(self) -> str:
        return repr(
            {path: source.name if isinstance(source, Path) else source for path, source in self.entries.items()}
        )

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __or__(self, over: "Files") -> "Files":
        if not over:
            return self
        return Files({path: source for path, source in self.entries.items() if path not in over.entries} | over.entries)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        problems, entries = Problems(), {}
        for path, source in mapping(value, at).items():
            with problems:
                try:
                    entries[cls.place(path)] = _source(source, at.within(value, path))
                except Unusable as error:
                    raise BadInput(f"{at.within(value, path)}: {error}.") from None
        problems.stop()
        return cls(entries)

    def layout(self, scope: Scope) -> Layout:
        return {path: _resolved(source, scope) for path, source in self.entries.items()}


def _source(source: Any, at: At) -> _Source:
    if source is None:
        return None
    if names_file(source):
        return Template.from_suite(source, at)
    if isinstance(source, dict) and source.keys() & {"git", "rev"}:
        return GitSource(source, at)
    if isinstance(source, dict):
        text: Template = bind(source, _Text, at).text
        return text
    name = os.fspath(source) if isinstance(source, os.PathLike) else bind(source, str, at)
    return _CopiedByCase({"file": name}, at) if "{{" in name else at.path(name)


def _resolved(source: _Source, scope: Scope) -> str | Path | Revision | None:
    if isinstance(source, GitSource):
        return source.revision(scope)
    if isinstance(source, _CopiedByCase):
        return source.render(scope)
    return source.text(scope) if isinstance(source, Template) else source
