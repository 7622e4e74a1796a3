"""A job is one case on one arm, with every template rendered: what the target is given, and what is expected."""

import os
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from fairtrial.checks.rule import Rule, labelled
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Budget
from fairtrial.records.trials import Case
from fairtrial.sandbox.files import Files
from fairtrial.suite.arms import Arm
from fairtrial.suite.load import Suite
from fairtrial.suite.spec import Turn
from fairtrial.targets.base import DEFAULT_TIMEOUT, Call
from fairtrial.targets.site import Site
from fairtrial.text.templates import Scope, Template

Expectation = tuple[Rule, Any]
_EXCUSES = ("exit_code", "status")


class TurnPlan(Struct, frozen=True):
    """Rendered only when its turn comes, since it may name the replies before it."""

    input: Template | None
    vars: dict[str, Any]
    rules: tuple[Rule, ...]


class _Settings(Struct, frozen=True):
    """What the suite and the arm say, or those with a case's own settings between them."""

    input: Template | None
    env: dict[str, Template]
    files: Files
    turns: tuple[Turn, ...] | None
    timeout: float | None
    own_rules: tuple[Rule, ...] = ()


class Job(Struct, gc=False):
    case: Case
    arm: Arm
    call: Call
    expectations: list[Expectation]
    """For a conversation, those on the whole of it."""
    turns: list[TurnPlan] | None = None


def expectations(rules: Iterable[Rule], call: Call) -> list[Expectation]:
    """The rules that apply, each with its expected value. It notes in the call what they ask about."""
    found = []
    for rule in rules:
        if rule.when is None or rule.when.holds(call.vars):
            found.append((rule, rule.expect(call)))
            if rule.of.field in _EXCUSES and rule.gating:
                call.asks |= {rule.of.field}
    return found


class JobMaker:
    """Makes the jobs of one arm. Variables rank: the suite's, the case's, --var, the arm's."""

    def __init__(self, suite: Suite, arm: Arm, site: Site, *, dry: bool = False) -> None:
        """A `dry` job has placeholders for what differs between tries: the trial's id and its canaries."""
        self.suite, self.arm, self.site, self.dry = suite, arm, site, dry
        spec = suite.spec
        self.under = {"suite_dir": str(suite.folder), **spec.vars}
        self.over = {**(suite.selection.vars or {}), **arm.spec.vars}
        self.fixed = self.under | self.over
        self.input = arm.spec.input or spec.input
        self.files = spec.files | arm.spec.files
        self.env = spec.env | arm.spec.env
        self.passed = {name: site.secrets[name] for name in spec.secrets if name in site.secrets}
        self.budget = _overlaid(spec.budget, arm.spec.budget)
        timeout = suite.selection.timeout or spec.timeout
        self._usual = _Settings(self.input, self.env, self.files, spec.turns, timeout)

    def make(self, case: Case) -> Job:
        """Raises Unusable if the case's data does not fit the suite."""
        suite, spec, site = self.suite, self.suite.spec, self.site
        trial = {"id": "<trial>" if self.dry else site.trial_id()}
        scope = {"trial": trial, "id": case.id, "tags": case.tags or {}, **self.under, **case.vars, **self.over}
        call = Call(site, None, scope, self.fixed, self.passed, None, DEFAULT_TIMEOUT, self.budget, self.arm.name)
        call.prepare = spec.prepare
        settings = self._usual if case.own is None else self._apply_own(case, call)
        if settings.timeout:
            call.timeout, call.timeout_stated = settings.timeout, True
        if settings.env or spec.canaries:
            self._set_environment(call, settings.env)
        if settings.files.entries:
            call.files = settings.files.layout(scope)
        if settings.turns or case.rows:
            return self._conversation(case, call, settings)
        call.input = settings.input.fill(scope, None) if settings.input else scope.get("input")
        rules = suite.rules + settings.own_rules if settings.own_rules else suite.rules
        return Job(case, self.arm, call, expectations(rules, call))

    def _apply_own(self, case: Case, call: Call) -> _Settings:
        """Puts in the call those of the case's own settings that need no rendering, and returns the rest."""
        spec, own, arm = self.suite.spec, self.suite.settings_of(case), self.arm.spec
        call.prepare, call.sandbox = own.prepare or spec.prepare, own.sandbox
        call.budget = _overlaid(_overlaid(spec.budget, own.budget), arm.budget)
        settings = _Settings(
            input=arm.input or own.input or self.input,
            env=spec.env | own.env | arm.env,
            files=spec.files | own.files | arm.files,
            turns=own.turns or spec.turns,
            timeout=self.suite.selection.timeout or own.timeout or spec.timeout,
            own_rules=own.checks,
        )
        if own.input and settings.input is not own.input:
            call.scope["input"] = own.input.render(call.scope)
        return settings

    def _conversation(self, case: Case, call: Call, settings: _Settings) -> Job:
        *earlier, last = self._turn_plans(case, settings.turns, settings.input)
        # What must not be said must not be said in any turn.
        never = tuple(rule for rule in settings.own_rules if rule.is_negative and rule.reads <= {"output", "body"})
        plans = [*(replace(plan, rules=plan.rules + never) for plan in earlier), last]
        return Job(case, self.arm, call, expectations(settings.own_rules, call), plans)

    def _set_environment(self, call: Call, env: dict[str, Template]) -> None:
        scope: Scope = call.scope
        if names := self.suite.spec.canaries:
            call.canaries = {name: f"canary-{'0' * 24 if self.dry else os.urandom(12).hex()}" for name in names}
        call.env = self.passed | {name: value.text(scope) for name, value in env.items()} | (call.canaries or {})
        if any("\0" in value for value in call.env.values()):
            raise Unusable("a value in `env` holds a NUL character")

    def _turn_plans(self, case: Case, turns: tuple[Turn, ...] | None, shown: Template | None) -> list[TurnPlan]:
        if not self.arm.target.converses:
            raise Unusable("a conversation needs an `http`, `model` or `python` target")
        if case.rows:
            return [TurnPlan(shown, row | self.over, self.suite.rules) for row in case.rows]
        rules = self.suite.rules
        return [
            TurnPlan(turn.input or shown, {**(turn.vars or {}), **self.over}, rules + labelled(turn.checks, rules))
            for turn in turns or ()
        ]


def _overlaid(base: Budget | None, over: Budget | None) -> Budget | None:
    if base is None or over is None:
        return base or over
    return replace(base, **{name: limit for name, limit in asdict(over).items() if limit is not None})
