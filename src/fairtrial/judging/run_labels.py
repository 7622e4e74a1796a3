"""The labels on a run's trials: those beside it, those in a table, or those in its cases."""

from pathlib import Path

from msgspec import Struct

from fairtrial.analysis.ratings import Ratings, read_ratings
from fairtrial.errors import BadInput, suggest
from fairtrial.judging.columns import read_columns
from fairtrial.judging.items import is_label
from fairtrial.store.labels import RATING, TrialKey, read_labels
from fairtrial.store.reader import StoredRun
from fairtrial.text.tables import TableOptions
from fairtrial.text.values import as_text, digest, plural


class Labels(Struct, frozen=True):
    values: dict[TrialKey, str]
    source: str
    doubt: str | None = None
    """Why they do not count yet."""
    not_random: str | None = None
    """Why they are no random sample."""


def _only_labels(values: dict[TrialKey, str]) -> dict[TrialKey, str]:
    return {trial: value for trial, value in values.items() if is_label(value)}


def from_cases(run: StoredRun, variable: str) -> Labels:
    manifest, cases = run.manifest, list(run.cases())
    if len(manifest.arms) > 1:
        raise BadInput("--label: a case's label cannot stand for several arms' outputs. Give a table: --labels FILE.")
    if variable not in (names := {name for case in cases for name in case.vars}):
        raise BadInput(f"--label: the cases have no variable `{variable}`. {suggest(variable, sorted(names))}")
    values = {
        (case.id, manifest.arms[0], repeat + 1): as_text(case.vars.get(variable)).strip()
        for case in cases
        for repeat in range(manifest.repeats)
    }
    return Labels(_only_labels(values), f"labels from the cases' variable `{variable}`")


def from_table(run: StoredRun, path: Path, item: str | None, label: str, options: TableOptions) -> Labels:
    """The table needs the columns `arm` and `repeat` where the run has more than one."""
    manifest, values = run.manifest, dict[TrialKey, str]()
    needed = [label, *filter(None, [item]), *["arm"] * (len(manifest.arms) > 1), *["repeat"] * (manifest.repeats > 1)]
    known = {(trial.case, trial.arm, str(trial.repeat)): trial.repeat for trial in run.trials()}
    for place, row in list(read_columns(path, needed, ("case", "id", "arm", "repeat"), options)):
        case = row.get(item or ("case" if "case" in row else "id"), "")
        arm, repeat = row.get("arm", manifest.arms[0]), row.get("repeat", "1")
        if (case, arm, repeat) not in known:
            raise BadInput(
                f"{place}: the run has no trial of the case `{case}` on the arm `{arm}`, repeat {repeat}. "
                "--item names the column of the cases' ids; a blind sheet is read by `fairtrial rate import`."
            )
        if (trial := (case, arm, known[case, arm, repeat])) in values:
            raise BadInput(f"{place}: this trial of `{case}` is labelled twice. Keep one row.")
        values[trial] = row.get(label, "")
    return Labels(_only_labels(values), f"labels from {path}")


def beside(run: StoredRun, question: str | None) -> Labels:
    """A regrade has the labels of the run that it came from, wherever the output is still the same."""
    holder, seen = run, {run.folder}
    while not (found := read_ratings(holder.folder, blind_only=False)):
        origin = holder.manifest.origin
        folder = run.folder.parent / Path(origin.source).name if origin else run.folder
        if folder in seen or not (folder / "manifest.json").exists():
            raise BadInput(
                f"The run {run.manifest.id} has no labels. Have it rated (`fairtrial rate export`), "
                "or give a table with --labels FILE, or a variable of the cases with --label NAME."
            )
        holder = StoredRun(folder)
        seen.add(folder)
    # Labels that were not given blind, such as a spot check's, answer some other question unless they are named.
    rated = list(read_ratings(holder.folder))
    question = question or (rated[0] if len(rated) == 1 else RATING)
    if question not in found:
        raise BadInput(f"--question: there are no labels on `{question}`. {suggest(question, found)}")
    ratings = found[question]
    values = _only_labels(ratings.rated_once | ratings.settled)
    if holder is not run:
        same = _outputs(holder, values).items() & _outputs(run, values).items()
        values = {trial: values[trial] for trial, _ in same}
    blind = all(label.blind for label in read_labels(holder.folder, question))
    return Labels(values, ratings.source, _doubt(ratings), None if blind else "not all the labels were given blind")


def _outputs(run: StoredRun, wanted: dict[TrialKey, str]) -> dict[TrialKey, str]:
    whole = (run.whole(trial) for trial in run.trials() if (trial.case, trial.arm, trial.repeat) in wanted)
    return {(t.case, t.arm, t.repeat): digest([t.input, t.evidence.output, t.evidence.diff]) for t in whole}


def _doubt(ratings: Ratings) -> str | None:
    if ratings.agreement.alpha is not None and not ratings.agreement.is_enough:
        return f"the raters do not agree: {ratings.agreement.sentence}"
    if ratings.disputed:
        return f"the raters differ on {plural(len(ratings.disputed), 'output')}, which a third must settle"
    return None
