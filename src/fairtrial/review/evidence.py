"""Takes a round's evidence cards. A card counts only with a real picture that no other card has claimed."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Fault
from fairtrial.review.bench import Bench
from fairtrial.review.cards import Capture, Card
from fairtrial.review.documents import take_pdf
from fairtrial.review.pictures import Picture, checked, terminal_picture
from fairtrial.review.records import TakenCard
from fairtrial.sandbox.process import describe_exit, last_line
from fairtrial.targets.base import Call

_LOOPBACK = (None, "localhost", "127.0.0.1", "::1")
_SHELL_CANNOT_RUN = (126, 127)
_LARGEST_DOWNLOAD = 256 << 20


async def take_cards(bench: Bench, round_number: int) -> tuple[list[TakenCard], dict[str, bytes]]:
    """The cards, and their artefacts by name."""
    cards = bench.settings.spec.evidence
    captures = await _capture_all(cards, bench)
    pictures = await asyncio.gather(*(asyncio.to_thread(_real_pictures, capture) for capture in captures))
    _refuse_copies(captures, pictures)
    taken, artefacts, mask = [], dict[str, bytes](), bench.site.masker
    for number, (card, capture, own) in enumerate(zip(cards, captures, pictures, strict=True), 1):
        stem = f"r{round_number}-s{number}-{card.slug}"
        named = {f"{stem}{f'-frame{n}' * (len(capture.frames) > 1)}.png": picture.png for n, picture in own.items()}
        text = f"{stem}.txt" if capture.text.strip() else None
        artefacts |= named | ({text: mask.text(capture.text, None).encode(errors="replace")} if text else {})
        record = TakenCard(number, card.kind, card.source, list(named), text, capture.facts, capture.problem)
        taken.append(mask.value(replace(record, may_mend=capture.may_mend), None))
    return taken, artefacts


async def _capture_all(cards: tuple[Card, ...], bench: Bench) -> list[Capture]:
    if any(card.command for card in cards):
        await bench.sandbox()
    async with AsyncExitStack() as stack:
        take_page = await _open_browser(cards, bench, stack) if any(card.in_browser for card in cards) else None

        async def capture(card: Card) -> Capture:
            try:
                if card.in_browser and take_page:
                    return await take_page(card)
                return await (_take_terminal if card.command else _take_file)(card, bench)
            except Unusable as error:
                return Capture(problem=str(error), may_mend=card.url is not None)

        # A frame rate means something only with nothing else going on, so interactions come last, one at a time.
        still = {n: card for n, card in enumerate(cards) if card.kind != "interaction"}
        done = dict(zip(still, await asyncio.gather(*map(capture, still.values())), strict=True))
        return [done[n] if n in done else await capture(card) for n, card in enumerate(cards)]


async def _open_browser(
    cards: tuple[Card, ...], bench: Bench, stack: AsyncExitStack
) -> Callable[[Card], Awaitable[Capture]]:
    from fairtrial.review.browser import ORIGIN, chromium, take_page

    spec, project = bench.settings.spec, bench.settings.project
    network = spec.network or any(
        urlsplit(card.url or "").hostname not in _LOOPBACK for card in cards if card.in_browser
    )
    confined = not (spec.sandbox and spec.sandbox.kind == "none")
    browser = await stack.enter_async_context(chromium(bench.site.workspace().home, network=network, confined=confined))

    async def take(card: Card) -> Capture:
        if card.url:
            return await take_page(browser, card, card.url, lambda name: None)
        path, suffix = _located(card, bench), card.source.removeprefix(card.file)
        found = _content(path, card, bench)
        if path.is_relative_to(project):
            return await take_page(
                browser, card, f"{ORIGIN}/{quote(str(path.relative_to(project)))}{suffix}", bench.file
            )
        return await take_page(browser, card, f"{ORIGIN}/{quote(path.name)}{suffix}", {path.name: found}.get)

    return take


def _located(card: Card, bench: Bench) -> Path:
    path = bench.settings.locate(card.file)
    return path / "index.html" if card.in_browser and os.path.isdir(path) else path


def _content(path: Path, card: Card, bench: Bench) -> Path:
    """Where to read the file: in the snapshot, if it is the project's."""
    project = bench.settings.project
    found = bench.file(str(path.relative_to(project))) if path.is_relative_to(project) else path
    if found is None or not os.path.isfile(found):
        raise Unusable(
            f"`{card.file}` is left out of the snapshot" if os.path.isfile(path) else "there is no such file"
        )
    return found


async def _take_file(card: Card, bench: Bench) -> Capture:
    data = await _download(card, bench) if card.url else _content(_located(card, bench), card, bench).read_bytes()
    capture = take_pdf(data, card.page) if card.kind == "pdf-text" else Capture([data])
    return replace(capture, may_mend=card.url is not None)


async def _download(card: Card, bench: Bench) -> bytes:
    from fairtrial.llm.transport import Transport

    try:
        async with asyncio.timeout(card.timeout):
            reply = await bench.site.shared(Transport, Transport).send(
                "GET", card.source, {}, None, limit=_LARGEST_DOWNLOAD
            )
    except TimeoutError:
        raise Unusable(f"it did not come within {card.timeout:g} seconds") from None
    if isinstance(reply, Fault):
        raise Unusable(reply.reason)
    if reply.cut or reply.status != 200:
        raise Unusable(f"it is over {_LARGEST_DOWNLOAD >> 20} MiB" if reply.cut else f"its status is {reply.status}")
    return reply.body


async def _take_terminal(card: Card, bench: Bench) -> Capture:
    assert card.command
    with bench.copy() as copy:
        beside = os.path.relpath(bench.settings.at.folder, bench.settings.project)
        scope = {"suite_dir": os.path.normpath(f"{(await bench.sandbox()).view(copy).path}/{beside}")}
        argv = card.command.render(Call(bench.site, vars=scope))
        try:
            done = await bench.run(argv, copy, card.timeout)
        except OSError as error:
            return Capture(problem=f"`{argv[0]}` cannot start: {error.strerror}", may_mend=True)
    printed = "\n".join(filter(None, (done.stdout.rstrip(), done.stderr.rstrip())))
    text = bench.site.masker.text(f"$ {card.source}\n{printed}\n[{describe_exit(done.exit_code)}]", None)
    capture = Capture(text=text, facts={"exit_code": done.exit_code} | ({"cut_off": True} if done.cut else {}))
    if done.timed_out:
        capture.problem, capture.may_mend = f"the command was not done within {card.timeout:g} seconds", True
    elif card.command.shell and done.exit_code in _SHELL_CANNOT_RUN:
        capture.problem, capture.may_mend = f"the command cannot start{last_line(done.stderr)}", True
    elif not printed.strip():
        capture.problem = "the command printed nothing"
    else:
        capture.frames.append(terminal_picture(text))
    return capture


def _real_pictures(capture: Capture) -> dict[int, Picture]:
    """By the frame's number. Blank frames are dropped, and a card with no other has a problem."""
    pictures, refusal = {}, "it gave no picture"
    for number, frame in enumerate(capture.frames, 1):
        try:
            pictures[number] = checked(frame)
        except Unusable as error:
            refusal = str(error)
    if not pictures:
        capture.problem = capture.problem or refusal
    return pictures


def _refuse_copies(captures: list[Capture], pictures: list[dict[int, Picture]]) -> None:
    """Cards with fewer frames choose first, so that an interaction does not take a screenshot's only picture."""
    claimed: dict[str, int] = {}
    shown = [list(dict.fromkeys(picture.pixels for picture in own.values())) for own in pictures]
    for index in sorted(range(len(captures)), key=lambda index: len(shown[index])):
        if captures[index].problem:
            continue
        if fresh := [pixels for pixels in shown[index] if pixels not in claimed]:
            claimed[fresh[-1]] = index + 1
        else:
            captures[index].problem = f"its picture is the same as that of card {claimed[shown[index][0]]}"
