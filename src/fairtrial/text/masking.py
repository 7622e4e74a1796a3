"""The one masker. Whatever is stored or printed goes through it whole, before any clipping.

It hides named values in their plain, base64, URL-encoded and JSON-escaped forms, well-known key shapes, and
private network addresses. A linear-time scan of the encoded bytes spares clean records the full pass.
"""

import base64
import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

import msgspec
import re2

from fairtrial.text.values import to_json

LEAK_LENGTH = 8
"""A shorter secret turns up by chance, so it is masked only as a whole word, and is never called a leak."""

_KEY_SHAPES = {
    "api-key": r"sk-[A-Za-z0-9_-]{20,}|[sr]k_live_[A-Za-z0-9]{16,}|hf_[A-Za-z0-9]{30,}",
    "aws-key": r"A[KS]IA[0-9A-Z]{16}",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,}",
    "gitlab-token": r"glpat-[A-Za-z0-9_-]{20,}",
    "google-key": r"AIza[A-Za-z0-9_-]{35}",
    "slack-token": r"xox[a-z]-[A-Za-z0-9-]{10,}",
    "package-token": r"npm_[A-Za-z0-9]{30,}|pypi-[A-Za-z0-9_-]{40,}",
    "jwt": r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
}
_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY-----"
_URL_PASSWORD = r"://[^\s/:@\"{}]*:([^\s/@\"{}]+)@"
_OCTET = r"\.[0-9]{1,3}"
_IPV4 = rf"(?:10{_OCTET}|172\.(?:1[6-9]|2[0-9]|3[01])|192\.168|169\.254){_OCTET}{_OCTET}"
_IPV6 = r"(?:[fF][cCdD][0-9a-fA-F]{2}|[fF][eE]80):(?::|[0-9a-fA-F]{1,4}:)[0-9a-fA-F:]*[0-9a-fA-F]"
_SUSPECT = "|".join([*_KEY_SHAPES.values(), _PRIVATE_KEY, _URL_PASSWORD, _IPV4, _IPV6])

_T = TypeVar("_T")


@cache
def _shapes() -> list[tuple[str, re.Pattern[str]]]:
    """Each pattern's first group is the part to hide."""
    # An escape such as \n or %20 may stand right before a key; a word such as "task-" may not.
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
    return [
        ("private-key", re.compile(rf"({_PRIVATE_KEY}(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\Z))")),
        *((name, re.compile(f"{start}({shape})")) for name, shape in _KEY_SHAPES.items()),
        ("password", re.compile(_URL_PASSWORD)),
    ]


@cache
def _addresses() -> re.Pattern[str]:
    return re.compile(rf"(?<![0-9.])(?<!\bv){_IPV4}(?!\.?[0-9])|(?<![\w:]){_IPV6}")


@cache
def _scanner(forms: tuple[str, ...]) -> Any:
    literals = [re2.escape(variant.encode()) for form in forms for variant in {form, _in_json(form)}]
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    # A set only says whether there is a match, in a third of the time of a search.
    scanner = re2.Set.SearchSet(options)
    scanner.Add(b"|".join([_SUSPECT.encode(), *literals]))
    scanner.Compile()
    return scanner.Match


def _in_json(text: str) -> str:
    return to_json(text)[1:-1].decode()


def key_shape(text: str) -> str | None:
    """The kind of credential that the text seems to hold."""
    if not _scanner(())(text.encode(errors="replace")):
        return None
    return next((name for name, pattern in _shapes() if pattern.search(text)), None)


def addresses_in(value: Any) -> frozenset[str]:
    return frozenset(_addresses().findall(to_json(value).decode().replace("\\n", " ")))


def _forms(value: str) -> Iterator[str]:
    value = value.strip()
    yield value
    if len(value) < LEAK_LENGTH:
        return
    escaped, quoted = json.dumps(value)[1:-1], quote(value, safe="")
    yield from (escaped, escaped.replace("/", "\\/"), _in_json(value), json.dumps(escaped)[1:-1], repr(value)[1:-1])
    yield from (quoted, quote(value), quote_plus(value), re.sub("%..", lambda found: found[0].lower(), quoted))
    yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= 20 and "-----" not in line)
    raw = value.encode()
    yield raw.hex()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode()
        # Inside longer data the value may start at any of three offsets; its first and last characters then vary.
        for offset in range(3):
            yield encode(bytes(offset) + raw).decode()[(offset * 8 + 5) // 6 : (offset + len(raw)) * 8 // 6]


class Masker:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self.forms = {form: name for name, value in secrets.items() for form in _forms(value) if form}
        self._scan = _scanner(tuple(self.forms))
        self._long = [form for form in self.forms if len(form) >= LEAK_LENGTH]

    @cached_property
    def _named(self) -> re.Pattern[str]:
        def pattern(form: str) -> str:
            # Tools such as base64 wrap their lines, so a line break may fall anywhere in a value.
            if len(form) >= LEAK_LENGTH:
                return r"(?:\r?\n)?".join(map(re.escape, form))
            return rf"(?<![\w:]){re.escape(form)}(?![\w\]])"

        return re.compile("|".join(map(pattern, sorted(self.forms, key=len, reverse=True))) or "(?!)")

    def suspects(self, encoded: bytes) -> bool:
        """False only if there is nothing to mask in these bytes, be they JSON or plain text."""
        if self._scan(encoded):
            return True
        return bool(self._long) and (joined := _unwrapped(encoded)) != encoded and bool(self._scan(joined))

    def named_in(self, data: bytes) -> set[str]:
        """The names of the secrets that show in these bytes."""
        if not self._long or not self.suspects(data):
            return set()
        joined = _unwrapped(data)
        return {
            self.forms[form]
            for form in self._long
            if any(variant.encode() in where for variant in (form, _in_json(form)) for where in (data, joined))
        }

    def text(self, text: str, keep: Collection[str] | None = ()) -> str:
        """`keep` lists the private addresses that may stay; None lets all stay."""
        if not self.suspects(text.encode(errors="replace")):
            return text
        text = self._named.sub(self._name, text)
        for name, pattern in _shapes():
            text = pattern.sub(lambda found, name=name: _hide(found, name), text)  # type: ignore[misc]
        if keep is None:
            return text
        return _addresses().sub(lambda found: found[0] if found[0] in keep else "[masked:private-address]", text)

    def _name(self, found: re.Match[str]) -> str:
        name = self.forms.get(found[0]) or self.forms.get(re.sub("[\r\n]", "", found[0]), "secret")
        return f"[masked:{name}]"

    def data(self, data: bytes, keep: Collection[str] | None = ()) -> bytes:
        if not self.suspects(data):
            return data
        return self.text(data.decode(errors="surrogateescape"), keep).encode(errors="surrogateescape")

    def value(self, value: _T, keep: Collection[str] | None = ()) -> _T:
        """A copy of a record or a JSON value, with all its text masked."""
        masked: _T = self._walk(value, keep) if self.suspects(to_json(value)) else value
        return masked

    def _walk(self, value: Any, keep: Collection[str] | None) -> Any:
        if type(value) is str:
            return self.text(value, keep)
        if type(value) is int and len(digits := str(value)) >= LEAK_LENGTH and digits in self.forms:
            return self.text(digits)
        if isinstance(value, dict):
            return {self._walk(key, keep): self._walk(item, keep) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self._walk(item, keep) for item in value]
            return tuple(items) if isinstance(value, tuple) else items
        if isinstance(value, msgspec.Struct):
            fields = msgspec.structs.asdict(value)
            return type(value)(**{name: self._walk(item, keep) for name, item in fields.items()})
        return value


def _unwrapped(data: bytes) -> bytes:
    return data.replace(b"\\r", b"").replace(b"\\n", b"").translate(None, b"\r\n")


def _hide(found: re.Match[str], name: str) -> str:
    if found[1].startswith("[masked:"):
        return found[0]
    start, end = (position - found.start() for position in found.span(1))
    return f"{found[0][:start]}[masked:{name}]{found[0][end:]}"
