"""A calibration of the judges of one check of a run, and the run's pass rate corrected for their errors."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from fairtrial.errors import BadInput, suggest
from fairtrial.judging.calibration import Corrected, Report, cards
from fairtrial.judging.items import UNREADABLE, Item, Scheme
from fairtrial.judging.run_labels import Labels
from fairtrial.records.judging import Judgement
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import Cause, Outcome, Verdict
from fairtrial.stats.agreement import Stratum, corrected_rate
from fairtrial.store.reader import StoredRun
from fairtrial.text.classes import FAIL, PASS
from fairtrial.text.values import as_text

PANEL = "panel"
_GRADED = (Cause.PASSED, Cause.CHECK_FAILED, Cause.CHECK_UNDECIDED)


class _Arm:
    """An arm's trials, sorted by who decided them."""

    def __init__(self) -> None:
        self.judged: Counter[str] = Counter()
        """By the judges' verdict, where nothing else stood in the way of a pass."""
        self.certain: Counter[bool] = Counter()
        self.labelled: dict[str, list[Item]] = defaultdict(list)
        self.units: set[str] = set()

    def add(self, trial: Trial, unit: str, check: str, item: Item | None) -> None:
        own = [result.passed for result in trial.checks if result.name == check]
        others = _all(result.passed for result in trial.checks if result.gating and result.name != check)
        if own and others == PASS and trial.cause in _GRADED:
            self.judged[_all(own)] += 1
            self.labelled[_all(own)] += [item] if item else []
        elif trial.verdict is Verdict.PASS or (trial.verdict is Verdict.FAIL and not _judges_alone(trial, others)):
            self.certain[trial.verdict is Verdict.PASS] += 1
        else:
            return
        self.units.add(unit)

    def corrected(self, planned: int) -> Corrected:
        n = self.judged.total() + self.certain.total()
        strata = [Stratum(count / n, float(passed), math.inf) for passed, count in self.certain.items()]
        for verdict, count in self.judged.items():
            items = self.labelled[verdict]
            rate = sum(item.label == PASS for item in items) / len(items) if items else None
            strata.append(Stratum(count / n, rate, len({item.unit for item in items})))
        decided, labelled = n - self.judged[UNREADABLE], sum(map(len, self.labelled.values()))
        as_judged = (self.judged[PASS] + self.certain[True]) / decided if decided else None
        return Corrected(as_judged, *corrected_rate(strata, len(self.units)), labelled, n, planned - n)


def _judges_alone(trial: Trial, others: str) -> bool:
    """It failed on the judges' word only, and would be undecided without it."""
    return trial.cause is Cause.CHECK_FAILED and others == UNREADABLE


def _all(votes: Iterable[bool | None]) -> str:
    """One verdict over the turns of a conversation."""
    given = set(votes)
    return FAIL if False in given else UNREADABLE if None in given else PASS


def calibrate_run(run: StoredRun, labels: Labels, check: str | None, passing: Collection[str]) -> Report:
    check, manifest = _the_check(run, check), run.manifest
    by_judge: dict[str, list[Item]] = defaultdict(list)
    arms = {name: _Arm() for name in manifest.arms}
    units = [(case.tags or {}).get(manifest.cluster or "", case.id) for case in run.cases()]
    for trial in run.trials():
        label = labels.values.get((trial.case, trial.arm, trial.repeat))
        found = _items(run, trial, units[trial.index], check, label) if label else {}
        for judge, item in found.items():
            by_judge[judge].append(item)
        arms[trial.arm].add(trial, units[trial.index], check, found.get(PANEL))
    items = [item for found_items in by_judge.values() for item in found_items]
    if not items:
        raise BadInput(f"None of the trials that the judges of `{check}` were asked about has a label.")
    scheme = Scheme(by_judge[PANEL], passing)
    _apply(scheme, items)
    if len(by_judge) == 2 and items[0].swapped is None:
        del by_judge[PANEL]
    why_not = labels.doubt or labels.not_random or ("" if scheme.kind == "pass or fail" else _NOT_PASSES)
    planned = (manifest.counts.kept + len(manifest.rejected)) * manifest.repeats
    rated = {name: arm for name, arm in arms.items() if any(arm.labelled.values()) and not why_not}
    return Report(
        outcome=Outcome.UNDECIDED if labels.doubt else Outcome.MEASURED,
        source=f"the check `{check}` of the run {manifest.id}",
        labels=labels.source,
        corrected={name: arm.corrected(planned) for name, arm in rated.items()},
        notes=_notes(labels, why_not, [name for name in arms if name not in rated]),
        judges=cards(by_judge, scheme),
    )


_NOT_PASSES = "the labels are not passes and failures; --pass says which of them are passes"


def _apply(scheme: Scheme, items: list[Item]) -> None:
    if scheme.kind == "classes" or (scheme.kind == "scores" and all(item.score is None for item in items)):
        raise BadInput(f"The judges passed or failed each trial, but {_NOT_PASSES}.")
    if scheme.kind == "scores":
        for item in items:
            item.verdict = as_text(item.score)
    scheme.apply(items)


def _notes(labels: Labels, why_not: str, uncorrected: list[str]) -> list[str]:
    if labels.doubt:
        return [f"These labels do not count yet, since {labels.doubt}."]
    if why_not:
        return [f"The pass rate is not corrected, since {why_not}."]
    return [f"The arm `{name}` has no labels, and a judge's errors on another arm may differ." for name in uncorrected]


def _the_check(run: StoredRun, wanted: str | None) -> str:
    names = [use.name for use in run.manifest.checks if use.llm_assisted]
    if not names:
        raise BadInput(f"The run {run.manifest.id} has no `judge` check, so there is no judge to calibrate.")
    if wanted is None and len(names) > 1:
        raise BadInput(f"Say with --check which statement the labels are about: {', '.join(names)}.")
    if wanted is not None and wanted not in names:
        raise BadInput(f"--check: the run has no judge check `{wanted}`. {suggest(wanted, names)}")
    return wanted or names[0]


def _items(run: StoredRun, trial: Trial, unit: str, check: str, label: str) -> dict[str, Item]:
    """For each judge that was asked, and for the panel."""
    results = [result for result in trial.checks if result.name == check]
    replies: dict[str, list[Judgement]] = defaultdict(list)
    for judgement in (judgement for result in results for judgement in result.judgements):
        replies[judgement.route].append(judgement)
    several = len(run.manifest.arms) > 1 or run.manifest.repeats > 1
    name = f"{trial.case} / {trial.arm} / {trial.repeat}" if several else trial.case
    length = len(as_text(run.whole(trial).evidence.output))

    def item(votes: Iterable[bool | None], scores: list[float | None], swapped: list[bool | None]) -> Item:
        score = None if None in scores else sum(filter(None, scores)) / len(scores)
        return Item(name, unit, label, _all(votes), _all(swapped) if swapped else None, score, length)

    found = {
        route: item([j.vote for j in own if not j.swapped], [j.score for j in own], [j.vote for j in own if j.swapped])
        for route, own in replies.items()
    }
    scores = [(result.metrics or {}).get("score") for result in results]
    return found and found | {PANEL: item((result.passed for result in results), scores, [])}
