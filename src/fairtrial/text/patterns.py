"""Users' regular expressions, which may not run without end."""

from functools import lru_cache
from typing import Any

from fairtrial.errors import Unusable

MATCH_SECONDS = 2.0
"""Pass this as `timeout` to every search, and treat TimeoutError as undecided."""


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str, ignore_case: bool = False) -> Any:
    if "\b" in pattern:
        raise Unusable("in double quotes, `\\b` is a backspace and matches nothing. Put the pattern in single quotes")
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError) as error:
        raise Unusable(f"`{pattern}` is not a valid regular expression: {error}") from None
