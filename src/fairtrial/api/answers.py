"""What the Python API returns. Each answer is true only if it is green, so that `assert answer` cannot mislead."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairtrial.analysis.comparison import Comparison
from fairtrial.analysis.grid import row_verdict
from fairtrial.analysis.results import Results
from fairtrial.analysis.summary import ArmSummary, Summary
from fairtrial.errors import BadInput, suggest
from fairtrial.records.trials import Rejected, Trial
from fairtrial.records.verdicts import EXIT_CODES, Outcome, Verdict
from fairtrial.report.terminal import summary_text
from fairtrial.store.index import TrialIndex
from fairtrial.text.values import parse_json, to_json

if TYPE_CHECKING:
    from fairtrial.audit.findings import Audit
    from fairtrial.experiment import compared


class _Answer(ABC):
    outcome: Outcome

    @property
    def exit_code(self) -> int:
        """As on the command line."""
        return EXIT_CODES[self.outcome]

    def __bool__(self) -> bool:
        return self.outcome is Outcome.GREEN

    def __repr__(self) -> str:
        return click.unstyle(self._text())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with the fields that `--json` prints."""
        return dict(parse_json(to_json(self._fields())))

    @abstractmethod
    def _text(self) -> str: ...

    @abstractmethod
    def _fields(self) -> Any: ...


class Run(_Answer):
    """A finished run, or another tool's results."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.summary: Summary = results.summary
        self.outcome = results.summary.outcome
        self.arms: dict[str, ArmSummary] = results.summary.arms
        self.comparisons: list[Comparison] = results.summary.comparisons
        self.rejected: tuple[Rejected, ...] = results.run.manifest.rejected
        self.id: str = results.run.manifest.id
        self.folder: Path = results.run.folder

    def __fspath__(self) -> str:
        return str(self.folder)

    def verdicts(self, arm: str | None = None) -> dict[str, Verdict]:
        """Each case's verdict over its repeats. A rejected case is NO_RUN. With one arm, it need not be named."""
        if arm is None and len(self.arms) == 1:
            (arm,) = self.arms
        if arm is None or arm not in self.arms:
            raise BadInput(f"Name one of the run's arms. {suggest(arm or '', self.arms)}")
        grid = self.results.tally.grid
        return dict(zip(grid.ids, map(row_verdict, grid.rows(arm)), strict=True))

    def trials(self) -> Iterator[Trial]:
        """The whole trials, by case, arm and repeat, read as they are asked for."""
        yield from TrialIndex(self.results.run)

    def _text(self) -> str:
        return summary_text(self.results, None)

    def _fields(self) -> Any:
        about = {"run": self.folder, "id": self.id, "seal": self.results.run.digest, "rejected": self.rejected}
        return about | {name: getattr(self.summary, name) for name in Summary.__struct_fields__ if name != "grid"}


class Compared(_Answer):
    """Arms compared. It is green only if a claim was stated with `require`, and holds."""

    def __init__(self, details: "compared.Compared") -> None:
        self.details = details
        self.outcome = details.outcome
        self.arms = details.arms
        self.comparisons = details.comparisons

    def _text(self) -> str:
        from fairtrial.report.compare import compared_text

        return compared_text(self.details)

    def _fields(self) -> Any:
        return self.details


class Audited(_Answer):
    def __init__(self, details: "Audit") -> None:
        self.details = details
        self.outcome = details.outcome
        self.findings = details.findings
        self.controls = details.controls

    def _text(self) -> str:
        from fairtrial.report.audit import audit_text

        return audit_text(self.details)

    def _fields(self) -> Any:
        return self.details
