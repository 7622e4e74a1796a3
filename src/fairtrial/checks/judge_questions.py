"""What a judge is asked, and how its reply is read. The same evidence always gives the same bytes."""

from typing import Any

from msgspec import Struct

from fairtrial.text.fence import FENCE_RULE, fence
from fairtrial.text.replies import UnreadableReply, read_object
from fairtrial.text.values import clip

YES, NO, WIN, LOSS, TIE = "yes", "no", "win", "loss", "tie"
_CLOSING = "Judge from the data alone. Length and confidence earn nothing. Reply with one JSON object, and no more:"
_REASON = '"reason": "<one sentence>"'


class Reading(Struct, frozen=True):
    answer: str | None
    reason: str
    score: float | None = None


class Question(Struct, frozen=True):
    """Does the statement hold? Every text in it is already masked."""

    statement: str
    context: list[tuple[str, str]]
    """The input, and whatever else is given, by name."""
    outputs: list[tuple[str, str]]

    @property
    def swapped(self) -> bool:
        return False

    @property
    def prompt(self) -> str:
        task, form = self._wording()
        blocks = (fence(name, text) for name, text in (*self.context, *self.outputs))
        return "\n\n".join([f"{task} {FENCE_RULE}", *blocks, f"Statement: {self.statement}", f"{_CLOSING}\n{form}\n"])

    def read(self, reply: str) -> Reading:
        try:
            return self._read(reply)
        except UnreadableReply as error:
            return Reading(None, f"its reply {error}")

    def _wording(self) -> tuple[str, str]:
        task = "Decide whether the statement below is true of the output. If the data cannot tell, answer unknown."
        return task, f'{{"answer": "yes" | "no" | "unknown", {_REASON}}}'

    def _object(self, reply: str, *required: str) -> dict[str, Any]:
        shown = [text for _, text in (*self.context, *self.outputs)]
        return read_object(reply, required, shown=shown, decisive=required[:1])

    def _choice(self, reply: str, meanings: dict[str, str]) -> Reading:
        found = self._object(reply, "answer", "reason")
        answer, reason = found["answer"], found["reason"]
        word = answer.strip().casefold() if isinstance(answer, str) else None
        if word == "unknown":
            return Reading(None, f"it answered unknown: {clip(reason, 300)}")
        if word not in meanings or not isinstance(reason, str):
            raise UnreadableReply(f"must give a `reason` in words, and one `answer` out of {', '.join(meanings)}")
        return Reading(meanings[word], clip(reason, 300))

    def _read(self, reply: str) -> Reading:
        return self._choice(reply, {YES: YES, NO: NO})


class Scoring(Question, frozen=True):
    """How fully does it hold? The judge is not told the threshold."""

    threshold: float
    scale: float

    def _wording(self) -> tuple[str, str]:
        task = f"Score how fully the statement below is true of the output, from 0 (not at all) to {self.scale:g}."
        return task, f'{{"score": <a number from 0 to {self.scale:g}> | "unknown", {_REASON}}}'

    def _read(self, reply: str) -> Reading:
        found = self._object(reply, "score")
        score = found["score"]
        if type(score) not in (int, float) or not 0 <= score <= self.scale:
            raise UnreadableReply(f"gives `{clip(score, 20)}`, which is no score from 0 to the `scale` {self.scale:g}")
        answer = YES if score >= self.threshold else NO
        if str(found.get("answer", answer)).strip().casefold() != answer:
            raise UnreadableReply("has an `answer` that conflicts with its `score`")
        reason = f"scored {score:g}, and {self.threshold:g} is needed. {clip(found.get('reason'), 300)}"
        return Reading(answer, reason.strip(), float(score))


class Comparing(Question, frozen=True):
    """Of which of two outputs is it more true?"""

    own: str
    """The letter of the trial's own output."""

    @property
    def swapped(self) -> bool:
        return self.own == "B"

    def _wording(self) -> tuple[str, str]:
        task = "Decide of which output, A or B, the statement below is more true. Their order means nothing."
        return task, f'{{"answer": "A" | "B" | "tie" | "unknown", {_REASON}}}'

    def _read(self, reply: str) -> Reading:
        return self._choice(reply, {"a": LOSS, "b": LOSS, TIE: TIE} | {self.own.lower(): WIN})


def both_orders(statement: str, context: list[tuple[str, str]], own: str, other: str) -> list[Question]:
    return [
        Comparing(statement, context, [("output A", own), ("output B", other)], "A"),
        Comparing(statement, context, [("output A", other), ("output B", own)], "B"),
    ]
