"""The whole configuration: each provider with each prompt is an arm, and each test a case."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairtrial.errors import BadInput, Unusable
from fairtrial.interop.logs.samples import tags_of
from fairtrial.interop.promptfoo.assertions import RUBRICS, Check, as_check, flattened
from fairtrial.interop.promptfoo.providers import as_target, provider_settings, read_prompts
from fairtrial.interop.promptfoo.reading import listed, literal, load_data, loaded, refuse_others, with_references
from fairtrial.interop.promptfoo.tests import Test, laid_over, read_tests, unreadable, variable_sets
from fairtrial.sandbox.code import local_code
from fairtrial.text.values import as_text

DEFAULT_GRADER = "openai:gpt-5"
_CARRIED = {"description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios", "evaluateOptions"}
_NO_BEARING = {"$schema", "outputPath", "sharing", "tags", "metadata", "writeLatestResults", "derivedMetrics"}
_NO_BEARING |= {"assertionTemplates", "definitions"}
_OPTIONS = {"repeat", "maxConcurrency", "cache", "delay", "timeoutMs", "maxEvalTimeMs", "showProgressBar"}
_OPTIONS |= {"progressBar", "verbose", "share", "table", "tableCellMaxLength", "write", "output", "envPath"}
_TEST_KEYS = {"description", "vars", "assert", "options", "metadata"}
_TEST_OPTIONS = {"provider", "disableVarExpansion", "disableDefaultAsserts"}


def is_config(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return path.suffix.lower() in (".yaml", ".yml")
    return path.name.startswith("promptfooconfig")


class Conversion:
    def __init__(self, path: Path) -> None:
        self.folder, self.config = path.parent, load_data(path)
        if not isinstance(self.config, dict) or not (self.config.get("providers") or self.config.get("targets")):
            raise BadInput(f"{path}: this is no promptfoo configuration: it has no `providers`.")
        self.dropped: list[str] = []
        """What could not be carried over, other than into a single case."""
        self.notes: list[str] = []
        self._depends: set[str] = set()
        self._judge: dict[str, Any] | None = None
        try:
            self.config = with_references(self.config)
            self._options = _mapping(self.config.get("commandLineOptions")) | _mapping(
                self.config.get("evaluateOptions")
            )
            self.suite = self._suite()
        except Unusable as error:
            raise BadInput(f"{path}: cannot carry over {error}.") from None

    def _suite(self) -> dict[str, Any]:
        config, arms = self.config, self._arms()
        cases = self._cases(set(re.findall(r"\{\{\s*(\w+)", as_text(arms))))
        scripts = [
            self.folder / word for word in self._depends if os.path.isfile(self.folder / word) and word[0] != "/"
        ]
        suite = {
            "name": config.get("description"),
            **(next(iter(arms.values())) if len(arms) == 1 else {"arms": arms}),
            "judges": self._judge and [self._judge],
            "secrets": sorted(set(re.findall(r"secrets\.(\w+)", as_text(arms)))),
            "depends": sorted(os.path.relpath(file, self.folder) for file in local_code(scripts, [self.folder])),
            "repeats": self._options.get("repeat"),
            "concurrency": self._options.get("maxConcurrency"),
            "checks": _hoisted([case for case in cases if "checks" in case]),
            "cases": [{key: value for key, value in case.items() if value} for case in cases],
        }
        return {key: value for key, value in suite.items() if value}

    def _arms(self) -> dict[str, dict[str, Any]]:
        entries = listed(self.config.get("providers") or self.config.get("targets"))
        providers = [provider for entry in entries for provider in provider_settings(entry, self.folder)]
        prompts = list(read_prompts(self.config.get("prompts"), self.folder))
        titles = _distinct([as_text(provider.get("label") or provider.get("id")) for provider in providers])
        labels = _distinct([as_text(label) or f"prompt{number}" for number, (label, _) in enumerate(prompts, 1)])
        arms = {}
        for title, provider in zip(titles, providers, strict=True):
            for label, (_, prompt) in zip(labels, prompts, strict=True):
                name = title if len(prompts) == 1 else label if len(providers) == 1 else f"{title}+{label}"
                arms[name] = self._arm(name, provider, prompt)
        return arms

    def _arm(self, name: str, provider: dict[str, Any], prompt: Any) -> dict[str, Any]:
        """With no `target`, the suite does not run until somebody has decided about this arm."""
        if isinstance(prompt, Unusable):
            self.dropped.append(f"{prompt}. Give the arm `{name}` an `input` and a `target`, or remove it")
            return {}
        try:
            return {"input": prompt, "target": as_target(provider, prompt, self._depends)}
        except Unusable as error:
            self.dropped.append(f"{error}. Give the arm `{name}` a `target`, or remove it")
            return {"input": prompt}

    def _tests(self, wanted: set[str]) -> Iterator[Test]:
        config, default = self.config, _mapping(loaded(self.config.get("defaultTest"), self.folder))
        tests = list(read_tests(config.get("tests"), self.folder, wanted))
        for scenario in read_tests(config.get("scenarios"), self.folder, wanted):
            shared = list(read_tests(scenario.get("tests"), self.folder, wanted)) or [{}]
            bases = list(read_tests(scenario.get("config"), self.folder, wanted)) or [unreadable("a scenario")]
            tests += [laid_over(base, test) for base in bases for test in shared]
        return (laid_over(default, test) for test in tests or [{}])

    def _cases(self, wanted: set[str]) -> list[dict[str, Any]]:
        cases, titles = [], []
        for number, test in enumerate(self._tests(wanted), 1):
            try:
                made = [self._case(test, variables) for variables in variable_sets(test, self.folder)]
            except Unusable as error:
                made = [{"rejected": f"not carried over from promptfoo: {error}"}]
            tags = literal(tags_of(test["metadata"]))
            cases += [{"tags": tags} | case for case in made]
            titles += [" ".join(as_text(test.get("description")).split()) or f"test {number}"] * len(made)
        return [{"id": literal(title)} | case for title, case in zip(_distinct(titles), cases, strict=True)]

    def _case(self, test: Test, variables: dict[str, Any]) -> dict[str, Any]:
        """A rejected case keeps the checks that could be carried over, so that only the rest must be written."""
        checks, lost = [], []
        try:
            refuse_others(self.config, {*_CARRIED, *_NO_BEARING, "commandLineOptions"}, "the configuration")
            refuse_others(self._options, _OPTIONS, "the configuration's options")
            if "unreadable" in test:
                raise Unusable(test["unreadable"])
            refuse_others(test, _TEST_KEYS, "a test")
            refuse_others(test["options"], _TEST_OPTIONS, "a test's options")
        except Unusable as error:
            lost.append(str(error))
        for assertion in flattened(test["assert"]):
            try:
                checks.append(self._check(assertion, test, variables))
            except Unusable as error:
                lost.append(str(error))
        reason = lost and f"not carried over from promptfoo: {'; '.join(dict.fromkeys(lost))}"
        # `{file: ...}` would be read as the name of a file.
        if any(isinstance(value, dict) and list(value) == ["file"] for value in variables.values()):
            reason = reason or "not carried over from promptfoo: a variable that holds only `file`"
        return {"vars": variables, "checks": _with_distinct_names(checks)} | ({"rejected": reason} if reason else {})

    def _check(self, assertion: dict[str, Any], test: Test, variables: dict[str, Any]) -> Check:
        check = as_check(assertion, variables, self.folder)
        if assertion["type"].removeprefix("not-") in RUBRICS:
            named = assertion.get("provider") or test["options"].get("provider")
            judge = as_target(provider_settings(named or DEFAULT_GRADER, self.folder)[0], None, set())
            if "model" not in judge or judge != (self._judge or judge):
                raise Unusable("a rubric whose grader is no model, or is not the suite's one judge")
            if not self._judge:
                self.notes.append("Rubrics became `judge` checks, which have their own prompt. Calibrate the judge.")
                self.notes += [] if named else [f"No grader was named, so `judges` has {DEFAULT_GRADER}."]
            self._judge = judge
        return check


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _distinct(names: list[str]) -> list[str]:
    numbers = {name: itertools.count(1) for name, count in Counter(names).items() if count > 1}
    return [f"{name} #{next(numbers[name])}" if name in numbers else name for name in names]


def _with_distinct_names(checks: list[Check]) -> list[Check]:
    named = [check for check in checks if "name" in check]
    for check, name in zip(named, _distinct([check["name"] for check in named]), strict=True):
        check["name"] = name
    return checks


def _hoisted(cases: list[dict[str, Any]]) -> list[Check]:
    """Takes out the checks that every case has."""
    shared = [check for case in cases[:1] for check in case["checks"] if all(check in c["checks"] for c in cases)]
    for case in cases:
        for check in shared:
            with suppress(ValueError):
                case["checks"].remove(check)
    return shared
