"""The viewer's routes, behind one guard: the right Host, the right Origin, and the token."""

import asyncio
import hmac
import secrets
import socket
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from fairtrial.errors import BadInput, BrokenSeal
from fairtrial.records.evidence import Count
from fairtrial.report import page
from fairtrial.report.page import Part
from fairtrial.report.run_page import SCRIPTS, broken_parts
from fairtrial.report.viewer.history import History
from fairtrial.report.viewer.open_run import OpenRun
from fairtrial.report.viewer.rating import Desk, Given, Rater
from fairtrial.report.viewer.shelf import Kept, Shelf
from fairtrial.text.values import to_json

_T = TypeVar("_T")
_PATIENCE = 0.4
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LIVE = page.tag("span", id="live", hidden=True)
"""Tells assets/live.js to keep asking for the page."""


class _Wanted(msgspec.Struct):
    suite: str | None = None
    kind: str = "all"
    search: str = ""
    id: str | None = None
    start: Count = 0
    size: Annotated[int, msgspec.Meta(ge=1, le=200)] = 25
    position: Count | None = None


def _query(request: web.Request, kind: type[_T]) -> _T:
    return msgspec.convert(dict(request.query), kind, strict=False)


def _json(value: Any) -> web.Response:
    return web.Response(body=to_json(value), content_type="application/json")


class Viewer:
    """The token travels in each address and never in a cookie, which a browser would send to every local port."""

    def __init__(self, runs: Path | None, listener: socket.socket, hide: tuple[str, ...] = ()) -> None:
        self._listener, port = listener, listener.getsockname()[1]
        self.origin = f"http://127.0.0.1:{port}"
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._token = secrets.token_urlsafe(24)
        self._shelf = Shelf(runs)
        self._history = History(self._shelf, self.address)
        self._opened, self._desks = Kept(OpenRun, 4), Kept(partial(Desk, hide=hide), 2)

    def address(self, path: str, **query: object) -> str:
        return f"{quote(path)}?{urlencode(query | {'token': self._token})}"

    def serve(self) -> None:
        """Until it is interrupted."""
        app = web.Application(middlewares=[self._guard], client_max_size=1 << 16)
        app.router.add_get("/", self._runs)
        app.router.add_get("/runs/{run}", self._run)
        app.router.add_get("/runs/{run}/cases", self._cases)
        app.router.add_get(r"/runs/{run}/cases/{index:[0-9]{1,10}}", self._case)
        app.router.add_get("/runs/{run}/rate", self._rate)
        app.router.add_get("/runs/{run}/rate/item", self._item)
        app.router.add_post("/runs/{run}/rate/label", self._label)
        web.run_app(app, sock=self._listener, print=None, access_log=None, shutdown_timeout=1)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        if host not in self._hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text=f"The viewer answers only its own pages, at {self.origin}.")
        if not hmac.compare_digest(request.query.get("token", "").encode(errors="replace"), self._token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `fairtrial view` printed, with its token.")
        try:
            response = await handler(request)
        except msgspec.DecodeError as error:
            response = web.Response(status=400, text=f"Not a valid request: {error}.")
        except (BadInput, OSError) as error:
            response = web.Response(status=409, text=f"{'The seal is broken. ' * isinstance(error, BrokenSeal)}{error}")
        response.headers.update(_HEADERS)
        return response

    def _folder(self, request: web.Request) -> Path:
        if folder := self._shelf.find(request.match_info["run"]):
            return folder
        raise web.HTTPNotFound(text="There is no such run in this folder.")

    async def _ready(self, kept: Kept[_T], request: web.Request) -> _T:
        folder = self._folder(request)
        while (built := await kept.get(folder, _PATIENCE)) is None:
            pass
        return built

    def _page(self, title: str, links: dict[str, str], *parts: Part, scripts: tuple[str, ...] = ()) -> web.Response:
        bar = page.tag("p", (page.link(label, self.address(path)) for label, path in links.items()), class_="links")
        html = page.page(title, bar, parts, scripts=(*scripts, "live.js"), served=True)
        return web.Response(text=html, content_type="text/html")

    async def _runs(self, request: web.Request) -> web.Response:
        wanted = _query(request, _Wanted)
        parts = await self._history.parts(wanted.suite, wanted.start)
        return self._page("Runs", {"All runs": "/"} if wanted.suite else {}, parts, _LIVE)

    async def _run(self, request: web.Request) -> web.Response:
        folder, links = self._folder(request), {"All runs": "/"}
        try:
            opened = await self._opened.get(folder, _PATIENCE)
        except BrokenSeal as error:
            return self._page(folder.name, links, broken_parts(folder.name, error))
        if opened is None:
            return self._page(folder.name, links, page.tag("h1", "Reading the run, and checking its seal…"), _LIVE)
        run = opened.results.run
        links |= {"Rate outputs": f"/runs/{folder.name}/rate"} if run.seal else {}
        return self._page(run.manifest.name, links, opened.parts, None if run.seal else _LIVE, scripts=SCRIPTS)

    async def _cases(self, request: web.Request) -> web.Response:
        wanted, opened = _query(request, _Wanted), await self._ready(self._opened, request)
        found = opened.find(wanted.kind, wanted.search) if wanted.id is None else opened.named(wanted.id)
        return _json({"total": len(found), "rows": opened.rows(found[wanted.start : wanted.start + wanted.size])})

    async def _case(self, request: web.Request) -> web.Response:
        index, opened = int(request.match_info["index"]), await self._ready(self._opened, request)
        if index >= len(opened.results.tally.grid.ids):
            raise web.HTTPNotFound(text="The run has no such case.")
        return _json(opened.view(index))

    async def _rate(self, request: web.Request) -> web.Response:
        links = {"All runs": "/", "This run's results": f"/runs/{self._folder(request).name}"}
        return self._page("Rate outputs", links, page.tag("div", class_="rating"), scripts=("elements.js", "rate.js"))

    async def _item(self, request: web.Request) -> web.Response:
        who, desk = _query(request, Rater), await self._ready(self._desks, request)
        return _json(await asyncio.to_thread(desk.item, who, _query(request, _Wanted).position))

    async def _label(self, request: web.Request) -> web.Response:
        given, desk = msgspec.json.decode(await request.read(), type=Given), await self._ready(self._desks, request)
        await asyncio.to_thread(desk.label, given)
        return _json({"saved": True})
