"""Adds up trials as they come, in flat memory. Live and stored runs go through this same code."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

from fairtrial.analysis.grid import LETTERS, MISSING, Grid
from fairtrial.analysis.scores import Clusters, clusters_of
from fairtrial.errors import BrokenSeal
from fairtrial.records.runs import Manifest
from fairtrial.records.trials import Case, Trial
from fairtrial.records.verdicts import Cause, Verdict
from fairtrial.text.values import digest, is_blank

EXAMPLES = 5
Pattern = tuple[Cause, bool, tuple[tuple[str, bool | None], ...]]
"""A trial's cause, whether its case is a known failure, and each check's result."""
_PASS, _FAIL, _MISSING = LETTERS[Verdict.PASS], LETTERS[Verdict.FAIL], MISSING[0]
_UNTIMED = frozenset({Cause.TIMEOUT, Cause.OVER_BUDGET, Cause.ENV_ERROR, Cause.RATE_LIMITED, Cause.KEY_REJECTED})


def has_crashed(trial: Trial) -> bool:
    """A check on the exit code or the status turns a crash into a failed check, but it is a crash all the same."""
    evidence = trial.evidence
    errored = evidence.exit_code or (isinstance(evidence.status, int) and evidence.status >= 400)
    silent = trial.cause is Cause.CHECK_FAILED and errored and (evidence.status or is_blank(evidence.output))
    return bool(trial.cause is Cause.CRASH or silent)


class ArmTally:
    def __init__(self, letters: bytearray) -> None:
        self.letters = letters
        self.patterns: Counter[Pattern] = Counter()
        self.measures: dict[str, array[float]] = defaultdict(lambda: array("d", [math.nan]) * len(letters))
        """By name, a value for each trial of the grid; NaN is unknown."""
        self.metric_checks: dict[str, set[str]] = defaultdict(set)
        """The checks that each metric came from."""
        self.outputs: array[int] = array("Q")
        """With repeats, a digest of the output of each decided trial that did not crash; 0 is unknown."""
        self.idle: array[int] = array("I")
        """The trials that crashed or showed no work. They are quick, cheap and alike, and that proves nothing."""
        self.versions: Counter[str] = Counter()
        self.crashed = self.reused = self.retried = self.unpriced = 0
        self.cost: float | None = None
        self.judge_cost: float | None = None
        self.judges_unpriced = 0

    def at_work(self, name: str) -> "array[float]":
        """A measure for each trial of the grid, with that of the idle ones unknown. Empty if none has it."""
        values = array("d", self.measures.get(name, ()))
        for slot in self.idle if values else ():
            values[slot] = math.nan
        return values


class Tally:
    def __init__(self, manifest: Manifest, cases: Iterable[Case]) -> None:
        self.manifest = manifest
        self.tagged: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("I"))
        self.known_failures: dict[int, str] = {}
        ids, digests, numbered = [], bytearray(), bytearray()
        for index, case in enumerate(cases):
            ids.append(case.id)
            digests += bytes.fromhex(case.digest)[:8].ljust(8)
            numbered.append(case.numbered)
            for tag in case.tags.items() if case.tags else ():
                self.tagged[tag].append(index)
            if case.known_failure:
                self.known_failures[index] = case.known_failure
        kept = len(ids)
        ids += [case.id for case in manifest.rejected]
        letters = {arm: bytearray(MISSING * len(ids) * manifest.repeats) for arm in manifest.arms}
        self.grid = Grid(ids, kept, manifest.repeats, digests, numbered, letters, [])
        self.arms = {arm: ArmTally(letters[arm]) for arm in manifest.arms}
        for arm in self.arms.values() if manifest.repeats > 1 else ():
            arm.outputs = array("Q", [0]) * len(arm.letters)
        self._taken = {"seconds", *(name for use in manifest.checks for name in use.metrics)}
        """Names that the harness or a check measures. A target's own report of one goes under `target.NAME`."""
        self.edited: tuple[str, ...] = ()
        """Sealed files that changed while the run went on."""
        self.done = 0
        self.spent = 0.0
        self.leaks: dict[str, list[int]] = defaultdict(list)
        """For each secret that leaked, the cases in which it did."""
        self.examples: dict[Verdict, list[Trial]] = defaultdict(list)
        """The first few trials with each verdict but PASS."""

    @property
    def planned(self) -> int:
        """Trials that can run, so without those of rejected cases."""
        return self.grid.kept * len(self.arms) * self.grid.repeats

    def clusters(self) -> Clusters | None:
        return clusters_of(self.tagged, self.manifest.cluster, len(self.grid.ids))

    def has(self, index: int, arm: str, repeat: int) -> bool:
        return self.arms[arm].letters[index * self.grid.repeats + repeat - 1] != _MISSING

    def add(self, trial: Trial) -> None:
        grid, arm, evidence = self.grid, self.arms.get(trial.arm), trial.evidence
        slot, letter = trial.index * grid.repeats + trial.repeat - 1, LETTERS.get(trial.verdict)
        planned = 0 <= trial.index < grid.kept and 1 <= trial.repeat <= grid.repeats
        if arm is None or letter is None or not planned or arm.letters[slot] != _MISSING:
            raise BrokenSeal(f"trials.jsonl:{self.done + 1}: this trial is there twice, or is none of this run's.")
        arm.letters[slot] = letter
        self.done += 1
        results, has_extras = [], False
        for check in trial.checks:
            results.append((check.name, check.passed))
            if check.metrics or check.judgements:
                has_extras = True
        if has_extras:
            self._add_extras(arm, slot, trial)
        arm.patterns[trial.cause, trial.index in self.known_failures, tuple(results)] += 1
        if evidence.seconds is not None and trial.cause not in _UNTIMED:
            arm.measures["seconds"][slot] = evidence.seconds
        if evidence.tokens or evidence.cost is not None or evidence.tool_calls is not None or evidence.metrics:
            self._add_usage(arm, slot, trial)
        if trial.attempts or trial.reused or evidence.version:
            self._add_history(arm, trial)
        if arm.outputs and (letter == _PASS or (letter == _FAIL and not has_crashed(trial))):
            arm.outputs[slot] = int((trial.output_digest or digest(evidence.output))[:16], 16)
        if letter != _PASS:
            self._add_trouble(arm, slot, trial)

    def _add_extras(self, arm: ArmTally, slot: int, trial: Trial) -> None:
        values: dict[str, list[float]] = defaultdict(list)
        first: dict[str, str] = {}
        for check in trial.checks:
            for name, value in (check.metrics or {}).items():
                # The bare name is the first check's; the turns of a conversation are averaged.
                bare = first.setdefault(name, check.name) == check.name
                for full in (f"{check.name}.{name}", name)[: 1 + bare]:
                    values[full].append(value)
                    arm.metric_checks[full].add(check.name)
            for judgement in check.judgements:
                if not judgement.replayed and judgement.cost is not None:
                    arm.judge_cost = (arm.judge_cost or 0) + judgement.cost
                    self.spent += judgement.cost
                arm.judges_unpriced += not judgement.replayed and judgement.cost is None
        for name, parts in values.items():
            if name not in self._taken:
                self._take(name)
            arm.measures[name][slot] = sum(parts) / len(parts)

    def _take(self, name: str) -> None:
        """A Python check's metrics are known only once it gives them, and a target may have used the name by then."""
        self._taken.add(name)
        for arm in self.arms.values():
            if name in arm.measures:
                arm.measures[f"target.{name}"] = arm.measures.pop(name)

    def _add_usage(self, arm: ArmTally, slot: int, trial: Trial) -> None:
        evidence = trial.evidence
        calls = None if evidence.tool_calls is None else len(evidence.tool_calls)
        tokens = evidence.tokens.total if evidence.tokens else None
        usage = {"tokens": tokens, "cost": evidence.cost, "tool_calls": calls}
        for name, value in (*(evidence.metrics or {}).items(), *usage.items()):
            if value is not None:
                arm.measures[f"target.{name}" if name in self._taken else name][slot] = value
        arm.unpriced += evidence.cost is None and evidence.tokens is not None
        self._add_cost(arm, trial, evidence.cost)

    def _add_cost(self, arm: ArmTally, trial: Trial, cost: float | None) -> None:
        if cost is not None:
            arm.cost = (arm.cost or 0) + cost
            self.spent += 0 if trial.reused else cost

    def _add_history(self, arm: ArmTally, trial: Trial) -> None:
        arm.reused += trial.reused is not None
        arm.retried += bool(trial.attempts)
        if trial.evidence.version:
            arm.versions[trial.evidence.version] += 1
        for attempt in trial.attempts:
            self._add_cost(arm, trial, attempt.cost)

    def _add_trouble(self, arm: ArmTally, slot: int, trial: Trial) -> None:
        arm.crashed += (crashed := has_crashed(trial))
        if crashed or trial.cause is Cause.NO_PROOF:
            arm.idle.append(slot)
        for name in trial.leaks:
            self.leaks[name].append(trial.index)
        examples, rank = self.examples[trial.verdict], self._rank
        if trial.index not in self.known_failures and (len(examples) < EXAMPLES or rank(trial) < rank(examples[-1])):
            if all((other.index, other.arm) != (trial.index, trial.arm) for other in examples):
                examples.append(trial)
            examples.sort(key=rank)
            del examples[EXAMPLES:]

    def _rank(self, trial: Trial) -> tuple[bool, int, str]:
        """The baseline's trouble comes last: it is the other arms that are on trial."""
        return trial.arm == self.manifest.arms[0], trial.index, trial.arm

    def finished_grid(self) -> Grid:
        self.grid.broken = [
            name
            for name, arm in self.arms.items()
            if arm.crashed and arm.crashed == arm.letters.count(_FAIL) and _PASS not in arm.letters
        ]
        return self.grid
