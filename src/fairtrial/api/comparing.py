"""Compares the arms of one run, of several runs or other tools' files, or of a table."""

import os
from collections.abc import Sequence
from pathlib import Path

from fairtrial.analysis.results import Results
from fairtrial.api.opening import open_foreign, open_results
from fairtrial.errors import BadInput
from fairtrial.experiment.compared import Asked, Compared
from fairtrial.experiment.comparing import compare_study
from fairtrial.experiment.from_table import Layout, study_of_table
from fairtrial.experiment.study import Study
from fairtrial.text.masking import Masker
from fairtrial.text.tables import TableOptions

Source = str | os.PathLike[str] | Results


class Table(TableOptions, frozen=True, kw_only=True):
    """How to read a table. By default its columns are `case`, `arm` and `score`."""

    case: str | None = None
    arm: str | None = None
    score: str | None = None
    tags: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()
    scale: tuple[float, float] | None = None


def compare(
    sources: Sequence[Source], asked: Asked | None = None, table: Table | None = None, runs: Path | None = None
) -> Compared:
    asked, table = asked or Asked(), table or Table()
    for name, value, most in (("alpha", asked.alpha, 0.5), ("margin", asked.margin, 1)):
        if value is not None and not 1e-9 < value < most:
            raise BadInput(f"--{name} must be above 0 and below {most}, such as 0.05.")
    return Masker({}).value(compare_study(_study(sources or ["latest"], asked, table, runs), asked), None)


def _study(sources: Sequence[Source], asked: Asked, table: Table, runs: Path | None) -> Study:
    first = sources[0]
    if table != Table() and (len(sources) > 1 or isinstance(first, Results)):
        raise BadInput("Columns can be named for one table only. Put all the arms' rows in it.")
    if len(sources) == 1 and not isinstance(first, Results) and (table != Table() or os.path.isfile(first)):
        if table != Table() or (foreign := open_foreign(os.fspath(first))) is None:
            return study_of_table(Path(first), _layout(table, asked), table)
        sources = [foreign]
    from fairtrial.experiment.from_runs import study_of_runs

    return study_of_runs([s if isinstance(s, Results) else open_results(os.fspath(s), runs) for s in sources])


def _layout(table: Table, asked: Asked) -> Layout:
    return Layout(
        case=table.case or (None if asked.unpaired else "case"),
        arm=table.arm,
        score=table.score or "score",
        cluster=asked.cluster,
        tags=table.tags,
        measures=table.measures,
        scale=table.scale or (0.0, 1.0),
    )
