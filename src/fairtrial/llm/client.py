"""The one model client: sends a prompt, and says whose fault a failure is."""

import re

import msgspec

from fairtrial.llm.chat import Api, Prompt, Reply
from fairtrial.llm.transport import Response, Transport
from fairtrial.records.evidence import Fault
from fairtrial.records.verdicts import Cause
from fairtrial.text.values import to_json

_OVERFLOW = re.compile(rb"(?i)context[ _](length|size|window)|prompt is too long")
_NO_CREDIT = re.compile(rb"(?i)insufficient_quota|credit balance")


def provider_fault(response: Response) -> Fault:
    """What a provider's error reply means for the trial."""
    who = "the model's API"
    if response.status in (401, 402, 403) or _NO_CREDIT.search(response.body):
        return Fault(Cause.KEY_REJECTED, response.fault(Cause.KEY_REJECTED, who).reason)
    if response.status >= 500 or response.status in (408, 409, 429):
        return response.fault(Cause.ENV_ERROR, who)
    # An input that does not fit is this model's failing. Any other refused request is the suite's.
    return response.fault(Cause.CRASH if _OVERFLOW.search(response.body) else Cause.NOT_CONFIGURED, who)


async def complete(transport: Transport, api: Api, base_url: str, key: str | None, prompt: Prompt) -> Reply | Fault:
    body = to_json(api.request(prompt, base_url))
    response = await transport.send("POST", api.endpoint(base_url), api.headers(key), body)
    if isinstance(response, Fault):
        return response
    if response.status != 200:
        return provider_fault(response)
    try:
        return api.reply(response.body)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        return response.fault(Cause.ENV_ERROR, f"the reply cannot be read ({error}); the model's API")
