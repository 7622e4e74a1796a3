"""What an agent says it did, in one shape for every program."""

import re
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.llm.usage import read_usage, total_of
from fairtrial.records.evidence import Fault, Message, Tokens, ToolCall
from fairtrial.records.verdicts import Cause
from fairtrial.text.masking import Masker
from fairtrial.text.values import as_text, parse_json

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
_OVERFLOW = re.compile(r"(?i)context[ _]?(length|size|window)|prompt is too long")
_RATE_LIMIT = re.compile(r"(?i)\b429\b|rate[ _]?limit|too many requests")


class Start(Struct, frozen=True):
    """What a program is started with."""

    task: str
    model: str | None
    args: list[str]
    api: str
    url: str
    """The relay's, without a path."""
    home: str
    """The trial's home folder, as this process sees it."""
    trajectory: str
    """Where to write a trajectory, as the program sees it."""


class Recipe(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    stdin: str = ""


class Session:
    """Fed an agent's output as it comes. A subclass reads one format."""

    program: ClassVar[str] = ""
    package: ClassVar[str] = ""
    """The command that installs it."""
    api: ClassVar[str] = "openai"
    streams: ClassVar[bool] = True
    """It prints an event a line. Otherwise it leaves one document, which is its only event."""
    states_cost: ClassVar[bool] = False

    def __init__(self) -> None:
        self.secrets: Masker | None = None
        """An event that shows one is kept whole, since only some of its parts reach the transcript."""
        self.calls: dict[str, ToolCall] = {}
        self.answer = ""
        self.counts: dict[Any, Tokens] = {}
        """Parts that add up to the whole session."""
        self.cost: float | None = None
        self.model: str | None = None
        self.version: str | None = None
        self.fault: Fault | None = None
        self.ended = False
        """It reached the event that closes a session."""
        self.damaged = False
        self.other_lines: list[str] = []
        self._steps: list[tuple[str, str, list[str]]] = []
        self._pending = bytearray()

    @staticmethod
    def recipe(start: Start) -> Recipe:
        raise TypeError("only a program that is known by name has a recipe")

    def read(self, event: dict[str, Any]) -> None:
        raise TypeError(f"{type(self).__name__} must define `read`")

    def feed(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
        self._pending += chunk or b"\n"
        if not chunk or b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in filter(bytearray.strip, lines):
                self.take(line.decode(errors="replace"))

    def take(self, text: str) -> None:
        text = text.lstrip("\ufeff \t\r\n")
        try:
            if text.startswith("{"):
                self.read(parse_json(_LONE_SURROGATE.sub(r"\1", text) if "\\ud" in text else text))
                if not (self.secrets and self.secrets.named_in(text.encode())):
                    return
        except _MALFORMED:
            self.damaged = True
        self.other_lines.append(text)

    def say(self, role: str, content: Any) -> None:
        if text := text_of(content):
            self._steps.append((str(role), text, []))
            self.answer = text if role == "assistant" else self.answer

    def call(self, used: ToolCall) -> None:
        """Notes a call, or updates the one with its id that is still waiting for its result."""
        used = replace(used, name=str(used.name), id=None if used.id is None else str(used.id))
        key = used.id or f"#{len(self.calls)}"
        if key in self.calls and self.calls[key].result is not None:
            self._retire(key)
        if key not in self.calls:
            if not self._steps or self._steps[-1][0] != "assistant":
                self._steps.append(("assistant", "", []))
            self._steps[-1][2].append(key)
        self.calls[key] = used

    def _retire(self, key: str) -> None:
        """Some servers number the calls of each reply afresh, so an id may come again."""
        self.calls[spare := f"{key}#{len(self.calls)}"] = self.calls.pop(key)
        keys = next(keys for _, _, keys in reversed(self._steps) if key in keys)
        keys[keys.index(key)] = spare

    def result(self, call_id: Any, content: Any, *, failed: bool = False) -> None:
        if (call_id := str(call_id)) in self.calls:
            self.calls[call_id] = replace(self.calls[call_id], result=text_of(content), failed=failed)

    def count(self, part: Any, usage: Any) -> None:
        # A program whose provider gave no counts states 0.
        if (found := read_usage(usage)) and found.tokens.total:
            self.counts[part] = found.tokens

    @property
    def tokens(self) -> Tokens | None:
        return total_of(list(self.counts.values()))

    @property
    def transcript(self) -> list[Message]:
        return [Message(role, text, tuple(self.calls[key] for key in keys)) for role, text, keys in self._steps]


_LONE_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
"""JavaScript programs write one when they clip a tool's output in the middle of a character."""


def text_of(content: Any) -> str:
    """Text, or a list of parts of which some are text."""
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        return "\n".join(str(part.get("text", f"[{part['type']}]")) for part in content)
    return as_text(content)


def provider_failure(message: str) -> Fault:
    """An input that does not fit is the agent's failing. Any other refusal says nothing about it."""
    if _OVERFLOW.search(message):
        return Fault(Cause.CRASH, f"the agent ran out of context: {message}")
    cause = Cause.RATE_LIMITED if _RATE_LIMIT.search(message) else Cause.ENV_ERROR
    return Fault(cause, f"the agent's provider failed: {message}")


def own_failure(message: str) -> Fault:
    return Fault(Cause.CRASH, f"the agent gave up: {message}")


def dollars(value: Any) -> float | None:
    """Programs write 0 for a model whose price they do not know."""
    return float(value) if isinstance(value, int | float) and 0 < value < 1e12 else None
