"""The cards that are pages, taken in Chromium.

A project's pages are answered from the snapshot, under an origin of their own: modules and storage work as they do
on a server, and a page cannot read any other file of this machine.
"""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from fairtrial.errors import BadInput, needs_extra
from fairtrial.review.cards import Capture, Card, Step
from fairtrial.sandbox.process import clean_environment

with needs_extra("browser"):
    from playwright.async_api import Browser, Error, Page, Request, Route, async_playwright

ORIGIN = "http://project.localhost"
Files = Callable[[str], Path | None]
"""The file that answers a path of the origin."""

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1"
_STEP_SECONDS, _SETTLE_SECONDS = 10, 3
_MOST_ERRORS = 50
_FRAME_RATE = """() => new Promise(done => requestAnimationFrame(start => {
    let frames = 0;
    const tick = now => {
        frames++;
        now - start < 300 ? requestAnimationFrame(tick) : done(frames * 1000 / (now - start));
    };
    requestAnimationFrame(tick);
}))"""


@contextlib.asynccontextmanager
async def chromium(home: str, *, network: bool, confined: bool) -> AsyncIterator[Browser]:
    """`confined` keeps Chromium's own sandbox on, which it cannot do as root."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        raise BadInput("A page is among the evidence, and there is no `chromium` on PATH. Try: apt install chromium")
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=_QUIET if network else [*_QUIET, _ONLY_LOOPBACK],
                env={**clean_environment(), "HOME": home},
                chromium_sandbox=confined and os.geteuid() != 0,
            )
        except Error as error:
            hint = "If its own sandbox cannot work here, set `sandbox: none`."
            raise BadInput(f"`{program}` cannot start: {_first_line(error)}. {hint}") from None
        yield browser


async def take_page(browser: Browser, card: Card, url: str, files: Files) -> Capture:
    capture = Capture(facts={"console_errors": [], "failed_requests": []})
    context = await browser.new_context(
        viewport={"width": card.width, "height": card.height}, service_workers="block", accept_downloads=False
    )
    context.set_default_timeout(_STEP_SECONDS * 1000)
    try:
        async with asyncio.timeout(card.timeout):
            await context.route(f"{ORIGIN}/**", lambda route: _answer(route, files))
            await _visit(await context.new_page(), card, url, capture)
    except TimeoutError:
        capture.problem, capture.may_mend = f"the page was not done within {card.timeout:g} seconds", True
    except Error as error:
        capture.problem, capture.may_mend = _first_line(error), True
    await context.close()
    # What a served page shows can change while the project stays the same.
    capture.may_mend |= card.url is not None
    return capture


async def _answer(route: Route, files: Files) -> None:
    path = unquote(urlsplit(route.request.url).path)
    file = files(path.lstrip("/") + "index.html" * path.endswith("/"))
    with contextlib.suppress(Error):
        await (route.fulfill(path=file) if file else route.fulfill(status=404, body="Not found"))


async def _visit(page: Page, card: Card, url: str, capture: Capture) -> None:
    _listen(page, capture)
    camera = _Camera(page, capture.frames)
    response = await page.goto(url, timeout=0)
    if response and response.status >= 400:
        capture.problem = f"the page answered with status {response.status}"
        return
    await camera.take()
    for number, step in enumerate(card.steps, 1):
        try:
            await _act(page, step)
        except Error as error:
            capture.problem, capture.may_mend = f"step {number} ({step}) failed: {_first_line(error)}", True
            return
        await camera.take()
    if card.kind == "interaction":
        capture.facts["steps"] = list(map(str, card.steps))
        capture.facts["frames_per_second"] = round(await page.evaluate(_FRAME_RATE), 1)
        await camera.take()
    capture.text = await page.locator(":root").aria_snapshot()


def _listen(page: Page, capture: Capture) -> None:
    def note(kind: str, text: str, wanted: bool = True) -> None:
        noted = capture.facts[kind]
        if wanted and len(noted) < _MOST_ERRORS and (text := _plain(text)) not in noted:
            noted.append(text)

    def is_error(kind: str, source: str) -> bool:
        return kind == "error" and not source.endswith("/favicon.ico")

    page.on("console", lambda said: note("console_errors", said.text, is_error(said.type, said.location["url"])))
    page.on("pageerror", lambda error: note("console_errors", f"Uncaught {error.name}: {error.message}"))
    page.on("requestfailed", lambda request: note("failed_requests", f"{request.url}: {request.failure}"))
    page.on("response", lambda got: note("failed_requests", f"{got.url}: status {got.status}", got.status >= 400))


class _Camera:
    """Waits for what the page is still fetching, so that a frame is not of a spinner."""

    def __init__(self, page: Page, frames: list[bytes]) -> None:
        self.page = page
        self.frames = frames
        self.fetching: set[Request] = set()
        page.on("request", lambda request: self.fetching.add(request))
        page.on("requestfinished", lambda request: self.fetching.discard(request))
        page.on("requestfailed", lambda request: self.fetching.discard(request))

    async def take(self) -> None:
        deadline = time.monotonic() + _SETTLE_SECONDS
        while not await self._is_drawn_and_quiet() and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        # A stream never ends, and must not hold up every frame.
        self.fetching.clear()
        self.frames.append(await self.page.screenshot(timeout=0))

    async def _is_drawn_and_quiet(self) -> bool:
        was_quiet = not self.fetching
        try:
            await self.page.evaluate("() => new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
        except Error:
            # The page is moving on to another address.
            return False
        return was_quiet and not self.fetching


async def _act(page: Page, step: Step) -> None:
    target, text = page.locator(step.subject).first, step.text or ""
    match step.action:
        case "click":
            await target.click()
        case "hover":
            await target.hover()
        case "fill":
            await target.fill(text)
        case "type":
            await target.press_sequentially(text)
        case "select":
            await target.select_option(text)
        case "wait_for":
            await target.wait_for()
        case "press":
            await page.keyboard.press(step.subject, delay=50)
        case "scroll":
            await page.mouse.wheel(0, int(step.subject))
        case "wait":
            await asyncio.sleep(float(step.subject))
        case "goto":
            if not (url := urljoin(page.url, step.subject)).startswith(("http://", "https://")):
                raise Error("only an http or https address can be opened")
            await page.goto(url)
    await page.wait_for_load_state()


def _first_line(error: Error) -> str:
    return _plain(error.message.strip().partition("\n")[0]).rstrip(".")


def _plain(said: str) -> str:
    """Short addresses, and no half characters: a page's script can print them, and they cannot be stored."""
    return said.replace(f"{ORIGIN}/", "/").encode(errors="replace").decode()
