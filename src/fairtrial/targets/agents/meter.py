"""Follows what an agent spends while it runs, and ends it when it goes over its budget or cannot go on."""

import asyncio
import contextlib
import re
import time
from typing import TYPE_CHECKING

from fairtrial.llm.prices import cost_of
from fairtrial.llm.usage import total_of
from fairtrial.records.evidence import Evidence, Fault, Tokens, ToolCall, known_sum
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.process import Watch
from fairtrial.sandbox.workspace import TooLarge
from fairtrial.targets.agents.session import Session
from fairtrial.targets.asking import against_budget
from fairtrial.targets.base import Call
from fairtrial.text.masking import Masker

if TYPE_CHECKING:
    from fairtrial.llm.relay import Relay

_ANY_CALL = ToolCall("")
_GUIDES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_SAME_IN_JSON = re.compile(rb"\w[\w ,.:;()`*-]{7,}")
_FALSE_STARTS = 3
"""Until the provider has answered once, nothing is lost by starting afresh, and agents would retry for minutes."""


class Meter:
    def __init__(self, call: Call, session: Session, model: str | None) -> None:
        self.call, self.session, self.model = call, session, model
        self.relay: Relay | None = None
        self.watch = Watch(self._read if session.streams else None)
        self.stopped: Fault | None = None
        """Why the agent was ended."""
        self._faults_seen = 0
        self._phrases: set[bytes] = set()
        if watched := call.site.secrets | (call.canaries or {}):
            session.secrets = Masker(watched)

    def follow(self, relay: "Relay") -> None:
        """A guide is known on its way to the model by its longest plain phrase."""
        self.relay, workspace = relay, self.call.workspace
        for name in _GUIDES:
            with contextlib.suppress(TooLarge):
                if workspace and (phrases := _SAME_IN_JSON.findall(workspace.read(name) or b"")):
                    self._phrases.add(max(phrases, key=len).strip())
        relay.unseen = set(self._phrases)

    @property
    def waited(self) -> float:
        return self.relay.waited if self.relay else 0.0

    def spent(self) -> tuple[Tokens | None, float | None]:
        """By the provider's own replies if they tell, and else by the agent's word."""
        session, answered = self.session, self.relay.answered if self.relay else []
        metered = [(exchange.model, exchange.usage) for exchange in answered if exchange.usage]
        tokens, stated = total_of([usage.tokens for _, usage in metered]), session.tokens
        if tokens and (len(metered) == len(answered) or not stated or stated.total <= tokens.total):
            cost = known_sum(self._price(model, *usage) for model, usage in metered)
            return tokens, session.cost if cost is None else cost
        is_own_price = str(self.model or session.model) in self.call.site.prices
        return stated, (not is_own_price and session.cost) or self._price(session.model, stated, 0)

    def _price(self, answering: str | None, tokens: Tokens | None, cache_written: int) -> float | None:
        prices = self.call.site.prices
        names = sorted(map(str, filter(None, (answering, self.model))), key=lambda name: name not in prices)
        return next(
            (cost for name in names if (cost := cost_of(name, tokens, prices, cache_written)) is not None), None
        )

    def _read(self, chunk: bytes) -> None:
        self.session.feed(chunk)
        self.check()

    def check(self) -> None:
        relay, budget = self.relay, self.call.budget
        if budget and (budget.tokens or budget.cost or budget.tool_calls is not None):
            tokens, cost = self.spent() if budget.tokens or budget.cost else (None, None)
            calls = max(
                len(self.session.calls), sum(exchange.tool_calls for exchange in relay.answered) if relay else 0
            )
            fault = against_budget(budget, Evidence(tokens=tokens, cost=cost, tool_calls=[_ANY_CALL] * calls))
            self._stop(fault if fault and fault.cause is Cause.OVER_BUDGET else None)
        if relay and len(relay.faults) > self._faults_seen:
            self._faults_seen, fault = len(relay.faults), relay.faults[-1]
            if fault.cause is Cause.RATE_LIMITED:
                self.call.site.throttle.limited(fault.retry_after or 0)
            if not relay.answered and (fault.cause is Cause.KEY_REJECTED or self._faults_seen >= _FALSE_STARTS):
                self._stop(fault)

    async def keep_time(self, seconds: float) -> None:
        """Backing off from a provider's failures does not count toward a budget."""
        while (left := seconds + self.waited - (time.monotonic() - (self.watch.started or time.monotonic()))) > 0:
            await asyncio.sleep(max(left, 0.05))
        self._stop(Fault(Cause.OVER_BUDGET, f"went over its budget of {seconds:g} seconds"))

    def _stop(self, fault: Fault | None) -> None:
        if fault and not self.stopped:
            self.stopped = fault
            self.watch.end()

    def evidence(self, seconds: float) -> Evidence:
        session, relay, (tokens, cost) = self.session, self.relay, self.spent()
        transcript = session.transcript
        metrics: dict[str, float | None] | None = None
        if relay:
            limits = sum(fault.cause is Cause.RATE_LIMITED for fault in relay.faults)
            metrics = {"model_calls": len(relay.answered), "rate_limits": limits}
            metrics |= {"guide_sent": int(relay.unseen != self._phrases)} if self._phrases else {}
        model = session.model or next((e.model for e in relay.answered), None) if relay else session.model
        return Evidence(
            session.answer,
            max(0.0, seconds - self.waited),
            tokens=tokens,
            cost=cost,
            tool_calls=[used for message in transcript for used in message.tool_calls],
            transcript=transcript,
            metrics=metrics,
            version=" ".join(map(str, filter(None, (session.version and session.program, session.version, model))))
            or None,
        )
