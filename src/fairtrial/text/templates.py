"""Templates: rendered once, so a value is never templated again.

Plain look-ups such as `{{ row.answer }}` are done here. All else goes to Jinja, which is imported only then.
"""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import astuple

from fairtrial.errors import BadInput, Unusable, suggest
from fairtrial.text.binding import At, names_file, plain
from fairtrial.text.files import read_text
from fairtrial.text.values import as_text, parse_json

Scope = dict[str, Any]
Escape = Callable[[str], str]
Render = Callable[[Scope, Escape | None], Any]

_WORD = r"[^\W\d]\w*"
_STEP = rf"""\.({_WORD})|\["([^"\\]*)"\]|\['([^'\\]*)'\]"""
_STEPS = re.compile(_STEP)
_LOOKUP = re.compile(rf"\{{\{{\s*(?!(?i:true|false|none)\b)({_WORD})((?:{_STEP})*)\s*\}}\}}")
_MARKUP = re.compile(r"\{[{%#]")


class Template:
    """Text, or a structure with text in it. One that is a single expression keeps its value's type."""

    def __init__(self, source: Any, render: Render, names: frozenset[str] = frozenset()) -> None:
        self.source = source
        self.fill = render
        self.names = names
        """The variables that it reads. `vars` stands for any of them."""
        self.joins = bool(names) and not (isinstance(source, str) and _LOOKUP.fullmatch(source))
        """It may put values into text, where a blank one would go unseen."""

    def __repr__(self) -> str:
        return as_text(self.source)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> "Template":
        try:
            return _compile(value, at, nested=False)
        except Unusable as error:
            raise at.error(str(error)) from None

    @classmethod
    def constant(cls, value: Any) -> Self:
        return cls(value, lambda scope, escape: value)

    def render(self, scope: Scope) -> Any:
        """Raises Unusable for an undefined name, or an expression that cannot be worked out."""
        return self.fill(scope, None)

    def text(self, scope: Scope, escape: Escape | None = None) -> str:
        """As text. `escape` is applied to each value put in, unless it is marked `| safe`."""
        return as_text(self.fill(scope, escape))


class FileTemplate(Template):
    """`{file: PATH}` or `{template: PATH}`. The path may itself be a template, to give each case its own file."""

    def __init__(self, source: dict[str, str], at: At) -> None:
        ((self.form, written),) = source.items()
        self.at = at
        self.name = parse_template(written)
        self.root = os.path.normpath(at.folder / os.path.dirname(_MARKUP.split(written)[0]))
        self.is_gold = at.key in ("equals", "value")
        self.may_be_missing = at.accepting and self.is_gold
        if self.name.names or self.may_be_missing:
            super().__init__(plain(source), self._read, self.name.names)
        else:
            content = self._content(at.read(written), at.path(written))
            super().__init__(plain(source), content.fill, content.names)

    def _content(self, text: str, path: Path) -> Template:
        # `equals` has its own say on line ends.
        text = text if self.is_gold else text.replace("\r\n", "\n")
        try:
            return parse_template(text) if self.form == "template" else Template.constant(text)
        except Unusable as error:
            raise Unusable(f"in {path.name}: {error}") from None

    def path(self, scope: Scope) -> Path:
        path = Path(os.path.normpath(self.at.folder / self.name.text(scope)))
        if not path.is_relative_to(self.root) or "\0" in str(path):
            raise Unusable(f"the file `{self.name.text(scope)}` is outside the folder that its template starts with")
        return path

    def _read(self, scope: Scope, escape: Escape | None) -> Any:
        path = self.path(scope)
        if self.may_be_missing and not path.exists():
            return ""
        try:
            content = self._content(read_text(path, self.name.text(scope)), path)
        except BadInput as error:
            raise Unusable(str(error)) from None
        self.at.inputs.add(path)
        return content.fill(scope, escape)


class Condition:
    """An expression without braces, as in `when` and `where`. Blank text counts as false."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.names = template.names

    def __repr__(self) -> str:
        return repr(self.template)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        text = as_text(value).strip()
        if not text or isinstance(value, dict | list):
            raise at.error(f'`{at.key}` must be an expression, such as `split == "test"`.')
        text = text.removeprefix("{{").removesuffix("}}")
        if "{{" in text:
            raise at.error(f'`{at.key}` is one expression and needs no braces: write it like `split == "test"`.')
        return cls(Template.from_suite(f"{{{{ {text} }}}}", at))

    def holds(self, scope: Scope) -> bool:
        value = self.template.fill(scope, None)
        return bool(value.strip() if isinstance(value, str) else value)


def literal(text: str) -> str:
    """A template that gives exactly this text."""
    return _MARKUP.sub(lambda found: f'{{{{ "{found[0]}" }}}}', text)


def structured(value: Any, what: str) -> Any:
    """A value that is expected to be a list or a mapping, which a file or a cell may hold as JSON or YAML."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(value)
    except ValueError:
        from fairtrial.text.yamlfile import parse_yaml

        try:
            return plain(parse_yaml(value, what), numbers=True)
        except BadInput as error:
            raise Unusable(str(error)) from None


def names_in(settings: Any) -> set[str]:
    """The variables that any template in these settings reads."""
    if isinstance(names := getattr(settings, "names", None), frozenset):
        return set(names)
    if isinstance(settings, Struct):
        settings = astuple(settings)
    parts = settings.values() if isinstance(settings, dict) else settings if isinstance(settings, list | tuple) else ()
    return {name for part in parts for name in names_in(part)}


def undefined(name: str, known: Any) -> Unusable:
    if name == "secrets":
        return Unusable("`secrets` can be used only in a target's settings and in `env`")
    choices = list(known) if isinstance(known, dict) else []
    return Unusable(f"`{name}` is undefined. {suggest(name.rpartition('.')[2], choices)}")


def _compile(value: Any, at: At, *, nested: bool) -> Template:
    if names_file(value):
        return FileTemplate(value, at)
    if isinstance(value, dict):
        entries = {key: _compile(item, at, nested=True) for key, item in value.items()}
        names = frozenset().union(*(entry.names for entry in entries.values()))
        return Template(plain(value), lambda scope, e: {k: t.fill(scope, e) for k, t in entries.items()}, names)
    if isinstance(value, list | tuple):
        items = [_compile(item, at, nested=True) for item in value]
        names = frozenset().union(*(item.names for item in items))
        return Template(plain(value), lambda scope, e: [item.fill(scope, e) for item in items], names)
    value = plain(value, numbers=nested)
    return parse_template(value) if isinstance(value, str) else Template.constant(value)


@lru_cache(maxsize=4096)
def parse_template(source: str) -> Template:
    """Raises Unusable for bad syntax."""
    if not _MARKUP.search(source):
        return Template.constant(source)
    pieces = _LOOKUP.split(source)
    stride = _LOOKUP.groups + 1
    literals = pieces[::stride]
    if any(_MARKUP.search(text) for text in literals) or any(text.endswith("{") for text in literals[:-1]):
        from fairtrial.text.jinja import compile_jinja

        return Template(source, *compile_jinja(source, undefined))
    paths = [_path(root, steps) for root, steps in zip(pieces[1::stride], pieces[2::stride], strict=True)]
    names = frozenset(path[0] if path else "vars" for path in paths)
    if literals == ["", ""]:
        return Template(source, _getter(paths[0]), names)
    first, rest = literals[0], list(zip(map(_getter, paths), literals[1:], strict=True))

    def join(scope: Scope, escape: Escape | None) -> str:
        text = first
        for get, after in rest:
            text += as_text(get(scope, escape)) + after
        return text

    return Template(source, join, names)


def _path(root: str, steps: str) -> tuple[str, ...]:
    rest = tuple("".join(groups) for groups in _STEPS.findall(steps))
    return rest if root == "vars" else (root, *rest)


def _getter(path: tuple[str, ...]) -> Render:
    def get(scope: Scope, escape: Escape | None) -> Any:
        value: Any = scope
        try:
            for key in path:
                value = value[key]
        except (KeyError, TypeError):
            raise undefined(".".join(path[: path.index(key) + 1]), value) from None
        return value if escape is None else escape(as_text(value))

    return get
