"""A model behind the OpenAI chat or the Anthropic messages protocol."""

import os
import time
from difflib import get_close_matches
from typing import Any, ClassVar, Literal, cast

from msgspec.structs import replace

from fairtrial.errors import Unusable, suggest
from fairtrial.llm import anthropic, openai
from fairtrial.llm.chat import Api, Prompt, Reply
from fairtrial.llm.client import complete
from fairtrial.llm.prices import cost_of, has_price
from fairtrial.llm.transport import Transport
from fairtrial.records.evidence import Evidence, Fault, Message, known_sum, sum_tokens
from fairtrial.records.trials import Case
from fairtrial.records.verdicts import Cause
from fairtrial.targets.address import Address
from fairtrial.targets.base import Call, Target
from fairtrial.targets.demands import Demand
from fairtrial.targets.messages import read_messages, read_tools
from fairtrial.text.templates import Template, structured
from fairtrial.text.values import as_text

MAX_ROUNDS = 20
_APIS = {"openai": cast(Api, openai), "anthropic": cast(Api, anthropic)}


class Model(Target, frozen=True):
    name: Template
    """The model, as its API names it."""
    api: Literal["openai", "anthropic"] | None = None
    """By default `anthropic` for a name that starts with claude and has no `base_url`, else `openai`."""
    base_url: Address | None = None
    """By default the API's maker."""
    key_env: str | None = None
    """The variable that holds the key. The maker's usual one is the default, and is sent only to the maker."""
    system: Template | None = None
    """The system prompt."""
    tools: Template | None = None
    """A list of `{name, description, parameters}`. One with a `result` is answered with it, and the model goes on."""
    schema: Template | None = None
    """A JSON Schema that the API is asked to hold the reply to."""
    params: Template | None = None
    """Further fields of the request, such as `temperature`."""

    reports: ClassVar[frozenset[str]] = Target.reports | {"tokens", "cost", "tool_calls", "transcript"}
    converses: ClassVar[bool] = True

    @property
    def _api(self) -> Api:
        is_claude = not self.base_url and repr(self.name).startswith("claude")
        return _APIS[self.api or ("anthropic" if is_claude else "openai")]

    def _base_url(self, call: Call) -> str:
        return self.base_url.render(call) if self.base_url else self._api.BASE_URL

    def key_names(self) -> list[str]:
        if self.key_env:
            return [self.key_env]
        return [self._api.KEY_ENV] if not self.base_url or self._is_maker(str(self.base_url)) else []

    def vet(self, case: Case, demands: list[Demand]) -> None:
        """A mistyped tool is never called, so forbidding it would always hold."""
        # Tools that differ by case may rightly lack the one that is forbidden.
        if self.tools is None or self.tools.names:
            return
        for demand in (one for one in demands if one.operator == "calls" and one.negated):
            offered, names = [tool.name for tool in read_tools(self.tools.render({}))[0]], demand.expected["name"]
            for name in names if isinstance(names, list) else [names]:
                if name not in offered and get_close_matches(name, offered, cutoff=0.85):
                    raise Unusable(f"the model is offered no tool `{name}` to forbid. {suggest(name, offered)}")

    def missing(self, call: Call) -> list[str]:
        name = self._api.KEY_ENV.replace("API_KEY", "BASE_URL")
        if self.base_url or self._is_maker(os.environ.get(name) or self._api.BASE_URL):
            return []
        return [
            f"{name} is set here, so your key may be that provider's, but it would be sent to the API's maker. "
            "Give the model that address as `base_url`, with `key_env`; or unset the variable."
        ]

    async def start(self, call: Call) -> list[str]:
        # The list of prices takes a moment to load, which must not count as the time of calls in flight.
        self.unpriced(call)
        return []

    def _is_maker(self, url: str) -> bool:
        return f"{url}/".startswith(self._api.BASE_URL.removesuffix("/v1") + "/")

    def unpriced(self, call: Call) -> str | None:
        name = self.name.text(call.vars)
        return None if has_price(name, call.site.prices) else name

    def _prompt(self, call: Call) -> tuple[Prompt, dict[str, str]]:
        scope = call.scope
        tools, results = read_tools(self.tools.render(scope)) if self.tools else ((), {})
        schema = structured(self.schema.render(scope), "schema") if self.schema else None
        params = structured(self.params.render(scope), "params") if self.params else {}
        if not isinstance(params, dict) or not isinstance(schema, dict | None) or params.get("stream"):
            raise Unusable("`params` and `schema` must be mappings, and `params` cannot ask for a stream")
        messages = [*(call.history or ()), *read_messages(call.input, call.site)]
        limit = call.budget.tokens if call.budget and _stated_limit(params) is None else None
        system = self.system.text(scope) if self.system else None
        return Prompt(self.name.text(scope), messages, system, tools, schema, limit, params), results

    def resolve(self, call: Call) -> Any:
        return self._api.KEY_ENV, self._base_url(call), self._prompt(call)

    async def run(self, call: Call) -> Evidence:
        (prompt, results), site, started = self._prompt(call), call.site, time.perf_counter()
        key = next((site.keys.get(name) for name in self.key_names()), None)
        replies: list[Reply] = []
        while True:
            reply = await complete(site.shared(Transport, Transport), self._api, self._base_url(call), key, prompt)
            if isinstance(reply, Fault):
                fault: Fault | None = reply
                break
            fault = _fault(reply, prompt, call)
            answered = not fault and reply.tool_calls and all(used.name in results for used in reply.tool_calls)
            if answered:
                reply = replace(reply, tool_calls=[replace(c, result=results[c.name]) for c in reply.tool_calls])
                prompt.messages += _exchange(reply)
            replies.append(reply)
            if not answered:
                break
            if len(replies) == MAX_ROUNDS:
                fault = Fault(Cause.CUT_OFF, f"the model was still calling tools after {MAX_ROUNDS} rounds")
                break
        return _evidence(replies, prompt, call, time.perf_counter() - started, fault)


def _stated_limit(params: dict[str, Any] | None) -> Any:
    return (params or {}).get("max_tokens") or (params or {}).get("max_completion_tokens")


def _fault(reply: Reply, prompt: Prompt, call: Call) -> Fault | None:
    if reply.filtered:
        return Fault(Cause.CUT_OFF, "the reply was cut off by the provider's content filter")
    if reply.cut_off:
        budget, limit = call.budget.tokens if call.budget else None, _stated_limit(prompt.params)
        if budget and not (isinstance(limit, int) and limit < budget):
            return Fault(Cause.OVER_BUDGET, f"the reply was cut off at its budget of {budget} tokens")
        advice = "Raise `max_tokens` in `params`, or make the limit part of the task with `budget: {tokens: N}`"
        return Fault(Cause.CUT_OFF, f"the reply was cut off at the token limit. {advice}")
    for used in reply.tool_calls:
        if used.malformed:
            return Fault(Cause.CRASH, f"called `{used.name}` with malformed arguments: {as_text(used.args)}")
    return None


def _exchange(reply: Reply) -> list[dict[str, Any]]:
    calls = [
        {"id": used.id, "type": "function", "function": {"name": used.name, "arguments": as_text(used.args)}}
        for used in reply.tool_calls
    ]
    results = [{"role": "tool", "tool_call_id": used.id, "content": used.result} for used in reply.tool_calls]
    return [{"role": "assistant", "content": reply.text, "tool_calls": calls}, *results]


def _evidence(replies: list[Reply], prompt: Prompt, call: Call, seconds: float, fault: Fault | None) -> Evidence:
    if not replies:
        return Evidence(fault=fault)
    calls = [used for reply in replies for used in reply.tool_calls]
    return Evidence(
        replies[-1].text,
        seconds,
        tokens=sum_tokens(reply.tokens for reply in replies),
        cost=known_sum(cost_of(prompt.model, r.tokens, call.site.prices, r.cache_written) for r in replies),
        tool_calls=calls,
        transcript=[Message("assistant", r.text, tuple(r.tool_calls)) for r in replies] if calls else None,
        version=replies[-1].model,
        fault=fault,
    )
