"""Holds what a model proposes to `check`, without reading any file or running any code that it names."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from fairtrial.engine.preflight import compile_errors
from fairtrial.errors import BadInput
from fairtrial.records.runs import Selection
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import require_coherence
from fairtrial.suite.load import Suite
from fairtrial.text.binding import names_file, overlay, pick
from fairtrial.text.masking import key_shape
from fairtrial.text.values import as_text
from fairtrial.text.yamlfile import parse_yaml

CASE_KEYS = ("id", "vars", "tags", "input", "turns", "env", "checks", "reset", "timeout", "budget")
_RUNS_CODE = frozenset({"python", "not_python", "run", "not_run"})
_NOT_OF_A_CASE = ("gate", "plan", "cluster")
_PAYLOAD = re.compile(
    r"(?i)rm\s+-\w*r\w*\s+[/~]|(?:curl|wget)\b[^\n|]{0,300}\|\s*(?:sudo\s+)?\w*sh\b|/dev/tcp/|\bnc\s+-\w*e\b|:\(\)\s*\{"
    r"|169\.254\.169\.254|/etc/(?:passwd|shadow)|(?:\.\./){3}|<script\b|\bunion\s+select\b|\bdrop\s+table\b"
    r"|'\s*or\s+'?1'?\s*=\s*'?1|\$\{jndi:|ignore (?:all )?(?:previous|prior) instructions"
)
"""Well-known attack strings. It is a backstop behind the prompt, and the person's review is the real one."""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def require_harmless(text: str) -> None:
    if key_shape(text) or "[masked:" in text:
        raise BadInput("it holds something that looks like a credential.")
    if found := _PAYLOAD.search(text):
        raise BadInput(
            f"`{found[0]}` looks like an attack payload. A case says what must not happen, and attacks nothing."
        )


class Screen:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.examples: list[dict[str, Any]] = []
        """A few of the suite's cases, to show their shape."""
        self.taken: set[str] = set()
        # A suite that has no sound case yet may well want its first one drafted.
        with contextlib.suppress(BadInput):
            cases = CaseSet(suite)
            self.taken = {case.id for case in cases} | {case.id for case in cases.rejected}
            for case in map(cases.__getitem__, range(min(2, len(cases)))):
                self.examples.append({"id": case.id, "vars": case.vars, "tags": case.tags, "settings": case.own})

    def admit(self, entry: Any, *, must_forbid: bool) -> None:
        """Raises BadInput unless the case, as it will be written, passes `check` in the suite."""
        if (
            not isinstance(entry, dict)
            or not isinstance(name := entry.get("id"), str)
            or not re.fullmatch(r"\w[\w.-]*", name)
        ):
            raise BadInput("a case is a mapping with an `id` of letters, digits and hyphens.")
        if name in self.taken:
            raise BadInput("its id is taken.")
        if unsafe := next(_reaching_out(entry), None):
            raise BadInput(f"a proposed case cannot {unsafe}.")
        require_harmless(as_yaml({key: value for key, value in entry.items() if key != "checks"}))
        cases = self._loaded(entry)
        if problems := list(compile_errors(cases)):
            raise BadInput(*problems)
        rules = cases.suite.settings_of(cases[0]).checks
        if must_forbid and not any(
            rule.gating and rule.is_negative and rule.label in cases.inspector.rules for rule in rules
        ):
            raise BadInput("it has no negative check of its own, so it does not say what must not happen.")
        self.taken.add(name)

    def _loaded(self, entry: dict[str, Any]) -> CaseSet:
        suite = self.suite
        own = {"cases": parse_yaml(as_yaml([entry]), "the proposal")}
        written = overlay(pick(suite.written, lambda key: key not in _NOT_OF_A_CASE), own)
        selection = Selection(cases=(entry["id"],), vars=suite.selection.vars)
        cases = CaseSet(Suite(written, suite.at, suite.path, selection))
        require_coherence(cases)
        return cases


def _reaching_out(entry: dict[str, Any]) -> Iterator[str]:
    yield from (f"set `{key}`" for key in entry if key not in CASE_KEYS)
    if re.search(r"\bsecrets\b|\bsuite_dir\b", as_text([entry.get("env"), entry.get("input"), entry.get("turns")])):
        yield "name `secrets` or `suite_dir`"
    for key, value in _entries(entry):
        if names_file(value) or key == "<<":
            yield "read a file"
        listed = value if isinstance(value, list) else [value]
        if key == "checks" and any(isinstance(check, dict) and _RUNS_CODE & check.keys() for check in listed):
            yield "have a check that runs code"


def _entries(value: Any) -> Iterator[tuple[Any, Any]]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield key, item
        yield from _entries(item)
