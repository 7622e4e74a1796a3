"""The trials that a run takes over from the one that it continues. No decided trial is ever rolled again."""

from collections.abc import Callable, Iterator

from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import Verdict
from fairtrial.store.reader import StoredRun
from fairtrial.store.writer import RunWriter

TRIED_AGAIN = frozenset({Verdict.ENV_ERROR, Verdict.NOT_CONFIGURED, Verdict.NO_RUN})


def carry(run: StoredRun, writer: RunWriter, again: Callable[[Trial], bool] = lambda _: False) -> Iterator[Trial]:
    """`again` picks further trials to leave behind."""
    for trial in run.trials():
        if trial.verdict not in TRIED_AGAIN and not again(trial):
            run.copy_files(whole := run.whole(trial), writer.blobs.put)
            yield whole
