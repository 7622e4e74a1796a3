"""Stands between one trial's agent and its provider. The agent holds a placeholder; the real key is added here.

Only requests for a model's reply are passed on, and only to the one provider. What is spent is read from its replies.
"""

import asyncio
import contextlib
import hmac
import os
import re
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
from aiohttp import web
from msgspec import Struct, field

from fairtrial.llm.client import provider_fault
from fairtrial.llm.transport import MAX_BODY, Response, Transport
from fairtrial.llm.usage import Usage, read_usage
from fairtrial.records.evidence import Fault
from fairtrial.records.verdicts import Cause
from fairtrial.text.values import parse_json, to_json

_MAX_REQUEST = 64 << 20
_ASKS = re.compile(r"/(messages|responses(/compact)?|chat/completions|models/[\w.-]+:(streamG|g)enerateContent)")
_LOOKS_UP = re.compile(r"/(messages/count_tokens|models/[\w.-]+:countTokens)")
_VERSION = re.compile(r"/v1(beta|alpha)?(?=/|$)")
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
_PER_HOP = ("host", "connection", "keep-alive", "upgrade", "content-length", "transfer-encoding", "accept-encoding")


class Exchange(Struct):
    """One request for a model's reply, as far as it has got."""

    model: str | None = None
    counts: dict[str, Any] = field(default_factory=dict)
    usage: Usage | None = None
    tool_calls: int = 0
    """Counted only in a chat completion that is not streamed."""
    fault: Fault | None = None

    def note(self, text: bytes) -> None:
        """Takes a whole reply, or one event of a stream."""
        with contextlib.suppress(ValueError, AttributeError, TypeError, LookupError):
            value = parse_json(text)
            for event in value if isinstance(value, list) else [value]:
                self._note(event.get("response") or event.get("message") or event if "error" not in event else event)

    def _note(self, reply: dict[str, Any]) -> None:
        self.model = str(reply.get("model") or reply.get("modelVersion") or "") or self.model
        if counts := reply.get("usage") or reply.get("usageMetadata"):
            self.counts |= {name: count for name, count in counts.items() if count is not None}
            self.usage = read_usage(self.counts)
        if reply.get("error"):
            self.fault = provider_fault(Response(500, {}, to_json(reply["error"]), 0))
        if choices := reply.get("choices"):
            self.tool_calls += len(choices[0].get("message", {}).get("tool_calls") or ())


class Relay:
    def __init__(self, transport: Transport, base_url: str, key: str | None, on_news: Callable[[], None]) -> None:
        """`on_news` is called whenever more has been spent, or a request has failed."""
        self.session, self.base_url, self.key, self.on_news = transport.session, base_url.rstrip("/"), key, on_news
        self.placeholder = f"placeholder-{os.urandom(12).hex()}"
        self.port = 0
        self.answered: list[Exchange] = []
        self.faults: list[Fault] = []
        self.fault: Fault | None = None
        """That of the request which ended last."""
        self.unseen: set[bytes] = set()
        """Phrases to look out for. Each is taken out once it has been sent to the model."""
        self._waited, self._down_since = 0.0, 0.0
        self._handlers: set[asyncio.Task[Any]] = set()

    @property
    def waited(self) -> float:
        """Seconds that the agent has spent backing off after the provider's failures."""
        return self._waited + (time.monotonic() - self._down_since if self._down_since else 0)

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        handler = web.Server(self._handle, access_log=None, auto_decompress=False)
        server = await asyncio.get_running_loop().create_server(handler, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield
        finally:
            server.close()
            for task in self._handlers:
                task.cancel()
            handler.pre_shutdown()
            await handler.shutdown(0.1)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path = _VERSION.sub("", request.path, 1)
        if not any(
            self._is_placeholder(value) for value in (*map(request.headers.get, _KEY_HEADERS), request.query.get("key"))
        ):
            return _refusal(401, "this is not the key of this trial")
        if request.method != "POST" or not (_ASKS.fullmatch(path) or _LOOKS_UP.fullmatch(path)):
            return _refusal(404, "the relay passes on only requests for a model's reply")
        task, exchange = asyncio.current_task(), Exchange()
        assert task
        self._handlers.add(task)
        try:
            return await self._pass_on(request.clone(client_max_size=_MAX_REQUEST), path, exchange)
        finally:
            self._handlers.discard(task)

    def _is_placeholder(self, value: str | None) -> bool:
        return hmac.compare_digest(
            (value or "").removeprefix("Bearer ").encode(errors="replace"), self.placeholder.encode()
        )

    async def _pass_on(self, request: web.BaseRequest, path: str, exchange: Exchange) -> web.StreamResponse:
        body, counts = await request.read(), bool(_ASKS.fullmatch(path))
        if counts:
            self._waited, self._down_since = self.waited, 0
            self.unseen -= {phrase for phrase in self.unseen if phrase in body}
        try:
            async with self._send(request, path, body) as reply:
                if reply.status == 200:
                    self.answered += [exchange] if counts else []
                    return await self._stream(request, reply, exchange)
                said = self._without_key(await reply.read())[:MAX_BODY]
                exchange.fault = provider_fault(Response(reply.status, reply.headers, said, 0))
                return web.Response(status=reply.status, body=said, headers=self._reply_headers(reply))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            exchange.fault = Fault(
                Cause.ENV_ERROR, f"no reply from the model's API: {str(error) or type(error).__name__}"
            )
            if request.transport and request.writer.output_size:
                request.transport.abort()
            return _refusal(502, "no reply from the model's API")
        finally:
            if counts:
                self._conclude(exchange.fault)

    def _send(self, request: web.BaseRequest, path: str, body: bytes) -> Any:
        headers = {
            name: value for name, value in request.headers.items() if name.lower() not in _PER_HOP + _KEY_HEADERS
        }
        if self.key:
            used = [name for name in _KEY_HEADERS if self._is_placeholder(request.headers.get(name))]
            for name in used or ["x-goog-api-key"]:
                headers[name] = f"Bearer {self.key}" if name == "authorization" else self.key
        url = self.base_url + (path if _stands_for_version(self.base_url, path) else request.path)
        query = [(name, value) for name, value in request.query.items() if name != "key"]
        return self.session.post(url, params=query, headers=headers, data=body, allow_redirects=False)

    async def _stream(self, request: web.BaseRequest, reply: Any, exchange: Exchange) -> web.StreamResponse:
        """It goes on reading when the agent hangs up, since the reply is paid for all the same."""
        onward = web.StreamResponse(headers=self._reply_headers(reply))
        async for piece in _pieces(reply):
            texts = [line[5:] for line in piece.split(b"\n") if line.startswith(b"data:")] or [piece]
            if texts := [text for text in texts if b'"usage' in text or b'"error"' in text or b'"tool_calls"' in text]:
                for text in texts:
                    exchange.note(text)
                self.on_news()
            with contextlib.suppress(ConnectionError):
                await onward.prepare(request)
                await onward.write(self._without_key(piece))
        return onward

    def _conclude(self, fault: Fault | None) -> None:
        self.fault = fault
        if fault:
            self.faults.append(fault)
            if fault.cause in (Cause.ENV_ERROR, Cause.RATE_LIMITED):
                self._down_since = self._down_since or time.monotonic()
            self.on_news()

    def _without_key(self, data: bytes) -> bytes:
        return data.replace(self.key.encode(), self.placeholder.encode()) if self.key and len(self.key) >= 8 else data

    def _reply_headers(self, reply: Any) -> dict[str, str]:
        dropped = (*_PER_HOP, "content-encoding", "location", "set-cookie")
        kept = {name: value for name, value in reply.headers.items() if name.lower() not in dropped}
        return {
            name: value for name, value in kept.items() if not (self.key and len(self.key) >= 8 and self.key in value)
        }


def _stands_for_version(base_url: str, path: str) -> bool:
    """A base address may end in the API's version. For OpenAI's protocol, any path in it takes that place."""
    is_openai = path.startswith(("/chat", "/responses"))
    return bool(_VERSION.fullmatch(base_url[base_url.rindex("/") :])) or (is_openai and base_url.count("/") > 2)


async def _pieces(reply: Any) -> AsyncIterator[bytes]:
    """A stream's whole lines as they come, so that neither an event nor a key is cut in two; any other reply whole."""
    pending, streams = bytearray(), reply.content_type == "text/event-stream"
    async for chunk in reply.content.iter_any():
        pending += chunk
        if len(pending) > _MAX_REQUEST:
            raise ValueError("its reply is too long")
        if streams and b"\n" in chunk:
            lines, _, pending = pending.rpartition(b"\n")
            yield bytes(lines + b"\n")
    yield bytes(pending)


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"type": "relay", "message": message}}, status=status)
