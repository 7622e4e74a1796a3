"""Builds a self-contained HTML page in the one look. Every plain `str` is escaped, so outside text stays text.

    html = page(
        "Audit of support-bot",
        headline(Outcome.RED, "2 checks can be fooled", about="Audit of support-bot", facts=[badge("Sealed", "good")]),
        section("Findings", table([["check", "result"], ["contains", badge("fooled", "bad")]])),
    )
    save(html, path)

A part may be text, `Html` from these functions or from `plots`, None (left out), or a list of parts.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from markupsafe import Markup, escape

from fairtrial import __version__
from fairtrial.records.verdicts import Outcome, Verdict
from fairtrial.store.locate import require_outside_runs
from fairtrial.text.printable import printable
from fairtrial.text.values import to_json

Html: TypeAlias = Markup
Part: TypeAlias = "str | Iterable[Part] | None"
Tone = Literal["good", "bad", "warn", "info", "plain"]

OUTCOME_TONES: dict[Outcome, Tone] = {
    Outcome.GREEN: "good",
    Outcome.RED: "bad",
    Outcome.UNDECIDED: "warn",
    Outcome.MEASURED: "info",
}
_NUMERIC = re.compile(r"[-+−$]?[\d,.]+ ?(%|m?s)?( (to|of) [-+−]?[\d,.]+%?)?|unknown|")
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def join(*parts: Part) -> Html:
    return Html("".join(map(_html, parts)))


def _html(part: Part) -> str:
    if isinstance(part, str):
        return part if isinstance(part, Html) else escape(printable(part))
    return "" if part is None else "".join(map(_html, part))


def tag(name: str, /, *parts: Part, **attributes: str | bool | None) -> Html:
    """Any element. `class_` is written as `class` and `aria_label` as `aria-label`; None and False are left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else escape(printable(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{written}>" + ("" if name in ("img", "input", "meta") else f"{_html(parts)}</{name}>"))


def badge(label: str, tone: Tone = "plain") -> Html:
    """A short label. Each tone has its own sign, so none rests on colour alone."""
    return tag("span", label, class_=f"badge {tone}")


def verdict_badge(verdict: Verdict | Outcome) -> Html:
    if isinstance(verdict, Outcome):
        return badge(verdict.upper(), OUTCOME_TONES[verdict])
    tones: dict[Verdict, Tone] = {Verdict.PASS: "good", Verdict.FAIL: "bad", Verdict.FLAKY: "bad"}
    return badge(verdict, tones.get(verdict, "warn"))


def headline(outcome: Outcome, sentence: str, *more: Part, about: str = "", facts: Iterable[Part] = ()) -> Html:
    """The top of a page: the answer in one sentence, under what it is `about`, and over a row of badges."""
    return tag(
        "header",
        tag("p", verdict_badge(outcome), tag("span", about), class_="about"),
        tag("h1", sentence),
        more,
        tag("p", facts, class_="facts"),
        class_=f"headline {OUTCOME_TONES[outcome]}",
    )


def section(title: str, *parts: Part) -> Html:
    """A titled part of the page, linked from its top. With nothing in it, it is left out."""
    body, anchor = join(*parts), re.sub(r"\W+", "-", title.lower()).strip("-")
    return tag("section", tag("h2", title), body, id=anchor) if body else body


def card(title: Part, *parts: Part, tone: Tone = "plain") -> Html:
    """One finding, one judge, one picture: a thing that stands apart."""
    return tag("article", tag("h3", title) if title else None, parts, class_=f"card {tone}")


def heading(title: str) -> Html:
    return tag("h3", title)


def text(*parts: Part, muted: bool = False) -> Html:
    return tag("p", parts, class_="muted" if muted else None)


def note(*parts: Part, tone: Tone = "warn") -> Html:
    """Something that the reader must not miss."""
    return tag("p", parts, class_=f"note {tone}")


def bullets(items: Iterable[Part]) -> Html:
    listed = join(tag("li", item) for item in items)
    return tag("ul", listed) if listed else listed


def pairs(values: Mapping[str, Part]) -> Html:
    """Names and their values. A name whose value is None or blank is left out."""
    return tag("dl", ([tag("dt", name), tag("dd", value)] for name, value in values.items() if value))


def figures(*tiles: tuple[str, str, str]) -> Html:
    """A row of large numbers, each as (label, value, remark)."""
    drawn = (tag("div", tag("span", label), tag("b", value), tag("small", remark)) for label, value, remark in tiles)
    return tag("div", drawn, class_="figures")


def table(rows: Sequence[Sequence[Part]], *, most: int = 500) -> Html:
    """The first row is the header; with no other row, nothing is drawn. It says so if it leaves rows out."""
    if len(rows) < 2:
        return Html()
    header, body = rows[0], rows[1 : most + 1]
    kinds = [
        "number" if all(isinstance(cell, str) and _NUMERIC.fullmatch(cell) for cell in column) else None
        for column in zip(*body, strict=True)
    ]

    def line(row: Sequence[Part], name: str) -> Html:
        return tag("tr", (tag(name, cell, class_=kind or _fit(cell)) for cell, kind in zip(row, kinds, strict=True)))

    drawn = tag("table", tag("thead", line(header, "th")), tag("tbody", (line(row, "td") for row in body)))
    rest = len(rows) - 1 - len(body)
    return join(_scrolling(drawn), text(f"{rest:,} more rows are left out.", muted=True) if rest else None)


def _fit(cell: Part) -> str | None:
    """A short text is never wrapped, and a long one is never squeezed."""
    if not isinstance(cell, str):
        return None
    length = len(cell.striptags() if isinstance(cell, Html) else cell)
    return "short" if length <= 24 else "long" if length > 60 else None


def _scrolling(wide: Html) -> Html:
    return tag("div", wide, class_="scroll", tabindex="0")


def mono(value: str) -> Html:
    return tag("code", value)


def code(value: str) -> Html:
    """Text with its lines and spaces kept."""
    return tag("pre", tag("code", value), tabindex="0")


def diff(unified: str) -> Html:
    lines = (tag("span", line + "\n", class_=_DIFF_LINES.get(line[:1])) for line in unified.splitlines())
    return tag("pre", tag("code", lines), class_="diff", tabindex="0")


def details(summary: Part, *parts: Part) -> Html:
    return tag("details", tag("summary", summary), parts)


def columns(*parts: Part) -> Html:
    """Side by side where there is room."""
    shown = join(tag("div", html) for part in parts if (html := join(part)))
    return tag("div", shown, class_="columns") if shown else shown


def picture(png: bytes, caption: str) -> Html:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return tag(
        "figure", tag("img", src=source, alt=caption, tabindex="0"), tag("figcaption", caption), class_="picture"
    )


class Bar(NamedTuple):
    label: str
    share: float
    """From 0 to 1."""
    value: str
    """The number in words, with its denominator."""
    tone: Tone = "info"


def bars(rows: Iterable[Bar]) -> Html:
    """Shares of a whole, or the stages of a funnel."""

    def bar(row: Bar) -> list[Html]:
        filled = tag("i", class_=row.tone, style=f"width:{min(1, max(0, row.share)):.1%}")
        return [tag("span", row.label), tag("span", filled, class_="track"), tag("span", row.value, class_="value")]

    return tag("div", map(bar, rows), class_="bars")


def data_block(name: str, value: object) -> Html:
    """JSON for a page's script. With no `<` in it, nothing in it can end the element."""
    return tag("script", Html(to_json(value).replace(b"<", rb"\u003c").decode()), type="application/json", id=name)


def link(label: Part, address: str) -> Html:
    """Only for addresses that we made ourselves."""
    return tag("a", label, href=address)


@cache
def asset(name: str) -> str:
    return (files("fairtrial.report") / "assets" / name).read_text("utf-8")


def page(title: str, *parts: Part, scripts: Sequence[str] = (), served: bool = False, bulk: Html | None = None) -> str:
    """The whole file. Its policy lets it run only the named `scripts` from assets/, and load nothing from outside.

    Only a `served` page may talk to the server that it came from. `bulk` is a large `data_block`, which as one
    of the parts would be copied again at each level.
    """
    body, script = join(*parts), "\n".join(map(asset, scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'"
    policy += f"; script-src 'sha256-{digest}'" * bool(script) + "; connect-src 'self'" * served
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        Html('<link rel="icon" href="data:,">'),
        tag("style", Html(asset("page.css") + (asset("controls.css") if script else ""))),
    ]
    footer = tag("footer", f"fairtrial {__version__}")
    main, run = tag("main", _with_contents(body), footer), tag("script", Html(script)) if script else ""
    return f'<!doctype html>\n<html lang="en">{tag("head", head)}<body>{main}{bulk or ""}{run}</body></html>\n'


def _with_contents(body: Html) -> Html:
    """Puts links to the sections before the first of them, on a page that has several."""
    found = list(re.finditer(r'<section id="([^"]*)"><h2>([^<]*)</h2>', body))
    if len(found) < 4:
        return body
    links = tag("nav", (tag("a", Html(match[2]), href=f"#{match[1]}") for match in found), aria_label="Contents")
    return join(body[: found[0].start()], links, body[found[0].start() :])


def save(html: str, path: Path) -> None:
    require_outside_runs(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(html, encoding="utf-8")
