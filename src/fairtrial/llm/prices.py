"""What tokens cost. A price that is not known gives a cost of None, never 0."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta, Struct

from fairtrial.records.evidence import Tokens

Dollars = Annotated[float, Meta(ge=0)]


class Price(Struct, frozen=True):
    """Dollars a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    """For input read from the provider's cache; by default, the same as other input."""


def has_price(model: str, prices: Mapping[str, Price]) -> bool:
    return model in prices or _listed(model) is not None


def cost_of(model: str, tokens: Tokens | None, prices: Mapping[str, Price], cache_written: int = 0) -> float | None:
    """From the suite's `prices`, else from the dated list in the genai-prices package."""
    if tokens is None or tokens.input is None or tokens.output is None:
        return None
    cached = min(tokens.cached or 0, tokens.input)
    if price := prices.get(model):
        cached_price = price.input if price.cached is None else price.cached
        return ((tokens.input - cached) * price.input + cached * cached_price + tokens.output * price.output) / 1e6
    listed = _listed(model)
    return listed and listed(tokens.input, tokens.output, cached, cache_written)


@lru_cache(maxsize=256)
def _listed(model: str) -> Callable[[int, int, int, int], float] | None:
    import genai_prices

    provider, _, name = model.rpartition("/")
    try:
        found = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_id=provider or None)
    except LookupError:
        return None

    @lru_cache(maxsize=4096)
    def cost(read: int, written: int, cached: int, cache_written: int) -> float:
        usage = genai_prices.Usage(
            input_tokens=read, output_tokens=written, cache_read_tokens=cached, cache_write_tokens=cache_written
        )
        priced: Any = found.model_price.calc_price(usage)
        return float(priced["total_price"])

    return cost if found.total_price else None
