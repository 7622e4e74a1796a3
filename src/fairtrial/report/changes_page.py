"""What changed between two runs, as a page of its own and as part of a run's."""

from collections.abc import Callable

from fairtrial.analysis.diff import Changes, Diff, Move
from fairtrial.analysis.results import Results
from fairtrial.records.verdicts import Outcome
from fairtrial.report import page, wording
from fairtrial.report.page import Html, Part
from fairtrial.report.run_plots import difference_plot, rate_plot
from fairtrial.store.index import TrialIndex
from fairtrial.text.values import some

_MEANINGS = {
    Outcome.GREEN: "No arm is shown to be worse. The run's own gate is not looked at here.",
    Outcome.RED: "An arm is worse than before, or a pass became a failure under --strict.",
    Outcome.UNDECIDED: "A pass became undecided or vanished, or there was nothing to compare.",
}


def moves_table(changes: Changes, case: Callable[[Move], Part], most: int) -> Html:
    """`case` draws the cell that names a case. `most` is for each kind of change."""
    rows: list[list[Part]] = [["change", "case", "arm", "before", "after"]]
    remarks = [f"The case itself changed: {some(changes.changed)}."] if changes.changed else []
    for kind, moves in wording.moves_by_kind(changes).items():
        for move in moves[:most]:
            verdicts = (verdict and page.verdict_badge(verdict) for verdict in (move.before, move.after))
            rows.append([kind, case(move) if move.after else move.case, move.arm, *verdicts])
        remarks += [f"{kind}: {len(moves) - most:,} more are left out."] * (len(moves) > most)
    return page.join(page.table(rows, most=len(rows)), (page.text(remark, muted=True) for remark in remarks))


def _with_reason(results: Results) -> Callable[[Move], Part]:
    grid, index = results.tally.grid, TrialIndex(results.run)
    positions = {case: position for position, case in enumerate(grid.ids)}

    def cell(move: Move) -> Part:
        trials = (index.get(positions[move.case], move.arm, repeat + 1) for repeat in range(grid.repeats))
        trial = next((trial for trial in trials if trial and trial.verdict != "PASS"), None)
        return page.details(move.case, page.code("\n".join(wording.explain(trial, 400)))) if trial else move.case

    return cell


def _seal(when: str, results: Results) -> Html:
    return page.badge(f"{when}: seal holds", "good") if results.run.seal else page.badge(f"{when}: not sealed", "warn")


def diff_page(diff: Diff, before: Results, after: Results) -> str:
    runs = {"before": before, "after": after}
    arms = dict.fromkeys([*before.summary.arms, *after.summary.arms])
    rates = {
        f"{arm}, {when}" if len(arms) > 1 else when: results.summary.arms[arm].pass_rate
        for arm in arms
        for when, results in runs.items()
        if arm in results.summary.arms
    }
    title = f"{after.summary.name}: from {diff.before} to {diff.after}"
    return page.page(
        title,
        page.headline(
            diff.outcome,
            f"{wording.changes_phrase(diff).capitalize()}.",
            page.text(_MEANINGS[diff.outcome]),
            about=title,
            facts=[_seal("Before", before), _seal("After", after)],
        ),
        page.columns(rate_plot(rates), difference_plot(diff.comparisons, "before")),
        page.bullets(wording.diff_sentences(diff)),
        page.section("Cases", moves_table(diff, _with_reason(after), 300)),
        page.section("Time and cost", page.table(wording.shift_table(diff))),
    )
