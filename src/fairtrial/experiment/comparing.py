"""Compares the arms of a study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from msgspec.structs import replace

from fairtrial.analysis.comparison import Comparison, Side, compare_on
from fairtrial.analysis.contrasts import Samples, contrast
from fairtrial.analysis.frontier import Frontier, frontier
from fairtrial.analysis.grid import MISSING
from fairtrial.analysis.measures import Contrast
from fairtrial.analysis.rates import Counts, pass_rate
from fairtrial.analysis.scores import Row, Score
from fairtrial.analysis.sequential import compare_in_order
from fairtrial.analysis.slices import MAX_VALUES, Slice, slices
from fairtrial.analysis.summary import ArmSummary, compare_arms, verdict_counts
from fairtrial.analysis.terms import Terms, terms_of
from fairtrial.errors import BadInput, suggest
from fairtrial.experiment.compared import Asked, Compared, Pairing
from fairtrial.experiment.study import Column, Study
from fairtrial.experiment.unpaired import compare_unpaired
from fairtrial.records.gate import Claim
from fairtrial.records.verdicts import Outcome, Verdict
from fairtrial.text.values import digest, plural

_ALL_FAILED = bytes(ord("P") if letter == ord("P") else ord("F") for letter in range(256))
_NO_SAMPLES = Samples(np.empty(0, np.intp), np.empty(0))
_CLAIMS: tuple[Claim, ...] = ("better", "no_worse", "equivalent")


def compare_study(study: Study, asked: Asked) -> Compared:
    return _Comparer(replace(study, cluster=asked.cluster or study.cluster), asked).compared()


class _Comparer:
    def __init__(self, study: Study, asked: Asked) -> None:
        self.study, self.asked = study, asked
        self.pairs = _pairs(study, asked)
        shown = {name for pair in self.pairs for name in pair} or set(study.columns)
        self.columns = {name: column for name, column in study.columns.items() if name in shown}
        if asked.undecided == "fail":
            self.columns = {name: _undecided_failed(column) for name, column in self.columns.items()}
        self.clusters = study.clusters()
        self.run = study.runs[0] if len(study.runs) == 1 else None
        manifest = self.run and self.run.run.manifest
        own = terms_of(manifest.plan, manifest.gate) if manifest else Terms()
        claim = asked.require or ("no_worse" if asked.margin and own.claim == "better" else own.claim)
        self.terms = Terms(asked.alpha or own.alpha, asked.margin or own.margin, claim, own.sides)
        self.each = self.terms.shared_by(len(self.pairs))
        self.seed = asked.seed if asked.seed is not None else manifest.seed if manifest else 0
        self.stopped = bool(self.run and self.run.summary.sequential)
        self._require_possible()

    def _require_possible(self) -> None:
        asked, cluster, tags = self.asked, self.study.cluster, {tag for tag, _ in self.study.tagged}
        refused = {
            f"--cluster: no case has a `{cluster}`. {suggest(cluster or '', tags)}": asked.cluster
            and cluster not in tags,
            "--sequential and --unpaired take cases as independent, so neither goes with clusters.": (
                cluster and (asked.sequential or asked.unpaired or self.stopped)
            ),
            "--unpaired does not go with the sequential rule.": asked.unpaired and (asked.sequential or self.stopped),
            f"--require {asked.require} needs a --margin.": asked.require in _CLAIMS[1:] and not self.terms.margin,
            "There is only one arm, so nothing can be compared.": not self.pairs
            and (asked.require or asked.sequential),
            "--seed: this run's order decided where it stopped, so it can be replayed in no other.": (
                self.run and self.stopped and asked.sequential and self.seed != self.run.run.manifest.seed
            ),
        }
        if any(refused.values()):
            raise BadInput(*(problem for problem, holds in refused.items() if holds))

    def side(self, name: str, cases: Sequence[int]) -> Side:
        rows, clusters = self.columns[name].rows, self.clusters
        chosen = [rows.get(case, MISSING) for case in cases]
        return Side(name, chosen, self.columns[name].summary.broken, clusters and [clusters[case] for case in cases])

    def shared(self, *names: str) -> list[int]:
        first, *others = (self.columns[name].rows for name in names)
        common = set(first).intersection(*others)
        return list(first) if len(common) == len(first) else [case for case in first if case in common]

    def comparison(self, baseline: str, arm: str, cases: Sequence[int]) -> Comparison:
        terms = self.each
        if self.columns[baseline].evidence & self.columns[arm].evidence:
            # The same trials on both sides agree by construction, which is no evidence that the arms do.
            terms = replace(terms, margin=None, claim="better")
        if self.asked.unpaired:
            return compare_unpaired(terms, *(self.side(name, self.shared(name)) for name in (baseline, arm)))
        if self.run and self.stopped:
            owed = [case for case in cases if case < self.run.tally.grid.kept]
            return compare_arms(self.run.tally, [self.side(baseline, owed), self.side(arm, owed)], terms)[0]
        if self.asked.sequential:
            cases = sorted(cases, key=lambda case: digest((self.seed, self.study.ids[case])))
        method = compare_in_order if self.asked.sequential else compare_on
        return method(terms, self.side(baseline, cases), self.side(arm, cases))

    def pairing(self, found: Comparison) -> Pairing:
        old, new = self.columns[found.baseline].rows, self.columns[found.arm].rows
        only = [[] if self.asked.unpaired else sorted(a.keys() - b.keys()) for a, b in ((old, new), (new, old))]
        if any(only):
            found = self.comparison(found.baseline, found.arm, list(old | new))
        names = ([self.study.ids[case] for case in cases] for cases in only)
        return Pairing(found.baseline, found.arm, next(names), next(names), _claims(found))

    def compared(self) -> Compared:
        if self.run and self.run.run.manifest.baseline and self.as_it_ran:
            comparisons = self.run.summary.comparisons
            pairings = [Pairing(found.baseline, found.arm, [], [], _claims(found)) for found in comparisons]
        else:
            comparisons = [self.comparison(*pair, self._paired(*pair)) for pair in self.pairs]
            pairings = list(map(self.pairing, comparisons))
        arms = {name: self.summary(name) for name in self.columns}
        confirmatory = self.run and self.run.summary.status == "confirmatory" and self.as_it_ran
        return Compared(
            name=self.study.name,
            outcome=self.outcome(arms, pairings),
            status="confirmatory" if confirmatory else "exploratory",
            arms=arms,
            comparisons=comparisons,
            pairings=pairings,
            required=self.asked.require,
            cases_used=max((found.cases_used for found in comparisons if found.cases_used is not None), default=None),
            measures=[] if self.asked.unpaired else [found for pair in self.pairs for found in self.contrasts(*pair)],
            effort={name: column.effort for name, column in self.columns.items()},
            probes=self.probes(),
            failures={name: column.failures for name, column in self.columns.items()},
            slices=self.slices(),
            frontier=self.frontier(),
            plans=[run.summary.plan for run in self.study.runs if run.summary.plan],
            notes=[*self.study.notes, *self.notes()],
        )

    @property
    def as_it_ran(self) -> bool:
        return self.asked == Asked()

    def _paired(self, baseline: str, arm: str) -> list[int]:
        if not (cases := self.shared(baseline, arm)) and not self.asked.unpaired:
            raise BadInput(
                f"`{baseline}` and `{arm}` share no case. If they were given different ones, use --unpaired."
            )
        return cases

    def summary(self, name: str) -> ArmSummary:
        summary = self.columns[name].summary
        if self.clusters is None:
            return summary
        side = self.side(name, self.shared(name))
        return replace(summary, pass_rate=pass_rate(side.rows, side.clusters))

    def outcome(self, arms: dict[str, ArmSummary], pairings: list[Pairing]) -> Outcome:
        if (claim := self.asked.require) is None:
            return Outcome.UNDECIDED if any(arm.undecided == arm.planned for arm in arms.values()) else Outcome.MEASURED
        if not self.study.graded_alike:
            return Outcome.UNDECIDED
        outcomes = {pairing.claims.get(claim, Outcome.UNDECIDED) for pairing in pairings}
        for run in self.study.runs:
            outcomes |= {condition.outcome for condition in run.summary.gate if condition.arm is None}
        return next(outcome for outcome in (Outcome.RED, Outcome.UNDECIDED, Outcome.GREEN) if outcome in outcomes)

    def contrasts(self, baseline: str, arm: str) -> Iterator[Contrast]:
        old, new = self.columns[baseline], self.columns[arm]
        if not (names := dict.fromkeys((*old.samples, *new.samples))):
            return
        cases = self.shared(baseline, arm)
        sides = self.side(baseline, cases), self.side(arm, cases)
        places = np.full(len(self.study.ids), len(cases))
        places[cases] = np.arange(len(cases))
        for name in names:
            before, after = (column.samples.get(name, _NO_SAMPLES) for column in (old, new))
            samples = Samples(places[before.cases], before.values), Samples(places[after.cases], after.values)
            found = contrast(name, sides, samples, Terms(self.each.alpha), self.seed)
            yield replace(found, low=None, high=None, p=None) if name in old.unsettled | new.unsettled else found

    def probes(self) -> dict[str, dict[str, Counts]]:
        found: dict[str, dict[str, Counts]] = {}
        for name, column in self.columns.items():
            for probe in column.probes:
                found.setdefault(probe, {})[name] = column.summary.checks[probe]
        return found

    @cached_property
    def common(self) -> list[int]:
        """The cases that every arm has."""
        return self.shared(*self.columns)

    @cached_property
    def sides(self) -> list[Side]:
        names = dict.fromkeys((*(name for pair in self.pairs for name in pair), *self.columns))
        return [self.side(name, self.common) for name in names]

    def slices(self) -> list[Slice]:
        if not self.study.tagged:
            return []
        places = {case: place for place, case in enumerate(self.common)}
        tagged = {tag: [places[c] for c in cases if c in places] for tag, cases in self.study.tagged.items()}
        one_baseline = len({baseline for baseline, _ in self.pairs}) == 1 and not self.stopped
        return slices(self.sides, tagged, self.each if one_baseline else None, self.study.cluster)

    def frontier(self) -> Frontier | None:
        if len(self.columns) < 3 or not self.common:
            return self.run.summary.frontier if self.run and self.as_it_ran else None
        return frontier(self.sides, {name: c.summary.measures for name, c in self.columns.items()}, self.terms)

    def notes(self) -> Iterator[str]:
        if self.run and self.run.summary.plan and not self.as_it_ran:
            yield "This comparison is exploratory: its options are not those of the plan."
        for tag, values in Counter(tag for tag, _ in self.study.tagged).items():
            if values > MAX_VALUES and tag != self.study.cluster:
                yield f"`{tag}` has {values:,} values, so it is not sliced by: the limit is {MAX_VALUES}."
        if self.asked.undecided == "fail":
            count = sum(self.study.columns[name].summary.undecided for name in self.columns)
            yield f"{plural(count, 'undecided trial')} counted as failed."
        for baseline, arm in self.pairs:
            if self.columns[baseline].evidence & self.columns[arm].evidence:
                yield f"{baseline} and {arm} share trials, which are no new samples, so no margin is tested."


def _pairs(study: Study, asked: Asked) -> list[tuple[str, str]]:
    for option, name in (("--baseline", asked.baseline), *(("--only", name) for name in asked.only)):
        if name is not None and name not in study.columns:
            raise BadInput(f"{option}: there is no arm `{name}`. {suggest(name, study.columns)}")
    if asked.baseline is None and not asked.only:
        return study.pairs
    baseline = asked.baseline or next(iter(asked.only if len(asked.only) > 1 else study.columns))
    return [(baseline, arm) for arm in dict.fromkeys(asked.only or study.columns) if arm != baseline]


def _claims(found: Comparison) -> dict[Claim, Outcome]:
    claims = _CLAIMS if found.margin else _CLAIMS[:1]
    return {claim: Terms(margin=found.margin, claim=claim).judge(found.low, found.high) for claim in claims}


@lru_cache(maxsize=4096)
def _failed(row: Row) -> Row:
    return row._replace(decided=row.trials) if isinstance(row, Score) else row.translate(_ALL_FAILED)


def _undecided_failed(column: Column) -> Column:
    summary = column.summary
    rows = {case: _failed(row) for case, row in column.rows.items()}
    scores, passed = list(rows.values()), summary.trials.get(Verdict.PASS, 0)
    trials = {verdict: n for verdict, n in ((Verdict.PASS, passed), (Verdict.FAIL, summary.planned - passed)) if n}
    letters = [row for row in scores if isinstance(row, bytes)]
    cases = verdict_counts(letters)[1] if letters else summary.cases
    return replace(
        column,
        rows=rows,
        summary=replace(summary, trials=trials, cases=cases, pass_rate=pass_rate(scores), undecided=0),
    )
