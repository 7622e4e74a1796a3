"""A service behind HTTP. It is the subject, so its 500 is a failure; a gateway's 502 is not."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from fairtrial.errors import Unusable
from fairtrial.llm.transport import Response, Transport
from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.process import capped_text
from fairtrial.targets.address import Address
from fairtrial.targets.base import Call, Target
from fairtrial.text.binding import At
from fairtrial.text.jsonpath import JsonPath
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text, parse_json, to_json

_UNAVAILABLE = frozenset({429, 502, 503, 504})
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class Http(Target, frozen=True):
    url: Address
    """Values put into its path or query are escaped. Its host cannot come from a case."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] | None = None
    """By default POST if there is something to send, else GET."""
    headers: dict[str, Template] | None = None
    """A token goes in as `{{ secrets.NAME }}`."""
    json: Template | None = None
    """The request's body, as JSON."""
    body: Template | None = None
    """The request's body, as text. With neither this nor `json`, it is `input`."""
    output: JsonPath | None = None
    """Picks the reply out of the JSON body, or out of each event of a stream."""
    stream: Literal["sse"] | None = None
    """Joins the pieces of a streamed reply."""

    reports: ClassVar[frozenset[str]] = Target.reports | {"status", "body"}
    converses: ClassVar[bool] = True

    def validate(self, at: At) -> None:
        if self.json and self.body:
            raise at.error("a request has either `json` or `body`. Keep one.")

    def _request(self, call: Call) -> tuple[str, str, dict[str, str], bytes | None]:
        scope = call.scope if call.input is None else {**call.scope, "input": call.input}
        headers = {name: value.text(scope).strip() for name, value in (self.headers or {}).items()}
        if broken := [name for name, value in headers.items() if _CONTROL.search(name + value)]:
            raise Unusable(f"the header `{broken[0]}` holds a line break or another control character")
        if self.json or self.body:
            content = self.json.render(scope) if self.json else self.body and self.body.text(scope)
        else:
            content = None if self.method in ("GET", "HEAD") else call.input
        body, as_json = None, bool(self.json) or isinstance(content, dict | list)
        if content is not None:
            body = to_json(content) if as_json else as_text(content).encode()
            if "content-type" not in map(str.lower, headers):
                headers["Content-Type"] = "application/json" if as_json else "text/plain; charset=utf-8"
        return self.method or ("GET" if body is None else "POST"), self.url.render(call), headers, body

    def resolve(self, call: Call) -> Any:
        return self._request(call), self.output, self.stream

    async def run(self, call: Call) -> Evidence:
        response = await call.site.shared(Transport, Transport).send(*self._request(call))
        if isinstance(response, Fault):
            return Evidence(fault=response)
        text = capped_text(response.as_utf8, cut=response.cut)
        fault, output, body = self._fault(response, call), text, None
        if (self.output or self.stream) and not fault:
            body = text
            try:
                output = self._joined(text) if self.stream else self._picked(body := parse_json(text))
            except ValueError as error:
                output = ""
                if response.status < 300:
                    reason = f"`output: {self.output}` cannot be read from the reply: {error}"
                    fault = Fault(Cause.CUT_OFF if response.cut else Cause.CRASH, reason)
        cut = ("output", "body") if response.cut else ()
        return Evidence(output, response.seconds, status=response.status, body=body, cut=cut, fault=fault)

    def _fault(self, response: Response, call: Call) -> Fault | None:
        if response.status < 300 or "status" in call.asks:
            return None
        if response.status == 401 and any("secrets" in value.names for value in (self.headers or {}).values()):
            return response.fault(Cause.KEY_REJECTED, "the service")
        return response.fault(Cause.ENV_ERROR if response.status in _UNAVAILABLE else Cause.CRASH, "the service")

    def _picked(self, data: Any) -> Any:
        found = self.output.find(data) if self.output else data
        return "" if found is None else found

    def _joined(self, text: str) -> str:
        pieces = []
        for name, data in _events(text):
            piece = parse_json(data) if self.output and data not in ("", "[DONE]") else data
            if name == "error" or (isinstance(piece, dict) and (piece.get("error") or piece.get("type") == "error")):
                raise ValueError(f"the stream reported an error: {data}")
            if data not in ("", "[DONE]"):
                pieces.append(as_text(self._picked(piece)))
        return "".join(pieces)


def _events(text: str) -> Iterator[tuple[str, str]]:
    """Each server-sent event's name and data."""
    for event in re.sub(r"\r\n?", "\n", text).split("\n\n"):
        fields = [(name, value.removeprefix(" ")) for name, _, value in (x.partition(":") for x in event.split("\n"))]
        if data := [value for name, value in fields if name == "data"]:
            yield dict(fields).get("event", "message"), "\n".join(data)
