"""What changed between two runs, from their records. It raises an alarm only for more than noise."""

from pathlib import Path

from msgspec import Struct, field

from fairtrial.analysis.comparison import Comparison, Decision, Side, compare, matching_arms, paired_sides
from fairtrial.analysis.grid import Grid, pair_cases, row_verdict
from fairtrial.analysis.results import Results, stored_grid
from fairtrial.analysis.summary import ALPHA
from fairtrial.errors import BadInput
from fairtrial.records.verdicts import DECIDED, Outcome, Verdict
from fairtrial.store.locate import run_folders
from fairtrial.store.reader import StoredRun

_LOOK_BACK = 200


class Move(Struct, frozen=True, gc=False):
    case: str
    arm: str
    before: Verdict | None
    after: Verdict | None


class Changes(Struct):
    regressions: list[Move] = field(default_factory=list)
    fixes: list[Move] = field(default_factory=list)
    newly_flaky: list[Move] = field(default_factory=list)
    newly_undecided: list[Move] = field(default_factory=list)
    newly_decided: list[Move] = field(default_factory=list)
    added: list[Move] = field(default_factory=list)
    removed: list[Move] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """Cases whose own content is different."""

    def moves(self) -> list[Move]:
        """Every case whose verdict is different."""
        return self.regressions + self.fixes + self.newly_flaky + self.newly_undecided + self.newly_decided


class Shift(Struct, frozen=True):
    """The mean for a trial."""

    arm: str
    measure: str
    before: float | None
    after: float | None


class Diff(Changes, kw_only=True):
    before: str
    after: str
    outcome: Outcome
    comparisons: list[Comparison]
    shifts: list[Shift]


def changes(old: Grid, new: Grid, *, mended: bool = False) -> Changes:
    found, pairing, arms = Changes(), pair_cases(old, new, mended=mended), matching_arms(old, new)
    gone = sorted(set(range(len(old.ids))).difference(pairing))
    for arm in new.arms:
        before = old.rows(arms[arm]) if arm in arms else None
        for index, (earlier, row) in enumerate(zip(pairing, new.rows(arm), strict=True)):
            if before is None or earlier is None:
                found.added.append(Move(new.ids[index], arm, None, row_verdict(row)))
            elif before[earlier] != row and (was := row_verdict(before[earlier])) is not (now := row_verdict(row)):
                _kind(found, was, now).append(Move(new.ids[index], arm, was, now))
    for arm in old.arms:
        lost = gone if arm in arms.values() else range(len(old.ids))
        rows = old.rows(arm) if lost else []
        found.removed += [Move(old.ids[index], arm, row_verdict(rows[index]), None) for index in lost]
    if old.digests != new.digests:
        kept = ((index, earlier) for index, earlier in enumerate(pairing[: new.kept]) if earlier is not None)
        found.changed = [new.ids[i] for i, j in kept if j < old.kept and old.digest(j) != new.digest(i)]
    return found


def _kind(found: Changes, was: Verdict, now: Verdict) -> list[Move]:
    if now not in DECIDED:
        return found.newly_undecided
    if now is Verdict.FLAKY:
        return found.newly_flaky
    if was not in DECIDED:
        return found.newly_decided
    return found.fixes if now is Verdict.PASS else found.regressions


def diff(before: Results, after: Results, *, strict: bool = False) -> Diff:
    old, new = before.tally.finished_grid(), after.tally.finished_grid()
    if not (arms := matching_arms(old, new)):
        raise BadInput(f"The runs share no arm: one has {', '.join(old.arms)}, and the other {', '.join(new.arms)}.")
    found, comparisons, shifts = changes(old, new), [], []
    for arm, old_arm in arms.items():
        first, second = paired_sides(old, new, old_arm, arm, count_vanished=False, clusters=after.tally.clusters())
        comparisons.append(compare(Side(before.run.manifest.id, first.rows, first.broken), second, ALPHA / len(arms)))
        measures = before.summary.arms[old_arm].measures, after.summary.arms[arm].measures
        for name in ("seconds", "tokens", "cost"):
            if name in measures[0] or name in measures[1]:
                shifts.append(Shift(arm, name, *(side[name].mean if name in side else None for side in measures)))
    lost = [move for move in found.moves() + found.removed if move.before is Verdict.PASS]
    failed = any(move.after in DECIDED for move in lost)
    if any(comparison.decision is Decision.WORSE for comparison in comparisons) or (strict and failed):
        outcome = Outcome.RED
    elif any(move.after not in DECIDED for move in lost) or any(c.low is None for c in comparisons):
        outcome = Outcome.UNDECIDED
    else:
        outcome = Outcome.GREEN
    lists = {name: getattr(found, name) for name in Changes.__struct_fields__}
    lists.update(before=before.run.manifest.id, after=after.run.manifest.id)
    return Diff(**lists, outcome=outcome, comparisons=comparisons, shifts=shifts)


class SincePrevious(Struct, frozen=True):
    run: str
    changes: Changes


def since_previous(results: Results) -> SincePrevious | None:
    """Against the run that was regraded or resumed; else the latest sealed run of the same suite before this one."""
    manifest, folder = results.run.manifest, results.run.folder
    source = manifest.origin.source if manifest.origin and manifest.origin.kind in ("regrade", "resume") else None
    earlier: list[Path] = [other for other in run_folders(folder.parent) if other.name < folder.name]
    for other in [folder.parent / Path(source).name] if source else reversed(earlier[-_LOOK_BACK:]):
        try:
            run = StoredRun(other)
            if run.seal and (
                source or (run.manifest.suite_path, run.manifest.name) == (manifest.suite_path, manifest.name)
            ):
                found = changes(stored_grid(run), results.tally.grid, mended=source is not None)
                # Narrowing a run removes no case from the suite.
                found.removed = [] if manifest.selection.narrows_cases or manifest.selection.arms else found.removed
                found.added = [] if run.manifest.selection.narrows_cases or run.manifest.selection.arms else found.added
                return SincePrevious(run.manifest.id, found)
        except BadInput:
            continue
    return None
