"""Reads a suite, and reports all that is wrong with it at once."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fairtrial.checks.rule import labelled
from fairtrial.errors import BadInput, Problems, Unusable
from fairtrial.records.gate import Gate, Steadiness
from fairtrial.records.plans import PLANNED_REPEATS
from fairtrial.records.runs import Selection
from fairtrial.records.trials import Case
from fairtrial.sandbox.base import SandboxSettings
from fairtrial.suite.arms import Arm, chosen_arms, read_arms
from fairtrial.suite.sources import check_entries
from fairtrial.suite.spec import CaseSpec, Raw, SuiteSpec
from fairtrial.targets.base import Target, secrets_named, texts_in
from fairtrial.targets.site import Site
from fairtrial.text.binding import At, bind, bind_fields, overlay, pick
from fairtrial.text.credentials import credential_in
from fairtrial.text.masking import key_shape
from fairtrial.text.templates import names_in
from fairtrial.text.values import parse_typed
from fairtrial.text.yamlfile import load_yaml

_NO_SETTINGS = CaseSpec()


class Suite:
    def __init__(self, written: dict[str, Any], at: At, path: Path | None, selection: Selection) -> None:
        self.written = written
        self.at = at
        self.path = path
        self.folder = at.folder
        self.spec, self.all_arms = _read(written, at)
        may_stop_early = self.spec.plan and self.spec.plan.sequential
        self.selection = replace(selection, shuffled=True) if may_stop_early else selection
        self.arms = chosen_arms(self.all_arms, selection.arms)
        self.rules = labelled(self.spec.checks)
        self.repeats = selection.repeats or self.spec.repeats or (PLANNED_REPEATS if self.spec.plan else 1)
        self.seed = self.spec.seed if selection.seed is None else selection.seed
        self.depends = sorted(_matching(self.spec.depends, at.within(written, "depends")))
        self._settings: dict[tuple[str, str | None], CaseSpec] = {}

    @property
    def name(self) -> str:
        stem = self.path.name.split(".")[0] if self.path else "suite"
        return self.spec.name or (self.folder.name if stem == "suite" and self.path else stem)

    @property
    def concurrency(self) -> int:
        # A reset would pull the environment from under any trial that runs beside it.
        return self.spec.concurrency or (1 if any(hook.per != "run" for hook in self.spec.reset) else 8)

    @cached_property
    def variables(self) -> set[str]:
        """The names that the suite's templates read."""
        return names_in([self.spec, self.all_arms])

    @cached_property
    def secret_names(self) -> list[str]:
        """Those listed in `secrets`, and those that a template names."""
        named = secrets_named(pick(self.written, lambda key: key != "cases"), self.at)
        return list(dict.fromkeys([*self.spec.secrets, *named]))

    @property
    def targets(self) -> list[Target]:
        return [*(arm.target for arm in self.arms), *self.spec.judges]

    @property
    def key_names(self) -> list[str]:
        return list(dict.fromkeys(name for target in self.targets for name in target.key_names()))

    def site(self, environ: Mapping[str, str] | None = None) -> Site:
        """With no `environ`, secrets are placeholders: enough to render every template, and to run none."""

        def values(names: list[str]) -> dict[str, str]:
            if environ is None:
                return {name: f"<{name}>" for name in names}
            return {name: environ[name] for name in names if environ.get(name, "").strip()}

        spec, at = self.spec, At("--sandbox", self.folder, self.at.inputs, key="sandbox")
        return Site(
            self.folder,
            secrets=values(self.secret_names),
            keys=self._typed_credentials() | values(self.key_names),
            prices=spec.prices,
            judges=spec.judges,
            sandbox=spec.sandbox,
            sandbox_option=bind(self.selection.sandbox, SandboxSettings | None, at),
            inputs=self.at.inputs,
        )

    def _typed_credentials(self) -> dict[str, str]:
        """Variables that look like credentials are masked, although the suite does not declare them."""
        holders: list[Any] = [self.spec, *(arm.spec for arm in self.arms)]
        typed = [(name, value) for one in holders for name, value in (*one.vars.items(), *one.env.items())]
        texts = [(name, str(value)) for name, value in (*typed, *(self.selection.vars or {}).items())]
        found = [pair for pair in texts if not re.search(r"\s|\{\{", pair[1]) and credential_in("=".join(pair))]
        return {f"{name}#{number}": text for number, (name, text) in enumerate(found, 1)}

    def settings_of(self, case: Case) -> CaseSpec:
        """The case's own settings. Raises Unusable if they cannot be read."""
        if case.own is None:
            return _NO_SETTINGS
        if (settings := self._settings.get((case.own, case.folder))) is None:
            if len(self._settings) > 4096:
                self._settings.clear()
            at = self.at.moved(case.place, self.folder / (case.folder or ""))
            try:
                settings = bind_fields(parse_typed(case.own), CaseSpec, at)
                settings = replace(settings, checks=labelled(settings.checks, self.rules))
            except BadInput as error:
                raise Unusable(" ".join(line.removeprefix(f"{at}: ") for line in error.problems)) from None
            self._settings[case.own, case.folder] = settings
        return settings


SuiteSource = str | os.PathLike[str] | Mapping[str, Any]


def load_suite(source: SuiteSource, selection: Selection | None = None, *, accepting: bool = False) -> Suite:
    """From a file, a folder that holds suite.yaml, or a mapping whose paths are relative to the current folder."""
    selection = selection or Selection()
    if isinstance(source, Mapping):
        return Suite(dict(source), At("suite", Path.cwd(), set(), accepting=accepting), None, selection)
    name = os.path.join(source, "suite.yaml") if os.path.isdir(source) else os.fspath(source)
    path = Path(os.path.abspath(name))
    if not os.path.exists(path):
        raise BadInput(f"{name}: there is no such file. `fairtrial init` writes a first suite.")
    at = At(os.path.normpath(name), path.parent, {path}, line=1, accepting=accepting)
    written = load_yaml(path, at.file)
    if not isinstance(written, dict):
        raise at.error("a suite is a mapping with `cases`, `target` and `checks`. `fairtrial init` writes one.")
    return Suite(written, at, path, selection)


def _read(written: dict[str, Any], at: At) -> tuple[SuiteSpec, list[Arm]]:
    problems = Problems()
    with problems:
        spec = bind_fields(written, SuiteSpec, at)
        _check_gate(spec.gate, at.within(written, "gate"))
    # The other parts are read apart, so that an error in one does not hide those in the rest.
    with problems:
        variants = pick(written, lambda key: key in ("target", "arms", "matrix"))
        arms = read_arms(bind_fields(overlay(variants, {"cases": None}), SuiteSpec, at), at)
    with problems:
        if "cases" in written:
            check_entries(Raw(written["cases"], at.within(written, "cases")))
    for text, here in texts_in(pick(written, lambda key: key in ("env", "arms", "matrix")), at):
        if key_shape(text) and not any(str(here) in problem for problem in problems.found):
            problems.found.append(f"{here}: `{here.key}` holds a literal credential. List its name in `secrets`.")
    problems.stop()
    return spec, arms


def _check_gate(gate: Gate | str | None, at: At) -> None:
    if not isinstance(gate, Gate):
        return
    metrics = gate.metrics or {}
    conditions = (gate.pass_rate, gate.tags, gate.checks, metrics, gate.comparison, gate.stability)
    if not any(conditions) or not all(metrics.values()) or gate.stability == Steadiness():
        raise at.error("this gate can judge nothing. Give it a condition, remove it, or write `gate: none`.")
    has_margin = gate.comparison in ("no_worse", "equivalent")
    if has_margin and gate.margin is None:
        raise at.error(f"`comparison: {gate.comparison}` needs a `margin`, such as 0.05 for five points of pass rate.")
    if gate.margin and not has_margin:
        raise at.error("`margin` goes with `comparison: no_worse` or `equivalent`.")


def _matching(patterns: Iterable[str], at: At) -> set[Path]:
    found = set()
    for pattern in patterns:
        found |= {at.path(name) for name in glob.glob(pattern, root_dir=at.folder, recursive=True) or [pattern]}
    return found
