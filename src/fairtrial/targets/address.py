"""A URL whose host never comes from a case's data."""

import re
from typing import Any, Self
from urllib.parse import quote, urlsplit

from fairtrial.errors import Unusable
from fairtrial.targets.base import Call
from fairtrial.text.binding import At, bind
from fairtrial.text.templates import Template

_ORIGIN = re.compile(r"(?s)(?:\{\{.*?\}\}|://|[^/?])*")


def _quoted(text: str) -> str:
    if text in (".", ".."):
        raise Unusable(f"`{text}` cannot be put into a URL, since it would change the path")
    return quote(text, safe="")


class Address:
    """Up to the first `/` or `?`, it sees only the suite's and the arm's variables. Later values are escaped."""

    def __init__(self, origin: Template, rest: Template) -> None:
        self.origin, self.rest = origin, rest
        self.names = origin.names | rest.names
        self._checked = ""

    def __repr__(self) -> str:
        return f"{self.origin}{self.rest}"

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        text = bind(value, str, at).strip()
        split = len(_ORIGIN.findall(text)[0])
        return cls(Template.from_suite(text[:split], at), Template.from_suite(text[split:], at))

    def render(self, call: Call) -> str:
        if from_case := (self.origin.names & call.vars.keys()) - call.fixed.keys():
            raise Unusable(
                f"a URL's host cannot come from a case's data, as `{min(from_case)}` does. "
                "Set it in the suite's `vars`, in an arm, or with --var"
            )
        origin = self.origin.text({**call.fixed, "secrets": call.site.secrets} if self.origin.names else call.fixed)
        if origin != self._checked and not (self.origin.names == {"secrets"} and origin.startswith("<")):
            _check(origin)
            self._checked = origin
        rest = self.rest.text(call.scope if self.rest.names else call.vars, _quoted)
        return origin.rstrip("/") + rest if rest.startswith("/") else origin + rest


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc:
            return
    except ValueError:
        pass
    raise Unusable(f"`{url}` is not a URL. Write it like http://127.0.0.1:8000")
