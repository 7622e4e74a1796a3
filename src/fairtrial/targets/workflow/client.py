"""Calls a forge's API. Only a whole, successful reply comes back: all else raises Stopped, and is never evidence."""

import asyncio
import itertools
from collections.abc import Collection, Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode, urljoin

import msgspec

from fairtrial.llm.transport import Response, Transport
from fairtrial.records.evidence import Fault
from fairtrial.records.verdicts import Cause
from fairtrial.targets import attempts
from fairtrial.targets.workflow.archives import MAX_DOWNLOADED
from fairtrial.targets.workflow.backend import Stopped
from fairtrial.text.values import to_json

_SECONDS, _PAGE, _MAX_PAGES = 120, 50, 200
_HEADERS = {"Accept": "application/json", "User-Agent": "fairtrial"}
_T = TypeVar("_T")


class Refused(Stopped):
    """The forge answered 4xx, so it did nothing."""

    def __init__(self, fault: Fault, status: int) -> None:
        super().__init__(fault.cause, fault.reason, fault.retry_after)
        self.status = status


class Client:
    def __init__(self, transport: Transport, name: str, headers: Mapping[str, str], query: Mapping[str, str]) -> None:
        """`headers` and `query` carry the token. No message quotes a query."""
        self.transport, self.name = transport, name
        self.headers, self.query = _HEADERS | dict(headers), query

    async def send(self, method: str, url: str, body: Any = None, **query: Any) -> Response:
        return await self._send(method, url, body, query, again_on=())

    async def _send(
        self, method: str, url: str, body: Any, query: dict[str, Any], again_on: Collection[int]
    ) -> Response:
        """Tries twice more after a 5xx or a lost connection, unless it is a POST, which may have been carried out."""
        address = f"{url}?{urlencode(query | dict(self.query))}".removesuffix("?")
        headers = self.headers | ({} if body is None else {"Content-Type": "application/json"})
        for pause in (*attempts.BACK_OFF, None):
            reply = await self._once(method, address, headers, None if body is None else to_json(body))
            if again_on and isinstance(reply, Response) and 300 <= reply.status < 400 and "Location" in reply.headers:
                # A download is handed on to a storage host, which is not shown the token.
                reply = await self._once("GET", urljoin(url, reply.headers["Location"]), {}, None)
            if isinstance(reply, Response) and reply.status < 300:
                return reply
            status, wait = (reply.status, reply.retry_after or 0) if isinstance(reply, Response) else (500, 0)
            passing = (status >= 500 and method != "POST") or status in again_on or status == 429
            if pause is None or not passing or wait > _SECONDS:
                break
            await asyncio.sleep(max(pause, wait))
        raise self._stopped(reply, f"{method} {url}")

    async def _once(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Response | Fault:
        try:
            async with asyncio.timeout(_SECONDS):
                return await self.transport.send(method, url, headers, body, limit=MAX_DOWNLOADED)
        except (TimeoutError, ValueError):
            return Fault(Cause.ENV_ERROR, f"no reply within {_SECONDS} seconds, or from no valid address")

    def _stopped(self, reply: Response | Fault, request: str) -> Stopped:
        if isinstance(reply, Fault):
            return Stopped(reply.cause, f"{request}: {reply.reason}")
        cause = {401: Cause.KEY_REJECTED, 403: Cause.NOT_CONFIGURED}.get(reply.status, Cause.ENV_ERROR)
        if reply.status == 403 and (reply.retry_after or reply.headers.get("X-RateLimit-Remaining") == "0"):
            cause = Cause.RATE_LIMITED
        fault = reply.fault(cause, f"{request}: {self.name}")
        return Refused(fault, reply.status) if 400 <= reply.status < 500 else Stopped(fault.cause, fault.reason)

    async def ask(self, kind: type[_T], method: str, url: str, body: Any = None, **query: Any) -> _T:
        reply = await self.send(method, url, body, **query)
        try:
            return msgspec.json.decode(reply.body, type=kind, strict=False)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise self._unreadable(url, error) from None

    def _unreadable(self, url: str, error: Exception) -> Stopped:
        return Stopped(Cause.ENV_ERROR, f"{url}: {self.name}'s reply cannot be read: {error}")

    async def pages(self, kind: type[_T], url: str, key: str) -> list[_T]:
        """Every item of a list, each of which has an `id`. A list that falls short of its own count is an error."""
        items: dict[Any, _T] = {}
        for number in itertools.count(1):
            page = await self.ask(dict[str, Any], "GET", url, page=number, per_page=_PAGE, limit=_PAGE)
            try:
                listed = msgspec.convert(page[key] or [], list[kind], strict=False)  # type: ignore[valid-type]
                total = msgspec.convert(page.get("total_count"), int | None, strict=False)
            except (KeyError, msgspec.ValidationError) as error:
                raise self._unreadable(url, error) from None
            before = len(items)
            items |= {item.id or repr(item): item for item in listed}  # type: ignore[attr-defined]
            if len(items) == before or number == _MAX_PAGES or (total is not None and len(items) >= total):
                break
        if len(items) < (total or 0) or number == _MAX_PAGES:
            raise Stopped(Cause.ENV_ERROR, f"{url}: {self.name} listed only {len(items)} of {total or 'more'} {key}")
        return list(items.values())

    async def download(self, url: str, what: str) -> Response:
        """A log may be stored a moment after its job ends, so a 404 is tried again too."""
        try:
            reply = await self._send("GET", url, None, {}, again_on=(404,))
        except Stopped as error:
            halts = error.fault.cause is Cause.KEY_REJECTED
            raise Stopped(
                error.fault.cause if halts else Cause.ENV_ERROR, f"{what} did not download: {error}"
            ) from None
        # A gateway's page, or an error in JSON, may come with 200. A log is text or a ZIP file.
        kind, start = reply.headers.get("Content-Type", ""), reply.body[:100].lstrip()
        if ("html" in kind and start.startswith(b"<")) or ("json" in kind and start.startswith(b"{")):
            raise Stopped(Cause.ENV_ERROR, f"{what} did not download: {self.name} sent {kind} in its place")
        return reply
