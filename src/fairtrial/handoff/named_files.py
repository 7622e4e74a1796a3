"""The files that a card names, as paths in its repository."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fairtrial.handoff.cards import Card, is_placeholder
from fairtrial.handoff.history import History
from fairtrial.text.values import as_text

_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_WORD = re.compile(r"[^\s`'\"*,;:()\[\]<>，；：、。（）「」—]+")
_FILE_LIKE = re.compile(r"(?:.*/)?[^/]*[^/.\d]\.[A-Za-z]\w{0,9}|(?:.*/)?[^/]*\.[A-Za-z]\w{1,9}|.*\w/.*[^/]")
_STATUS = re.compile(r"^\s?[MADRCU?!]{1,2}\s+")


def named_paths(card: Card, cwd: Path, repository: Path, history: History) -> set[str] | None:
    """None if it names no file. A bare name stands for every file of that name, unless the card gives its path too."""
    changed = card.field("git", "changed")
    listed = [_STATUS.sub("", as_text(entry)) for entry in changed] if isinstance(changed, list) else []
    paths = {os.path.normpath(path) for entry in listed for path in entry.split(" -> ") if path.strip()}
    bare = set()
    for word in _mentions(card.sections["files"], history):
        if "/" not in word:
            bare.add(word)
        elif path := _in_repository(word, cwd, repository, history):
            paths.add(path)
    bare -= {path.rpartition("/")[2] for path in paths}
    return paths.union(*(history.by_name.get(name, ()) for name in bare)) if paths or bare else None


def _mentions(section: str, history: History) -> Iterator[str]:
    for line in section.replace("\\", "/").splitlines():
        item = _BULLET.sub("", line, 1).strip()
        if is_placeholder(item) or item.startswith("#") or len(item) > 2000:
            continue
        # A name with a space or with no ending counts if the repository knows it.
        whole = [
            text
            for text in (item, *re.findall(r"`([^`]+)`", item))
            if text in history.by_path or text in history.by_name
        ]
        words = [
            word.rstrip(".") for word in _WORD.findall(re.sub("|".join(map(re.escape, whole)) or "(?!)", " ", item))
        ]
        yield from whole
        yield from (word for word in words[:1] if word in history.by_name)
        yield from (word for word in words if _FILE_LIKE.fullmatch(word) and word not in ("e.g", "i.e", "N/A", "n/a"))


def _in_repository(word: str, cwd: Path, repository: Path, history: History) -> str | None:
    """A relative path is from the working folder; or from the repository's top, if only that is known to git."""
    real = os.path.realpath(word) if word.startswith("/") else word
    tries = [os.path.relpath(os.path.join(base, real), repository) for base in (cwd, repository)]
    inside = [path for path in tries if not path.startswith("../")]
    return next((path for path in inside if path in history.by_path), inside[0] if inside else None)
