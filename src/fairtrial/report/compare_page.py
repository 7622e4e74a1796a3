"""`compare --html`."""

from fairtrial.experiment.compared import Compared
from fairtrial.report import page, wording
from fairtrial.report.compare import arm_table, headline, particulars, standing_lines, tables
from fairtrial.report.experiment import frontier_sentence
from fairtrial.report.run_plots import TONES, difference_plot, path_plot, rate_plot, repeats_plot, trade_plot


def compared_page(found: Compared) -> str:
    comparisons = found.comparisons
    answer = wording.comparison_sentence(comparisons[0]) if len(comparisons) == 1 else headline(found)
    cards = [
        page.card(
            wording.comparison_sentence(one),
            page.bullets(particulars(one, pairing)),
            tone=TONES.get(one.decision, "info"),
        )
        for one, pairing in zip(comparisons, found.pairings, strict=True)
    ]
    plots = [
        rate_plot({name: arm.pass_rate for name, arm in found.arms.items()}),
        difference_plot(comparisons, comparisons[0].baseline) if comparisons else None,
        path_plot(comparisons),
        repeats_plot(found.arms),
        trade_plot(found.arms, "cost"),
        trade_plot(found.arms, "seconds"),
    ]
    return page.page(
        f"Comparison of {found.name}",
        page.headline(found.outcome, answer, about=f"Comparison of {found.name}", facts=[page.badge(found.status)]),
        page.section("Plan", page.bullets(standing_lines(found))),
        page.section("Arms", map(page.note, found.notes), page.table(arm_table(found)), page.columns(*plots)),
        page.section("Comparisons", cards),
        page.section("Sweep", page.text(frontier_sentence(found.frontier)) if found.frontier else None),
        [page.section(title, page.table(rows)) for title, rows in tables(found).items()],
    )
