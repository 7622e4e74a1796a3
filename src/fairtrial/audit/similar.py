"""Groups texts that are nearly the same, in time that grows with their number and not with its square."""

import re
from collections import defaultdict
from itertools import combinations, pairwise
from zlib import crc32

_WORDS = re.compile(r"\w+|[-+*/^<>=%]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NAME = re.compile(r"\b[A-Z][a-z]+\b")
_READ = 4000
_SHORTEST_SHAPE = 3
_SHORTEST_LIKENESS = 8
_ALIKE = 0.8


class Similar:
    """Two texts go together if they differ only in case, punctuation, names and numbers, or share 4 words in 5."""

    def __init__(self) -> None:
        self._first: dict[int, int] = {}
        """For each fingerprint, the first text that had it."""
        self._texts: dict[int, str] = {}
        self._groups: dict[int, list[int]] = defaultdict(list)

    def add(self, index: int, text: str) -> None:
        text = text if len(text) <= _READ else text[: _READ // 2] + text[-_READ // 2 :]
        words = _WORDS.findall(text.casefold())
        shape = _WORDS.findall(_NAME.sub("_", _NUMBER.sub("0", text)).casefold())
        exact = [words, shape] if len(shape) >= _SHORTEST_SHAPE and len(shape) > 2 * shape.count("_") else [words]
        keys = [hash(tuple(form)) for form in exact] if words else []
        leader = next((self._first[key] for key in keys if key in self._first), None)
        if leader is None and len(words) >= _SHORTEST_LIKENESS:
            keys += (sketch := _sketch(words))
            leader = self._like(words, sketch)
        if leader is not None:
            self._groups[leader].append(index)
            return
        self._texts[index] = text
        for key in keys:
            self._first.setdefault(key, index)

    def _like(self, words: list[str], sketch: list[int]) -> int | None:
        for other in dict.fromkeys(self._first[key] for key in sketch if key in self._first):
            own, theirs = set(words), set(_WORDS.findall(self._texts[other].casefold()))
            if len(own & theirs) >= _ALIKE * len(own | theirs):
                return other
        return None

    def groups(self) -> list[list[int]]:
        return [[leader, *others] for leader, others in self._groups.items()]


def _sketch(words: list[str]) -> list[int]:
    """Texts that share most pairs of neighbouring words are likely to share two of the four with the least hash."""
    hashes = map(crc32, " ".join(words).encode(errors="replace").split())
    least = sorted(set(map(hash, pairwise(hashes))))[:4]
    return list(map(hash, combinations(least, 2)))
