"""Token counts, in the words of any provider or agent program, as one shape in which input includes the cached."""

from typing import Any, NamedTuple

from fairtrial.records.evidence import Tokens


class Usage(NamedTuple):
    tokens: Tokens
    cache_written: int = 0


def _count(holder: Any, *names: str) -> int | None:
    values = (holder.get(name) for name in names) if isinstance(holder, dict) else ()
    return next((value for value in values if type(value) is int and 0 <= value < 1 << 40), None)


def read_usage(usage: Any) -> Usage | None:
    """None unless it states both input and output."""
    read = _count(usage, "input_tokens", "prompt_tokens", "inputTokens", "promptTokenCount")
    written = _count(usage, "output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount")
    if read is None or (written is None and "promptTokenCount" not in usage):
        return None
    written = (written or 0) + (_count(usage, "thoughtsTokenCount") or 0)
    cached = _count(usage, "cache_read_input_tokens", "cacheReadInputTokens")
    to_cache = _count(usage, "cache_creation_input_tokens", "cacheCreationInputTokens") or 0
    if "prompt_tokens" not in usage:
        # Anthropic counts what is cached apart from the rest.
        read += (cached or 0) + to_cache
    if cached is None:
        details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details") or usage
        cached = _count(details, "cached_tokens", "cached_input_tokens", "cachedContentTokenCount", "cached")
    # Some count thinking only in the total.
    written = max(written, (_count(usage, "total_tokens") or 0) - read)
    return Usage(Tokens(read + written, read, written, cached), to_cache)


def total_of(counts: list[Tokens]) -> Tokens | None:
    """A reply that mentions no cache, among others that do, read none from it."""
    if not counts:
        return None
    read, written = sum(count.input or 0 for count in counts), sum(count.output or 0 for count in counts)
    cached = [count.cached for count in counts if count.cached is not None]
    return Tokens(read + written, read, written, sum(cached) if cached else None)
