"""What changed between two runs, as a page of its own and as part of a run's."""

from collections.abc import Callable

from fairtrial.analysis.diff import Changes, Diff
from fairtrial.analysis.results import Results
from fairtrial.report import page, wording
from fairtrial.report.page import Html, Part
from fairtrial.report.run_plots import difference_plot, rate_plot
from fairtrial.report.standing import some


def moves_table(changes: Changes, case: Callable[[str], Part] = str, most: int = 500) -> Html:
    rows: list[list[Part]] = [["change", "case", "arm", "before", "after"]]
    left_out = []
    for kind, moves in wording.moves_by_kind(changes).items():
        for move in moves[:most]:
            verdicts = (verdict and page.verdict_badge(verdict) for verdict in (move.before, move.after))
            rows.append([kind, case(move.case) if move.after else move.case, move.arm, *verdicts])
        left_out += [f"{kind}: {len(moves) - most:,} more are left out. "] * (len(moves) > most)
    changed = changes.changed and f"The case itself changed: {some(changes.changed)}."
    return page.join(
        page.table(rows, most=len(rows)), (page.text(said, muted=True) for said in (left_out, changed) if said)
    )


def diff_page(diff: Diff, before: Results, after: Results) -> str:
    runs = {"before": before, "after": after}
    rates = {
        f"{name}, {when}" if len(results.summary.arms) > 1 else when: arm.pass_rate
        for when, results in runs.items()
        for name, arm in results.summary.arms.items()
    }
    seals = [
        page.badge(f"{when.capitalize()}: seal holds", "good")
        if results.run.seal
        else page.badge(f"{when.capitalize()}: not sealed", "warn")
        for when, results in runs.items()
    ]
    title = f"{after.summary.name}: from {diff.before} to {diff.after}"
    phrase = wording.changes_phrase(diff)
    return page.page(
        title,
        page.headline(
            diff.outcome,
            f"{phrase[0].upper()}{phrase[1:]}.",
            (page.text(wording.comparison_sentence(comparison)) for comparison in diff.comparisons),
            about=title,
            facts=seals,
        ),
        page.columns(rate_plot(rates), difference_plot(diff.comparisons, "before")),
        page.section("Cases", moves_table(diff)),
        page.section("Time and cost", page.table(wording.shift_table(diff))),
    )
