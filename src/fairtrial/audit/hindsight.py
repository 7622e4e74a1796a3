"""What a finished run says about its suite."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from fairtrial.analysis.results import Results
from fairtrial.audit.documents import as_document
from fairtrial.audit.findings import PROOFS_KEPT, Audit, Finding, Gap, LabelScore, Proof
from fairtrial.checks.base import item_key
from fairtrial.records.trials import Trial, failed_checks
from fairtrial.records.verdicts import Verdict
from fairtrial.store.index import TrialIndex
from fairtrial.text.values import parse_json, plural

CEILING = 0.95


class Hindsight:
    def __init__(self, results: Results) -> None:
        self.results, self.index = results, TrialIndex(results.run)
        self.grid = grid = results.tally.grid
        self.shares = {arm: [_share(row) for row in grid.rows(arm)[: grid.kept]] for arm in grid.arms}
        """For each arm and case, the share of its decided trials that passed."""
        decided = {arm: [share for share in shares if share is not None] for arm, shares in self.shares.items()}
        self.rates = {arm: sum(shares) / len(shares) for arm, shares in decided.items() if shares}

    def report(self, audit: Audit) -> None:
        audit.findings += [*self._never_passes(), *self._weaker_wins(), *self._ceiling()]
        audit.label_scores = self._label_scores()
        by_case = zip(self.grid.ids, *self.shares.values(), strict=False)
        unknown = [case for case, *shares in by_case if None in shares and not any(shares)]
        if unknown := unknown + self.grid.ids[self.grid.kept :]:
            audit.not_audited.append(
                Gap("The run left these cases undecided on an arm, and no arm passed them.", unknown)
            )

    def _failure(self, index: int, arm: str) -> Proof:
        trials = (self.index.get(index, arm, repeat) for repeat in range(1, self.grid.repeats + 1))
        trial = next(trial for trial in trials if trial and trial.verdict is Verdict.FAIL)
        return Proof(trial.case, f"on {arm}, {trial.reason}", trial.evidence.output, expected_of(trial))

    def _never_passes(self) -> Iterator[Finding]:
        known = self.results.tally.known_failures
        by_case = enumerate(zip(*self.shares.values(), strict=True))
        if never := [index for index, shares in by_case if set(shares) == {0} and index not in known]:
            best = max(self.rates, key=self.rates.__getitem__)
            yield Finding(
                "never_passes",
                "review",
                [self.grid.ids[index] for index in never],
                f"No arm ever passed {len(never):,} of {plural(self.grid.kept, 'case')}.",
                "Read them: the gold may be wrong, or the check may want what the input never asked for.",
                [self._failure(index, best) for index in never[:PROOFS_KEPT]],
            )

    def _weaker_wins(self) -> Iterator[Finding]:
        wins: dict[int, tuple[str, str]] = {}
        for strong, weak in combinations(sorted(self.rates, key=self.rates.__getitem__, reverse=True)[:20], 2):
            pairs = enumerate(zip(self.shares[strong], self.shares[weak], strict=True))
            for index, (high, low) in pairs if self.rates[strong] > self.rates[weak] else ():
                if high is not None and low is not None and low - high > 0.5:
                    wins.setdefault(index, (strong, weak))
        if wins:
            (strong, weak), count = Counter(wins.values()).most_common(1)[0]
            yield Finding(
                "weaker_wins",
                "review",
                [self.grid.ids[index] for index in sorted(wins)],
                f"A weaker arm wins {plural(len(wins), 'case')}: {weak} ({self.rates[weak]:.0%}) passes {count:,} "
                f"that {strong} ({self.rates[strong]:.0%}) fails.",
                "Read the stronger arm's answers: they may be right in a way that the grader does not know.",
                [self._failure(index, arms[0]) for index, arms in list(wins.items())[:PROOFS_KEPT]],
            )

    def _ceiling(self) -> Iterator[Finding]:
        if high := {arm: rate for arm, rate in self.rates.items() if rate >= CEILING}:
            by_case = zip(self.grid.ids, *(self.shares[arm] for arm in high), strict=False)
            yield Finding(
                "ceiling",
                "review",
                [case for case, *shares in by_case if set(shares) == {1}],
                f"Little room is left for a gain: {', '.join(f'{a} passes {r:.0%}' for a, r in high.items())}.",
                "Add harder cases. These still guard against regressions.",
            )

    def _label_scores(self) -> list[LabelScore]:
        """From the stored results of `includes` and `not_includes`, so nothing of the run's own is executed."""
        run = self.results.run
        shared = _label_checks(run.manifest.suite)
        own = [_label_checks(parse_json(case.own)) if case.own else {} for case in run.cases()]
        counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for trial in self.index if shared or any(own) else ():
            for label, outcome in _outcomes(trial, shared | own[trial.index]):
                counts[trial.arm, label][outcome] += 1
        return [_score(arm, label, count) for (arm, label), count in sorted(counts.items())]


def _share(row: bytes) -> float | None:
    decided = row.count(b"P") + row.count(b"F")
    return row.count(b"P") / decided if decided else None


def expected_of(trial: Trial) -> Any:
    return next((check.expected for check in failed_checks(trial)), None)


def _label_checks(settings: Any) -> dict[str, bool]:
    """By the name of each check on labels, whether they must fire."""
    checks = settings.get("checks") if isinstance(settings, dict) else None
    entries = [entry for entry in (checks if isinstance(checks, list) else [checks]) if isinstance(entry, dict)]
    return {
        str(entry.get("name") or operator): operator == "includes"
        for entry in entries
        for operator in ("includes", "not_includes")
        if operator in entry
    }


def _outcomes(trial: Trial, checks: dict[str, bool]) -> Iterator[tuple[str, str]]:
    outcomes: dict[str, str] = {}
    for check in trial.checks:
        must = checks.get(check.name, checks.get(check.name.partition(" ")[0]))
        if must is None or check.passed is None or not isinstance(check.expected, list):
            continue
        listed = as_document(trial.evidence.output if check.actual is None else check.actual)
        fired = set(map(item_key, listed)) if isinstance(listed, list) else set()
        outcomes = dict.fromkeys(fired, "unstated") | outcomes
        for label in map(item_key, check.expected):
            fires = must if check.passed else label in fired
            outcomes[label] = ("hit" if fires else "missed") if must else "false" if fires else "quiet"
    return iter(outcomes.items())


def _score(arm: str, label: str, count: Counter[str]) -> LabelScore:
    hits, false, missed = count["hit"], count["false"], count["missed"]
    precision = hits / (hits + false) if hits + false else None
    return LabelScore(
        arm, label, hits, false, missed, count["unstated"], precision, hits / (hits + missed) if hits + missed else None
    )
