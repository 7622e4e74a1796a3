"""Evidence cards: how they are written in the settings, and what taking one gives."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from fairtrial.errors import suggest
from fairtrial.targets.command import CommandLine
from fairtrial.text.binding import At, bind, bind_fields, mapping, pick
from fairtrial.text.values import as_text

Kind = Literal["screenshot", "interaction", "image", "pdf-text", "terminal"]
_Pixels = Annotated[int, Meta(ge=100, le=4000)]
_ACTIONS = ("click", "hover", "fill", "type", "select", "press", "scroll", "wait", "wait_for", "goto")
_WITH_TEXT = ("fill", "type", "select")
_KEYS = {
    "screenshot": {"path", "url", "width", "height"},
    "interaction": {"path", "url", "width", "height", "steps"},
    "image": {"path", "url"},
    "pdf-text": {"path", "url", "page"},
    "terminal": {"command"},
}


class Step(Struct, frozen=True):
    action: str
    subject: str
    """A selector, a key, an address, or a number of seconds or of pixels."""
    text: str | None = None

    def __str__(self) -> str:
        return f"{self.action} {self.subject}" + (f" with `{self.text}`" if self.text else "")

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        """From `{click: SELECTOR}`, `{fill: [SELECTOR, TEXT]}`, or `{action: fill, selector: ..., text: ...}`."""
        action, parts = _action_and_parts(mapping(value, at), at)
        wanted = 2 if action in _WITH_TEXT else 1
        if len(parts) != wanted:
            raise at.error(f"write this step as `{action}: {'[SELECTOR, TEXT]' if wanted == 2 else 'VALUE'}`.")
        if action in ("wait", "scroll"):
            kind = Annotated[float, Meta(ge=0, le=60)] if action == "wait" else int
            bind(parts[0], kind, replace(at, key="wait, in seconds," if action == "wait" else action))
        return cls(action, *(str(as_text(part)) for part in parts))


def _action_and_parts(entry: dict[str, Any], at: At) -> tuple[str, list[Any]]:
    if (action := entry.get("action")) in _ACTIONS:
        entry = {action: {key: item for key, item in entry.items() if key != "action"}}
    actions = [key for key in entry if key in _ACTIONS]
    if len(actions) != 1:
        hint = "Give each its own `-`." if actions else suggest(next(iter(entry), ""), _ACTIONS)
        raise at.error(f'a step has one action, such as `click: "#save"`. {hint}')
    given = entry[actions[0]]
    if given is None:
        raise at.error(f"`{actions[0]}` is empty. Put quotes around a selector that starts with #.")
    if isinstance(given, dict):
        given = [given[key] for key in sorted(given, key=lambda key: key != "selector")]
    rest = [item for key, item in entry.items() if key != actions[0]]
    return actions[0], [*given, *rest] if isinstance(given, list) else [given, *rest]


class Card(Struct, frozen=True):
    kind: Kind = "screenshot"
    path: str | None = None
    """A file of the project. A page's path may end in `?query` or `#fragment`."""
    url: str | None = None
    """A page, picture or PDF that is already being served."""
    name: str | None = None
    """For the pictures' file names."""
    steps: Annotated[tuple[Step, ...], Meta(max_length=30)] = ()
    """What an `interaction` does. A frame is taken before the first step, and after each."""
    command: CommandLine | None = None
    """What a `terminal` runs, in a sandboxed copy of the project."""
    page: Annotated[int, Meta(ge=1)] = 1
    """The page of a PDF to draw."""
    width: _Pixels = 1280
    height: _Pixels = 720
    timeout: Annotated[float, Meta(gt=0)] = 120
    """Seconds to wait for the card."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if not isinstance(value, dict):
            place = bind(value, str, at)
            value = {"url" if re.match(r"\w+://", place) else "path": place}
        # The command runs in the copy, so a script that it names must not be looked for beside the settings.
        card = bind_fields(pick(value, lambda key: key != "command"), cls, at, also=("command",))
        if "command" in value:
            nowhere = replace(at.within(value, "command"), folder=Path(os.devnull))
            card = replace(card, command=CommandLine.from_suite(value["command"], nowhere))
        if card.url and card.url.startswith("file:///") and not card.path:
            card = replace(card, url=None, path=unquote(card.url.removeprefix("file://")))
        card._require_fitting(value, at)
        return card

    def _require_fitting(self, written: dict[str, Any], at: At) -> None:
        if stray := sorted(written.keys() - _KEYS[self.kind] - {"kind", "name", "timeout"}):
            kind = next(kind for kind, keys in _KEYS.items() if stray[0] in keys)
            raise at.error(f"`{stray[0]}` does not go with a `{self.kind}` card. Did you mean `kind: {kind}`?")
        if sum(map(bool, (self.path, self.url, self.command))) != 1:
            sources = " or ".join(f"`{key}`" for key in ("path", "url", "command") if key in _KEYS[self.kind])
            raise at.error(f"a `{self.kind}` card needs one {sources}.")
        if self.url and not re.match(r"https?://[^\s/\[\]]*(\[[0-9a-f:]+\])?(:\d+)?([/?#]|$)", self.url, re.I):
            raise at.error(f"`{self.url}` is no http or https address. For a file, write `path`.")

    @property
    def in_browser(self) -> bool:
        return self.kind in ("screenshot", "interaction")

    @property
    def file(self) -> str:
        """The path, without a page's query or fragment."""
        return re.split("[?#]", self.path or "")[0] if self.in_browser else self.path or ""

    @property
    def source(self) -> str:
        if self.command:
            words = [as_text(argument.source) for argument in self.command.arguments]
            return words[-1] if self.command.shell else " ".join(words)
        return self.path or self.url or ""

    @property
    def slug(self) -> str:
        plain = urlsplit(self.url).path.strip("/") or "page" if self.url else os.path.basename(self.file)
        name = self.name or (self.source if self.command else os.path.splitext(plain)[0])
        return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or self.kind


class Capture(Struct):
    """What was seen when a card was taken."""

    frames: list[bytes] = field(default_factory=list)
    """Pictures, not yet checked."""
    text: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None
    """Why the card does not count."""
    may_mend: bool = False
    """The problem may go away without any change to the project, as when a server is down."""
