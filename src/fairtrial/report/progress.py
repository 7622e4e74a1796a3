"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from typing import Any, Self

from fairtrial.analysis.tally import Tally
from fairtrial.report.wording import dollars

_LOG_EVERY = 30


class ProgressBar:
    """Draws nothing until it is first called, so a quick run pays nothing for it."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, tally: Tally) -> None:
        if sys.stderr.isatty():
            self._bar = self._bar or _start(tally)
            self._bar.update(self._bar.task_ids[0], completed=tally.done, description=_counts(tally), refresh=True)
        elif time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            print(f"{tally.done:,} of {tally.planned:,} trials: {_counts(tally)}", file=sys.stderr)


def _counts(tally: Tally) -> str:
    passed, failed = (sum(arm.letters.count(letter) for arm in tally.arms.values()) for letter in (b"P", b"F"))
    unknown = any(arm.unpriced for arm in tally.arms.values())
    cost = ", cost unknown" if unknown else f", {dollars(tally.spent)}" if tally.spent else ""
    return f"{passed:,} passed, {failed:,} failed, {tally.done - passed - failed:,} undecided{cost}"


def _start(tally: Tally) -> Any:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.description}",
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns, "left", console=Console(stderr=True), transient=True, auto_refresh=False)
    bar.add_task("", total=tally.planned, completed=tally.done)
    bar.start()
    return bar
