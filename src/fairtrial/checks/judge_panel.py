"""Asks the suite's judges. Each gets the prompt alone: no arm, no workspace, no secret, and no other's answer."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, failed, sum_tokens
from fairtrial.records.judging import Judgement
from fairtrial.records.trials import CheckResult
from fairtrial.records.verdicts import POLICY, Cause
from fairtrial.targets.asking import ask
from fairtrial.targets.base import Call, Target
from fairtrial.targets.site import Site
from fairtrial.text.values import as_text, digest, sha256


class _Placeholders(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return f"<{name}>"


class Seat:
    """One of the suite's judges."""

    def __init__(self, target: Target, route: str, site: Site) -> None:
        self.target, self.route = target, route
        # A judge whose key was renewed is still the same judge.
        self._keyless = Site(site.folder, inputs=site.inputs)
        self._keyless.secrets = _Placeholders({name: f"<{name}>" for name in site.secrets})
        self._halted: Evidence | None = None

    def call(self, trial: Call, prompt: str = "<prompt>") -> Call:
        scope = trial.vars | {"input": prompt}
        return Call(trial.site, prompt, scope, scope, timeout=trial.timeout)

    def settings(self, trial: Call) -> str:
        """Raises Unusable if they cannot be rendered for this case."""
        return digest(self.target.resolve(replace(self.call(trial), site=self._keyless)))

    async def reply(self, prompt: str, trial: Call, earlier: Sequence[CheckResult]) -> Judgement:
        """An earlier reply to the same prompt from the same judge, or else a new one."""
        asked = Judgement(self.route, sha256(prompt.encode(errors="replace")), settings=self.settings(trial))
        if stored := _stored(asked, earlier):
            return replace(stored, route=self.route, replayed=True)
        attempts = await self._attempts(self.call(trial, prompt))
        last, masker = attempts[-1], trial.site.masker
        fault = last.fault.reason if last.fault else "its reply was cut off" if "output" in last.cut else None
        return replace(
            asked,
            reply=None if last.output is None else as_text(masker.value(last.output, None)),
            tokens=sum_tokens(attempt.tokens for attempt in attempts if attempt.tokens),
            cost=None if last.cost is None else sum(attempt.cost or 0 for attempt in attempts),
            version=last.version,
            fault=fault and masker.text(fault, None),
        )

    async def _attempts(self, call: Call) -> list[Evidence]:
        if absent := [name for name in self.target.key_names() if name not in call.site.keys]:
            return [failed(Cause.NOT_CONFIGURED, f"the secret `{absent[0]}` is not set")]
        if self._halted:
            return [self._halted]
        attempts = await ask(self.target, call)
        if (fault := attempts[-1].fault) and POLICY[fault.cause].halts:
            self._halted = Evidence(fault=fault)
        return attempts


def _stored(asked: Judgement, earlier: Sequence[CheckResult]) -> Judgement | None:
    same = [
        old
        for check in earlier
        for old in check.judgements
        if (old.prompt_hash, old.settings) == (asked.prompt_hash, asked.settings) and old.route == asked.route
    ]
    # Where one prompt got two different replies, taking either would be a choice of ours.
    return same[0] if len({(old.reply, old.fault) for old in same}) == 1 and same[0].fault is None else None


def panel(site: Site) -> list[Seat]:
    def seat_them() -> list[Seat]:
        seats: dict[str, Seat] = {}
        for number, target in enumerate(site.judges, 1):
            route = _route(target)
            route = f"{route} #{number}" if route in seats else route
            seats[route] = Seat(target, route, site)
        return list(seats.values())

    return site.shared(Seat, seat_them)


def _route(target: Struct) -> str:
    """The value of the target's key: a model's name, a function, an address or a command."""
    value = astuple(target)[0]
    words = getattr(value, "arguments", [value])
    return " ".join(re.sub(r"\{\{\s*suite_dir\s*\}\}/", "", " ".join(map(str, words))).split())[:80]


def absent(trial: Call) -> list[str]:
    if not trial.site.judges:
        return ["`judge` needs the suite to list its `judges`, such as `judges: [{model: {name: NAME}}]`."]
    problems = []
    for seat in panel(trial.site):
        try:
            seat.settings(trial)
            problems += [f"the judge `{seat.route}`: {problem}" for problem in seat.target.missing(seat.call(trial))]
        except Unusable as error:
            problems.append(f"the judge `{seat.route}`: {error}")
    return problems
