"""The viewer's first page: each suite's runs over time. An outcome shows only once its seal has been checked."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from fairtrial.analysis.summary import Summary
from fairtrial.errors import BadInput, BrokenSeal
from fairtrial.report import page, plots
from fairtrial.report.answer import answer, caveats
from fairtrial.report.page import Html, Part
from fairtrial.report.viewer.shelf import Kept, Shelf
from fairtrial.store.reader import StoredRun, decode
from fairtrial.text.values import clip, plural

Address = Callable[..., str]
"""From a path and a query, an address with the token."""
_OF_EACH, _OF_ONE, _PATIENCE = 10, 100, 0.2


class _Named(Struct):
    name: str


class _Glance(NamedTuple):
    state: Html
    said: str
    summary: Summary | None = None


def _glance(folder: Path) -> _Glance:
    if not (folder / "seal").exists():
        return _Glance(page.badge("Not sealed", "warn"), "It is still going, or was interrupted.")
    run = StoredRun(folder)
    run.verify()
    summary = decode(run.summary_json(), Summary, "summary.json")
    said = ". ".join([*caveats(run.manifest), answer(summary)])
    return _Glance(page.verdict_badge(summary.outcome), said, summary)


@cache
def _suite_of(folder: Path) -> str:
    try:
        return decode((folder / "manifest.json").read_bytes(), _Named, "manifest.json").name
    except (BadInput, OSError):
        return "Unreadable runs"


class History:
    def __init__(self, shelf: Shelf, address: Address) -> None:
        self._shelf, self._address = shelf, address
        self._glances = Kept(_glance, 5000)

    async def parts(self, only: str | None, start: int) -> list[Part]:
        """The latest runs of every suite, or a longer stretch of one suite's."""
        suites: dict[str, list[Path]] = defaultdict(list)
        for folder in reversed(self._shelf.folders()):
            if only in (None, suite := _suite_of(folder)):
                suites[suite].append(folder)
        most = _OF_ONE if only or len(suites) == 1 else _OF_EACH
        sections = await asyncio.gather(*(self._suite(name, runs, start, most) for name, runs in suites.items()))
        count = f"{plural(sum(map(len, suites.values())), 'run')} of {plural(len(suites), 'suite')}, the latest first."
        empty = "There is no run here yet. One will show as soon as it starts."
        return [page.tag("h1", "Runs"), page.text(count if suites else empty, muted=True), sections]

    async def _look(self, folder: Path) -> _Glance:
        try:
            glance = await self._glances.get(folder, _PATIENCE)
        except (BadInput, OSError) as error:
            return _Glance(
                page.badge("Seal broken" if isinstance(error, BrokenSeal) else "Unreadable", "bad"), str(error)
            )
        return glance or _Glance(page.badge("Checking"), "Its seal is being checked.")

    async def _suite(self, name: str, runs: Sequence[Path], start: int, most: int) -> Html:
        shown = runs[start : start + most]
        glances = await asyncio.gather(*map(self._look, shown))
        rows: list[list[Part]] = [
            [page.link(page.mono(run.name), self._address(f"/runs/{run.name}")), glance.state, clip(glance.said, 300)]
            for run, glance in zip(shown, glances, strict=True)
        ]
        older = len(runs) - start - len(shown)
        more = page.link(
            f"{older:,} older", self._address("/", suite=name, start=start + most if most == _OF_ONE else 0)
        )
        rates = tuple(
            (len(runs) - start - back, arm, rate.estimate, rate.low, rate.high)
            for back, glance in reversed(list(enumerate(glances)))
            for arm, figures in (glance.summary.arms.items() if glance.summary else ())
            if (rate := figures.pass_rate).estimate is not None
        )
        return page.section(
            name,
            await asyncio.to_thread(_over_time, rates) if len({rate[0] for rate in rates}) > 1 else None,
            page.table([["run", "outcome", "answer"], *rows]),
            page.text(more) if older > 0 else None,
        )


@lru_cache(64)
def _over_time(rates: tuple[tuple[int, str, float, float, float], ...]) -> Html:
    points = defaultdict(list)
    for number, arm, *rate in rates:
        points[arm].append((number, *rate))
    series = [plots.Series(arm * (len(points) > 1), *zip(*own, strict=True)) for arm, own in points.items()]
    x, y = plots.Axis("run, from the first", "count"), plots.Axis("", "percent")
    remark = "With 95% intervals. The runs may differ in their cases."
    return plots.lines("Pass rate over time", series[:12], x, y, remark=remark, wide=True)
