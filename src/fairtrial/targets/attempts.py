"""Tries again what the environment spoiled, and slows the whole run when a provider asks. A failure is final."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from fairtrial.records.evidence import Evidence, failed
from fairtrial.records.verdicts import POLICY, Cause

BACK_OFF = (0.25, 1.0)
"""Seconds before each retry."""


class Throttle:
    """After a rate limit, calls wait out Retry-After and then start at a spacing that shrinks as they succeed."""

    def __init__(self) -> None:
        self.spacing = 0.0
        self.successes = 0
        self._paused_until = self._next_start = 0.0

    def limited(self, wait: float) -> None:
        now = time.monotonic()
        # Calls that were already in flight report the same limit, and must not slow the run again.
        if now >= self._paused_until:
            self.spacing = min(1.0, max(0.02, self.spacing * 2))
        self._paused_until = max(self._paused_until, now + wait)

    def succeeded(self) -> None:
        self.successes += 1
        self.spacing = self.spacing * 0.9 if self.spacing > 0.001 else 0.0

    async def turn_within(self, seconds: float) -> bool:
        """Waits until a call may start. False if that would take longer than this."""
        deadline = time.monotonic() + seconds
        while (start := max(self._paused_until, self._next_start)) > (now := time.monotonic()):
            if start > deadline:
                return False
            await asyncio.sleep(start - now)
        self._next_start = now + self.spacing
        return True


def no_turn_in_time() -> Evidence:
    return failed(Cause.RATE_LIMITED, "the provider's rate limit lasts beyond the time-out")


async def with_retries(
    attempt: Callable[[], Awaitable[Evidence]], throttle: Throttle, timeout: float, first: Evidence | None = None
) -> list[Evidence]:
    """Every attempt, of which the last one counts. `first` is one that the caller has already made."""
    attempts: list[Evidence] = []
    deadline, pauses, successes = time.monotonic() + timeout, list(BACK_OFF), throttle.successes
    while True:
        if first is None and not await throttle.turn_within(deadline - time.monotonic()):
            return attempts or [no_turn_in_time()]
        evidence, first = first or await attempt(), None
        attempts.append(evidence)
        fault = evidence.fault
        if fault is None or not POLICY[fault.cause].retried:
            throttle.succeeded()
            return attempts
        if fault.cause is Cause.RATE_LIMITED:
            # While other calls get through, the service is up and this one only has to wait its turn.
            pauses, successes = list(BACK_OFF) if throttle.successes > successes else pauses, throttle.successes
            throttle.limited(BACK_OFF[0] if fault.retry_after is None else fault.retry_after)
        if not pauses:
            return attempts
        pause = max(pauses.pop(0), fault.retry_after or 0)
        if pause > BACK_OFF[-1] and time.monotonic() + pause > deadline:
            return attempts
        await asyncio.sleep(pause)
