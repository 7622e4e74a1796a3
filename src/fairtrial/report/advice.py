"""A quote, and the proposals that came of it, in the terminal."""

import os
from collections.abc import Iterator
from pathlib import Path

from fairtrial.advise.adviser import Advice, Quote
from fairtrial.report import standing, wording
from fairtrial.report.terminal import line, sections
from fairtrial.text.values import clip, plural, some


def quote_text(quote: Quote) -> str:
    size = f"about {quote.input_tokens:,} tokens in and {quote.output_tokens:,} out"
    price = "its price is unknown" if quote.cost is None else wording.dollars(quote.cost)
    more = " or more, since an agent takes several turns" * (quote.at_least and quote.cost is not None)
    return line(f"Cost quote: {plural(quote.requests, 'request')} to {quote.adviser}, {size}: {price}{more}.")


def advice_text(advice: Advice, file: Path | None, run: str | None) -> str:
    confirm = f"A note counts only once you confirm it: fairtrial triage {run} CASE --confirm"
    made = "a workflow" if advice.workflow else f"{plural(len(advice.cases), 'case')}"
    names = f": {some([case['id'] for case in advice.cases])}" * bool(advice.cases)
    return sections(
        _notes(advice),
        [line(f"Proposed {plural(len(advice.notes), 'note')}. {confirm}")] * bool(advice.notes),
        [line(f"Proposed {made}{names}."), line(f"Review {os.path.relpath(file)}; no suite reads it.")] if file else (),
        (line(f"Set aside: {reason}", fg="yellow") for reason in advice.refused),
        ["Nothing was proposed."] * (not advice.notes and not file),
        [line(f"Cost: {wording.dollars(advice.cost)}.", dim=True)],
    )


def _notes(advice: Advice) -> Iterator[str]:
    for note in advice.notes:
        yield line(f"{some(list(note.cases))}: {standing.note_line(note)}", bold=True)
        yield from (line(f"  {citation.source}: {clip(citation.quote, 200)}") for citation in note.citations)
