"""Asks any model or agent target, and says beforehand what that should cost."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import astuple

from fairtrial.errors import BadInput, Unusable
from fairtrial.llm.prices import Price, cost_of
from fairtrial.records.evidence import Evidence, Tokens, known_sum
from fairtrial.records.verdicts import POLICY
from fairtrial.sandbox.base import SandboxSettings
from fairtrial.store.triage import Note
from fairtrial.targets.asking import ask
from fairtrial.targets.base import Call, Target, secrets_named
from fairtrial.targets.site import Site
from fairtrial.text.binding import At, bind_fields, mapping
from fairtrial.text.replies import UnreadableReply, read_object
from fairtrial.text.values import as_text, clip
from fairtrial.text.yamlfile import load_yaml, parse_yaml

REPLY_TOKENS = 2000
"""What a quote allows for each reply."""
_BYTES_A_TOKEN = 3
_AGENTS = ("claude-code", "codex", "gemini", "mini-swe-agent")


class Advice(Struct):
    notes: list[Note] = field(default_factory=list)
    cases: list[dict[str, Any]] = field(default_factory=list)
    workflow: str | None = None
    refused: list[str] = field(default_factory=list)
    """Why each reply or proposal that was set aside could not be used."""
    cost: float | None = None


class Request(Struct, frozen=True):
    prompt: str
    key: str
    """The field of the reply that holds the proposals."""
    take: Callable[[Any, Advice], None]
    """Adds those that are sound to the advice."""


class Quote(Struct, frozen=True):
    adviser: str
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """An estimate, and None if the price is unknown."""
    at_least: bool
    """An agent takes as many turns as it likes."""


class _Settings(Struct, frozen=True):
    target: Target
    prices: dict[str, Price] = field(default_factory=dict)
    sandbox: SandboxSettings | None = None


def _written(named: str) -> tuple[Any, At]:
    if os.path.isfile(named) or named.endswith((".yaml", ".yml", ".json")):
        return load_yaml(Path(named)), At(named, Path(named).resolve().parent, set(), line=1)
    at = At("--adviser", Path.cwd(), set())
    if named.lstrip().startswith("{") or ": " in named:
        return parse_yaml(named, at.file), at
    return {"agent" if named in _AGENTS else "model": named}, at


class Adviser:
    """It is shown the prompt alone: no run, no suite's folder, and none of the suite's secrets."""

    def __init__(self, named: str, environ: Mapping[str, str], timeout: float, hidden: Sequence[Path]) -> None:
        """`named` is a model's or an agent's name, a target in YAML, or a file with one. Raises BadInput."""
        written, at = _written(named)
        settings = bind_fields(written if "target" in mapping(written, at) else {"target": written}, _Settings, at)
        self.target, self.timeout = settings.target, timeout
        names = [*self.target.key_names(), *secrets_named(written, at)]
        self.absent = [name for name in names if not environ.get(name, "").strip()]
        secrets = {name: environ.get(name, "").strip() or f"<{name}>" for name in names}
        keys = {name: secrets.pop(name) for name in set(self.target.key_names())}
        self.site = Site(at.folder, secrets=secrets, keys=keys, prices=settings.prices, sandbox=settings.sandbox)
        self.site.hidden += hidden
        try:
            self.target.resolve(self._call("<prompt>"))
        except Unusable as error:
            raise at.error(f"{error}.") from None
        label = getattr(self.target, "model", None) or next(filter(None, astuple(self.target)))
        self.name = clip(self.site.masker.text(str(label), None))

    def _call(self, prompt: str) -> Call:
        fixed = {"suite_dir": str(self.site.folder)}
        prompt = self.site.masker.text(prompt, None)
        return Call(self.site, prompt, fixed | {"input": prompt}, fixed, timeout=self.timeout)

    def quote(self, requests: Sequence[Request]) -> Quote:
        read = sum(len(request.prompt.encode(errors="replace")) for request in requests) // _BYTES_A_TOKEN
        written = REPLY_TOKENS * len(requests)
        cost = cost_of(self.name, Tokens(read + written, read, written), self.site.prices) if requests else 0.0
        return Quote(self.name, len(requests), read, written, cost, self.target.untrusted)

    async def advise(self, requests: Sequence[Request], max_cost: float | None) -> Advice:
        """One request after another, so that `max_cost` and a rejected key can stop the rest."""
        advice, costs = Advice(), list[float | None]()
        async with self.site:
            await self._get_ready()
            for position, request in enumerate(requests):
                attempts = await ask(self.target, self._call(request.prompt))
                costs += [attempts[-1].cost, *(attempt.cost or 0 for attempt in attempts[:-1])]
                advice.cost, fault = known_sum(costs), attempts[-1].fault
                self._take(attempts[-1], request, advice)
                spent = max_cost is not None and (advice.cost is None or advice.cost >= max_cost)
                if (left := len(requests) - position - 1) and (spent or (fault and POLICY[fault.cause].halts)):
                    advice.refused.append(
                        f"{left} more not asked: {'--max-cost may be spent' if spent else 'no key works'}"
                    )
                    break
        advice.refused = self.site.masker.value(advice.refused, None)
        return advice

    async def _get_ready(self) -> None:
        problems = [f"the secret `{name}` is not set. Export it, or give it with --env-file." for name in self.absent]
        call = self._call("<prompt>")
        if problems := problems or self.target.missing(call) or await self.target.start(call):
            raise BadInput(*(self.site.masker.text(f"The adviser: {problem}") for problem in problems))

    def _take(self, evidence: Evidence, request: Request, advice: Advice) -> None:
        if evidence.fault or "output" in evidence.cut:
            advice.refused.append(
                f"the adviser gave no whole reply: {evidence.fault.reason if evidence.fault else 'cut off'}"
            )
            return
        reply = self.site.masker.value(evidence.output, None)
        try:
            request.take(read_object(reply, [request.key])[request.key], advice)
        except UnreadableReply as error:
            advice.refused.append(f"the reply {error}: {clip(as_text(reply), 200)}")
