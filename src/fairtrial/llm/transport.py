"""The one HTTP client. Replies are capped, and a redirect is followed only within the same origin."""

import time
from collections.abc import Mapping
from typing import Any

import aiohttp
from msgspec import Struct
from yarl import URL

from fairtrial.records.evidence import Fault
from fairtrial.records.verdicts import Cause

MAX_BODY = 8 << 20
_REDIRECTS = frozenset({301, 302, 303, 307, 308})


class Response(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes
    seconds: float
    cut: bool = False
    charset: str = "utf-8"

    @property
    def as_utf8(self) -> bytes:
        return self.body.decode(self.charset, "replace").removeprefix("\ufeff").encode(errors="replace")

    @property
    def retry_after(self) -> float | None:
        stated = self.headers.get("Retry-After", "").strip()
        if stated.replace(".", "", 1).isdecimal():
            return float(stated)
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(stated)
        return None if date is None or date[0] > 9999 else max(0.0, mktime_tz(date) - time.time())

    def fault(self, cause: Cause, who: str) -> Fault:
        """A fault that quotes this reply. A 429 is always a rate limit."""
        said = self.body.decode(errors="replace").strip() if len(self.body) < 4000 else ""
        reason = f"{who} answered {self.status}{': ' + said if said else ''}"
        return Fault(Cause.RATE_LIMITED if self.status == 429 else cause, reason, self.retry_after)


class Transport:
    def __init__(self) -> None:
        # No cookie jar: one trial must not inherit another's session.
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
        )

    async def send(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, *, limit: int = MAX_BODY
    ) -> Response | Fault:
        """A Fault when no whole reply came. The caller sets the time-out."""
        started, address = time.perf_counter(), URL(url)
        try:
            for hops_left in range(5, -1, -1):
                async with self.session.request(
                    method, address, headers=headers, data=body, allow_redirects=False
                ) as reply:
                    # A 301 or 302 would drop the body, and the reply would then be to something else.
                    onward = _onward(reply, address) if hops_left and (body is None or reply.status >= 303) else None
                    if onward is None:
                        data = await _read(reply, limit)
                        seconds = time.perf_counter() - started
                        cut = len(data) > limit
                        return Response(reply.status, reply.headers, data[:limit], seconds, cut, _charset(reply))
                    address = onward
                    if reply.status == 303:
                        method, body = "GET", None
        except (aiohttp.ClientError, OSError) as error:
            return Fault(Cause.ENV_ERROR, f"no reply from {address.origin()}: {str(error) or type(error).__name__}")
        raise AssertionError("the last hop is never followed")

    async def close(self) -> None:
        await self.session.close()


def _charset(reply: Any) -> str:
    try:
        "".encode(reply.charset or "utf-8")
    except LookupError:
        return "utf-8"
    return reply.charset or "utf-8"


def _onward(reply: Any, address: URL) -> URL | None:
    if reply.status not in _REDIRECTS or "Location" not in reply.headers:
        return None
    try:
        onward = address.join(URL(reply.headers["Location"]))
        return onward if onward.origin() == address.origin() else None
    except ValueError:
        return None


async def _read(reply: Any, limit: int) -> bytes:
    data = bytearray()
    while len(data) <= limit and (chunk := await reply.content.readany()):
        data += chunk
    return bytes(data)
