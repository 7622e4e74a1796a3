"""One run, or several, as a study."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from fairtrial.analysis.comparison import changed_cases, matching_arms
from fairtrial.analysis.contrasts import Samples, samples_of
from fairtrial.analysis.grading import grading_differences
from fairtrial.analysis.grid import Grid, pair_cases, row_verdict
from fairtrial.analysis.measures import measure
from fairtrial.analysis.ratings import Ratings, read_ratings
from fairtrial.analysis.results import Results
from fairtrial.experiment.study import Column, Effort, Failures, Study
from fairtrial.records.runs import Manifest
from fairtrial.records.verdicts import POLICY, Cause, Verdict
from fairtrial.store.triage import read_notes, standing_notes
from fairtrial.text.values import plural


def study_of_runs(runs: list[Results]) -> Study:
    """With several, each arm is compared with its counterpart in the first run."""
    clash = len({arm for run in runs for arm in run.summary.arms}) < sum(len(run.summary.arms) for run in runs)
    ids, notes, unfair, pairs = list(runs[0].tally.grid.ids), list[str](), list[str](), []
    tagged: dict[tuple[str, str], dict[int, None]] = defaultdict(dict)
    columns: dict[str, Column] = {}
    names: list[dict[str, str]] = []
    for run, label in zip(runs, _labels(runs), strict=True):
        arms = run.summary.arms
        names.append({arm: arm if not clash else label if len(arms) == 1 else f"{label}:{arm}" for arm in arms})
        numbers, ratings = _numbers(runs[0], run, ids), read_ratings(run.run.folder)
        columns |= {names[-1][arm]: _column(run, arm, numbers, ratings) for arm in arms}
        for tag, cases in run.tally.tagged.items():
            tagged[tag].update(dict.fromkeys(numbers[index] for index in cases))
        notes += _notes(run, label, ratings)
        if len(names) > 1:
            pairs += [(names[0][old], names[-1][new]) for new, old in _counterparts(runs[0], run).items()]
            unfair += _unfair(runs[0], run, label)
    baseline, *others = columns
    cluster = next(filter(None, (run.run.manifest.cluster for run in runs)), None)
    name = " and ".join(dict.fromkeys(run.summary.name for run in runs))
    pairs = pairs or [(baseline, arm) for arm in others]
    tags = {tag: list(cases) for tag, cases in tagged.items()}
    return Study(name, ids, columns, pairs, tags, cluster, notes + unfair, runs, graded_alike=not unfair)


def _unfair(first: Results, run: Results, label: str) -> list[str]:
    """Another tool's grading cannot be held against ours, so nothing is said of it."""
    old, new = first.run.manifest, run.run.manifest
    if _tool(old) and _tool(old) == _tool(new):
        return _unlike_logs(first.tally.grid, run.tally.grid, label)
    differences = grading_differences(old, new)
    if old.suite and new.suite and (changed := changed_cases(first.tally.grid, run.tally.grid)):
        differences.append(f"the content of {plural(len(changed), 'case')}")
    said = (
        f"{label} differs in {', '.join(differences[:5])}, so the difference may not be the arm's. Regrade the first."
    )
    return [said] if differences else []


def _tool(manifest: Manifest) -> str:
    return manifest.origin.source.partition(":")[0] if manifest.origin and manifest.origin.kind == "import" else ""


def _unlike_logs(old: Grid, new: Grid, label: str) -> list[str]:
    """Inspect numbers any task's samples from 1. A sample that a log lacks has no content to tell by."""
    pairs = ((i, earlier) for i, earlier in enumerate(pair_cases(old, new)) if earlier is not None)
    contents = ((old.digest(earlier).strip(), new.digest(i).strip()) for i, earlier in pairs)
    changed = sum(1 for before, after in contents if before and after and before != after)
    said = f"{label} differs in the content or grading of {plural(changed, 'case')}"
    return [f"{said}, so the difference may not be the arm's."] if changed else []


def _labels(runs: list[Results]) -> list[str]:
    manifests = [run.run.manifest for run in runs]
    labels = [m.origin.source if m.origin and m.origin.kind == "import" else m.id for m in manifests]
    return [f"{label} ({place})" if labels.count(label) > 1 else label for place, label in enumerate(labels, 1)]


def _numbers(first: Results, run: Results, ids: list[str]) -> list[int]:
    """For each of the run's cases, its place in `ids`, which grows by those that the first run lacks."""
    grid, numbers = run.tally.grid, []
    added = {name: number for number, name in enumerate(ids) if number >= len(first.tally.grid.ids)}
    for name, number in zip(grid.ids, pair_cases(first.tally.grid, grid), strict=True):
        if number is None and (number := added.get(name)) is None:
            number = len(ids)
            ids.append(name)
        numbers.append(number)
    return numbers


def _counterparts(first: Results, run: Results) -> dict[str, str]:
    old, new = first.tally.grid, run.tally.grid
    return matching_arms(old, new) or dict.fromkeys(new.arms, next(iter(old.arms)))


def _column(run: Results, arm: str, numbers: list[int], ratings: dict[str, Ratings]) -> Column:
    grid, summary, manifest, stop = run.tally.grid, run.summary.arms[arm], run.run.manifest, run.summary.sequential
    rows = dict(zip(numbers, grid.rows(arm), strict=True))
    for index in range(stop.cases_run, grid.kept) if stop and stop.stopped_early else ():
        del rows[numbers[index]]
    # A check's metric goes by its bare name too.
    names = [n for n, m in summary.measures.items() if "." not in n or summary.measures.get(n.rpartition(".")[2]) != m]
    rated = {question: _rated(run, arm, each) for question, each in ratings.items() if each.scores()}
    samples = {name: samples_of(run.tally, arm, name) for name in names} | rated
    measures = {name: found for name, each in rated.items() if (found := measure(each.values.tolist()))}
    renumbered = np.array(numbers, dtype=np.intp)
    sources = {manifest.id, *([manifest.origin.source] if manifest.origin and manifest.origin.kind != "import" else [])}
    if summary.reused:
        sources |= {trial.reused for trial in run.run.trials() if trial.reused and trial.arm == arm}
    return Column(
        dict(rows),
        replace(summary, measures=summary.measures | measures),
        {name: Samples(renumbered[each.cases], each.values) for name, each in samples.items()},
        Failures(_by_check(run, arm), _by_class(run, arm)),
        _effort(run, arm),
        tuple(use.name for use in manifest.checks if not use.gating),
        frozenset(question for question in rated if ratings[question].disputed),
        frozenset((source, arm) for source in sources),
    )


def _rated(run: Results, arm: str, ratings: Ratings) -> Samples:
    places = {name: index for index, name in enumerate(run.tally.grid.ids)}
    own = [(places[case], value) for (case, on, _), value in ratings.scores().items() if on == arm and case in places]
    return Samples(np.array([case for case, _ in own], dtype=np.intp), np.array([value for _, value in own], float))


def _by_check(run: Results, arm: str) -> dict[str, int]:
    probes = {use.name for use in run.run.manifest.checks if not use.gating}
    counts: Counter[str] = Counter()
    for (cause, _, results), count in run.tally.arms[arm].patterns.items():
        failed = sorted({name for name, passed in results if passed is False} - probes)
        if POLICY[cause].verdict is Verdict.FAIL:
            counts.update(dict.fromkeys(failed if failed and cause is Cause.CHECK_FAILED else [cause.value], count))
    return dict(counts.most_common())


def _by_class(run: Results, arm: str) -> dict[str, int]:
    grid, notes = run.tally.grid, standing_notes(read_notes(run.run.folder), arm)
    rows = zip(grid.ids, grid.rows(arm), strict=True) if notes else ()
    failing = (notes.get(case) for case, row in rows if row_verdict(row) in (Verdict.FAIL, Verdict.FLAKY))
    classes = (f"{note.blame}{'' if note.confirmed else ' (unconfirmed)'}" if note else "untriaged" for note in failing)
    return dict(Counter(classes).most_common())


def _effort(run: Results, arm: str) -> Effort:
    tallied, shape = run.tally.arms[arm], (-1, run.tally.grid.repeats)
    if "seconds" not in tallied.measures:
        return Effort()
    seconds, letters = np.array(tallied.measures["seconds"]), np.frombuffer(bytes(tallied.letters), np.uint8)
    passed = (letters == ord("P")).reshape(shape)
    so_far = seconds.reshape(shape).cumsum(axis=1)[np.arange(len(passed)), passed.argmax(axis=1)]
    # A trial that ran and was not timed may have been the longest.
    total = float(seconds[letters != ord(".")].sum())
    each = total / int(passed.sum()) if passed.any() and total == total else None
    return Effort(each, measure(so_far[passed.any(axis=1)].tolist()))


def _notes(run: Results, label: str, ratings: dict[str, Ratings]) -> Iterator[str]:
    if run.run.seal is None:
        yield f"The run {label} is not finished: the trials that it lacks are undecided."
    for name, arm in run.summary.arms.items():
        if len(arm.versions) > 1:
            yield f"On {name}, more than one version answered: {', '.join(list(arm.versions)[:5])}."
    for question, rated in ratings.items():
        said = f"The blind ratings `{question}` are {rated.source}; {rated.agreement.sentence}"
        if not rated.scores():
            yield f"{said}. They do not count as a measure."
        elif rated.disputed:
            yield f"{said}. Raters still disagree on {plural(len(rated.disputed), 'output')}, so no interval is given."
        else:
            yield f"{said}."
