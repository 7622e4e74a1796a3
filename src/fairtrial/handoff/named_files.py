"""The files that a card names, as paths in its repository."""

import codecs
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fairtrial.handoff.cards import Card, is_placeholder, without_bullet
from fairtrial.handoff.history import History
from fairtrial.text.values import as_text

_WORDS = (
    re.compile(r"`([^`]+)`"),
    re.compile(r"[^\s`'\",;:|#()<>，；：、。（）「」—]+"),
    # Chinese puts no spaces around a path.
    re.compile(r"[\w./*@+\[\]-]+", re.ASCII),
)
_HAS_ENDING = re.compile(r"[^\s:]*\.[A-Za-z]\w{0,9}")
_STATUS = re.compile(r"^\s?[MADRCU?!]{1,2}\s+")


def named_paths(card: Card, cwd: Path, repository: Path, history: History) -> set[str] | None:
    """None if it names no file. A bare name stands for every file of that name, unless the card gives its path too."""
    paths, bare = set(), set()
    for word in _changed(card):
        paths |= _resolved(word, [repository], repository, history, sure=True)
    for line in card.sections["files"].replace("\\", "/").splitlines():
        for word, stands_out in _words(without_bullet(line)):
            is_file = _HAS_ENDING.fullmatch(word) is not None
            if "/" in word or "*" in word:
                paths |= _resolved(word, [cwd, repository], repository, history, sure=is_file)
            elif (is_file or stands_out) and (word in history.by_name or (is_file and stands_out)):
                bare.add(word)
    bare -= {path.rpartition("/")[2] for path in paths}
    return paths.union(*(history.by_name.get(name, ()) for name in bare)) if paths or bare else None


def _changed(card: Card) -> Iterator[str]:
    """From the front matter, where they may be as `git status` prints them."""
    changed = card.field("git", "changed")
    for entry in changed if isinstance(changed, list) else ():
        for path in filter(None, _STATUS.sub("", as_text(entry)).split(" -> ")):
            if len(path) > 2 and path[0] == path[-1] == '"':
                path = codecs.escape_decode(path[1:-1].encode(), "replace")[0].decode(errors="replace")
            yield path


def _words(item: str) -> Iterator[tuple[str, bool]]:
    """Whatever may be a path, and whether it stands out from prose: first in its line, or quoted."""
    if is_placeholder(item) or item.startswith("#") or len(item) > 2000:
        return
    yield item, True
    for pattern in _WORDS:
        for found in pattern.finditer(item):
            word = found[found.lastindex or 0].rstrip(".")
            yield word.strip("*") if word.startswith("**") else word, bool(found.lastindex) or found.start() == 0


def _resolved(word: str, bases: list[Path], repository: Path, history: History, *, sure: bool) -> set[str]:
    """The file, or those in the folder or pattern, by the first base under which git knows any.

    One that git has never seen counts only if it is `sure` to be a file.
    """
    real = os.path.realpath(word) if word.startswith("/") and "\0" not in word else word
    tries = (os.path.relpath(os.path.join(base, real), repository) for base in dict.fromkeys(bases))
    inside = [path for path in tries if not path.startswith("..") and path != "."]
    for path in inside:
        if path in history.by_path:
            return {path}
        is_group = path.strip("*") and ("*" in path or not _HAS_ENDING.fullmatch(path))
        if is_group and (many := fnmatch.filter(history.by_path, path if "*" in path else f"{path}/*")):
            return set(many)
    return set(inside[:1]) if sure else set()
