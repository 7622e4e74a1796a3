"""Faults in what the user gave us. Each names its place and its cause, and none shows a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Self


class BadInput(Exception):
    """Bad input or a missing prerequisite: nothing ran (exit 2). Holds one line for each problem."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Unusable(Exception):
    """One case's data cannot be used as the suite asks. The case is rejected, with this reason."""


class BrokenSeal(BadInput):
    """A stored run is not what was recorded (exit 1)."""


class Unfinished(BadInput):
    """The machine stopped a run midway. It can be resumed (exit 3)."""


class Problems:
    """Gathers the errors of independent steps, so that the user sees them all at once.

    Each `with problems:` block that raises BadInput is noted and left; `problems.stop()` raises them together.
    """

    def __init__(self) -> None:
        self.found: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if isinstance(error, BadInput):
            self.found += error.problems
        return isinstance(error, BadInput)

    def stop(self) -> None:
        if self.found:
            raise BadInput(*self.found)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put around the imports of an optional extra. A missing one gives the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        import shlex
        import sys
        from importlib.metadata import requires

        marks = (f"extra == '{extra}'", f'extra == "{extra}"')
        packages = [line.partition(";")[0].strip() for line in requires("fairtrial") or () if line.endswith(marks)]
        command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
        raise BadInput(f"This needs the extra fairtrial[{extra}] (`{error.name}` is missing). Run: {command}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them."""
    import difflib

    known = [str(choice) for choice in choices]
    folded = {choice.casefold(): choice for choice in known}
    if near := difflib.get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean `{folded[near[0]]}`?"
    if not known:
        return "There is none to choose from."
    return f"Choose from: {', '.join(known[:40])}{', ...' if len(known) > 40 else ''}."
