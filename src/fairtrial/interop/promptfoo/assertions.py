"""promptfoo's assertions as checks that hold for the same outputs."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fairtrial.errors import Unusable
from fairtrial.interop.promptfoo.reading import as_jinja, each_text, literal, loaded, refuse_others, rendered
from fairtrial.text.patterns import compile_pattern
from fairtrial.text.values import as_text, is_blank

BRIDGE = "fairtrial.interop.promptfoo.bridge"
RUBRICS = ("llm-rubric", "model-graded-closedqa")
Check = dict[str, Any]
_ANY_JSON = {"type": ["object", "array", "string", "number", "boolean", "null"]}
_REGEX_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\(\?[^:=!<]|.", re.DOTALL)
_IN_PYTHON = {"$": r"\Z", ".": r"[^\n\r\u2028\u2029]", r"\s": r"(?u:\s)", r"\S": r"(?u:\S)", "[^]": r"[\s\S]"}
_READ_OTHERWISE = re.compile(r"\\[^\W\d_bBdDsSwWfnrtvux]|\(\?[^:=!<]|\[\]")


class Expected(NamedTuple):
    written: Any
    value: Any
    """Rendered with the test's variables."""
    threshold: Any

    @property
    def text(self) -> str:
        if is_blank(self.value) or isinstance(self.value, dict | list):
            raise Unusable("an expected value that is blank, or is not text")
        return as_text(self.value)

    @property
    def template(self) -> Any:
        """As it was written, where that means the same here: outer white space in a variable would be dropped."""
        same = isinstance(self.written, str) and self.text == self.text.strip()
        return as_jinja(self.written) if same else literal(self.text)

    @property
    def items(self) -> list[str]:
        items = [part.strip() for part in self.value.split(",")] if isinstance(self.value, str) else self.value
        if not isinstance(items, list) or not items or any(map(is_blank, items)):
            raise Unusable("a list of expected values that is blank, or holds a blank")
        return [as_text(item) for item in items]


def _equals(expected: Expected) -> Check:
    if isinstance(expected.value, dict | list):
        return {"equals": literal(expected.value)}
    return {"equals": "" if expected.written == "" else expected.template, "exact": True}


def _regex(expected: Expected) -> Check:
    """JavaScript's `$` does not match before a last line break, and its `\\d` and `\\w` are ASCII."""
    tokens = _REGEX_TOKEN.findall(expected.text)
    if odd := [token for token in tokens if _READ_OTHERWISE.fullmatch(token)]:
        raise Unusable(f"`{odd[0]}` in a regular expression, which JavaScript reads otherwise")
    pattern = "".join(_IN_PYTHON.get(token, token) for token in tokens)
    compile_pattern(pattern := f"(?a){pattern}" if re.search(r"\\[bBdDwW]", pattern) else pattern)
    return {"matches": literal(pattern)}


def _word_count(expected: Expected) -> Check:
    bounds = expected.value if isinstance(expected.value, dict) else dict.fromkeys(("min", "max"), expected.text)
    low, high = (as_text(bounds.get(end)) for end in ("min", "max"))
    if not (low + high).isdecimal():
        raise Unusable("a word count that is not a whole number")
    return {"matches": rf"\A\s*+(?:\S++\s*+){{{low or 0},{high}}}\Z"}


def _limit(expected: Expected, evidence: str, unit: float) -> Check:
    if not isinstance(expected.threshold, int | float):
        raise Unusable("a limit with no `threshold`")
    return {"at_most": expected.threshold / unit, "of": evidence}


def _contains_json(expected: Expected) -> Check:
    if expected.value:
        raise Unusable("`contains-json` with a schema")
    return {"python": f"{BRIDGE}:contains_json"}


def _rubric(expected: Expected) -> Check:
    if expected.threshold is not None:
        raise Unusable("a rubric with a `threshold`")
    return {"judge": expected.template}


_KINDS: dict[str, Callable[[Expected], Check]] = {
    "equals": _equals,
    "contains": lambda expected: {"contains": expected.template},
    "contains-all": lambda expected: {"contains": literal(expected.items)},
    "contains-any": lambda expected: {"matches": literal("|".join(map(re.escape, expected.items)))},
    "starts-with": lambda expected: {"matches": literal(rf"\A{re.escape(expected.text)}")},
    "regex": _regex,
    "is-json": lambda expected: {"schema": literal(expected.value or _ANY_JSON)},
    "contains-json": _contains_json,
    "word-count": _word_count,
    "latency": lambda expected: _limit(expected, "seconds", 1000),
    "cost": lambda expected: _limit(expected, "cost", 1),
    **dict.fromkeys(RUBRICS, _rubric),
}


def _negated(kind: str, expected: Expected) -> Check:
    if kind == "contains-all":
        # `not_contains` with a list asks for none of them, and this only for not all.
        return {"not_matches": literal(r"(?s)\A" + "".join(f"(?=.*?{re.escape(item)})" for item in expected.items))}
    if kind == "is-json" and not expected.value:
        return {"not_python": f"{BRIDGE}:is_json"}
    if kind == "is-json" or (kind == "equals" and isinstance(expected.value, dict | list)):
        raise Unusable(f"`not-{kind}` with a JSON value")
    (operator, value), *options = _KINDS[kind](expected).items()
    return {f"not_{operator}": value, **dict(options)}


def flattened(assertions: list[Any]) -> Iterator[dict[str, Any]]:
    """A set with no threshold is just its members."""
    for assertion in assertions:
        if not isinstance(assertion, dict) or not isinstance(assertion.get("type"), str):
            raise Unusable("an assertion with no `type`")
        if assertion["type"] == "assert-set":
            refuse_others(assertion, {"type", "assert", "metric"}, "an assert-set")
            yield from flattened(assertion.get("assert") or [])
        else:
            yield assertion


def as_check(assertion: dict[str, Any], variables: dict[str, Any], folder: Path) -> Check:
    """Raises Unusable, with what it is that cannot be carried over."""
    name = assertion["type"]
    kind = name.removeprefix("not-").replace("icontains", "contains")
    if kind not in _KINDS:
        raise Unusable(f"the assertion `{name}`")
    refuse_others(assertion, {"type", "value", "threshold", "weight", "metric", "provider"}, f"the assertion `{name}`")
    value = loaded(written := assertion.get("value"), folder)
    if value is not written:
        written = None
    elif not isinstance(value, dict):
        value = each_text(value, lambda text: rendered(text, variables))
    expected = Expected(written, value, assertion.get("threshold"))
    check = _negated(kind, expected) if name.startswith("not-") else _KINDS[kind](expected)
    options = {"ignore_case": True} if "icontains" in name else {}
    label = {"name": as_text(assertion["metric"])} if assertion.get("metric") else {}
    return check | options | label | ({"gating": False} if assertion.get("weight") == 0 else {})
