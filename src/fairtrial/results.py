"""What a user's function returns or raises.

This file imports nothing: a worker loads it as `fairtrial` in an interpreter where the package is not installed.
"""

from __future__ import annotations


class EnvError(Exception):
    """The environment failed, not the code under test. The trial is retried, and never counted as a failure."""


class Result:
    """A target's output, with what it cost.

    `tokens` is a total, or a mapping with `input`, `output` and `cached`. `cost` is in dollars.
    `tool_calls` is a list of `{"name": ..., "args": {...}}`. `metrics` maps names to numbers.
    """

    def __init__(
        self,
        output: object = None,
        tokens: int | dict[str, int] | None = None,
        cost: float | None = None,
        tool_calls: list[dict[str, object]] | None = None,
        metrics: dict[str, float | None] | None = None,
    ) -> None:
        self.output = output
        self.tokens = tokens
        self.cost = cost
        self.tool_calls = tool_calls
        self.metrics = metrics


class Grade:
    """A Python check's answer, with its reason and any metrics."""

    def __init__(self, passed: bool, reason: str = "", metrics: dict[str, float] | None = None) -> None:
        self.passed = passed
        self.reason = reason
        self.metrics = metrics
