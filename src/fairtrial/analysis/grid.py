"""The planned grid of cases, arms and repeats, with one letter for each trial's verdict."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from msgspec import Struct

from fairtrial.records.trials import Case
from fairtrial.records.verdicts import Verdict, case_verdict

LETTERS = {
    Verdict.PASS: ord("P"),
    Verdict.FAIL: ord("F"),
    Verdict.INCONCLUSIVE: ord("I"),
    Verdict.TIMEOUT: ord("T"),
    Verdict.ENV_ERROR: ord("E"),
    Verdict.NOT_CONFIGURED: ord("C"),
    Verdict.NO_RUN: ord("N"),
    Verdict.COMPILE_ERROR: ord("X"),
}
MISSING = b"."
"""A trial with no record: it has not run, or its case was rejected."""
VERDICTS = {letter: verdict for verdict, letter in LETTERS.items()} | {MISSING[0]: Verdict.NO_RUN}


@lru_cache(maxsize=4096)
def row_verdict(row: bytes) -> Verdict:
    return case_verdict(VERDICTS.get(letter, Verdict.NO_RUN) for letter in row)


class Grid(Struct):
    ids: list[str]
    """The kept cases in the order of their index, then the rejected ones."""
    kept: int
    repeats: int
    digests: bytearray
    """Eight bytes for each kept case."""
    numbered: bytearray
    arms: dict[str, bytearray]
    broken: list[str]
    """The arms that crashed on every trial that was decided."""

    @classmethod
    def of_cases(cls, cases: Iterable[Case]) -> Self:
        """With no arm yet."""
        grid = cls([], 0, 1, bytearray(), bytearray(), {}, [])
        for case in cases:
            grid.ids.append(case.id)
            grid.digests += bytes.fromhex(case.digest)[:8].ljust(8)
            grid.numbered.append(case.numbered)
        grid.kept = len(grid.ids)
        return grid

    def rows(self, arm: str) -> list[bytes]:
        """For each case, the letters of its repeats."""
        letters, step = bytes(self.arms[arm]), self.repeats
        return [letters[start : start + step] for start in range(0, len(letters), step)]

    def digest(self, index: int) -> bytes:
        return bytes(self.digests[index * 8 : index * 8 + 8])


def pair_cases(old: Grid, new: Grid, *, mended: bool = False) -> list[int | None]:
    """For each of the new cases, its index among the old: by id, or by content where the id is only a row number.

    With `mended`, a row that is left over goes with the left-over row of its number, as one whose gold was put right.
    """
    if old.ids == new.ids and old.digests == new.digests:
        return list(range(len(new.ids)))
    earlier = {identity: index for index, identity in enumerate(_identities(old))}
    pairing = [earlier.get(identity) for identity in _identities(new)]
    if not mended:
        return pairing
    taken = set(pairing)
    free = {name: index for index, name in enumerate(old.ids) if index not in taken}
    return [free.get(name) if index is None else index for name, index in zip(new.ids, pairing, strict=True)]


def _identities(grid: Grid) -> list[object]:
    seen: Counter[bytes] = Counter()
    identities: list[object] = list(grid.ids)
    for index in range(grid.kept):
        if grid.numbered[index]:
            seen[content := grid.digest(index)] += 1
            identities[index] = content, seen[content]
    return identities
