"""`retrieves`: the first `k` of a ranked list hold the gold ids."""

from math import log2
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from fairtrial.checks.base import Check, Finding, Subject, Unreadable, as_list, expected_items, item_key
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template


class Retrieves(Check, frozen=True):
    gold: Template
    """The relevant ids."""
    k: Annotated[int, Meta(gt=0)] | None = None
    """How many of the list count; by default, all."""
    need: Literal["all", "any"] = "all"

    long_form: ClassVar[bool] = True
    metrics: ClassVar[tuple[str, ...]] = ("covered", "hit", "recall", "precision", "mrr", "ndcg", "average_precision")

    def expect(self, call: Call) -> list[Any]:
        return expected_items(self.gold, call)

    def grade(self, actual: Any, expected: list[Any], subject: Subject) -> Finding:
        ranked, gold = as_list(actual)[: self.k], set(map(item_key, expected))
        if any(isinstance(item, dict) for item in ranked):
            raise Unreadable("it is a list of objects. `path` can pick their ids, as in `[*].id`")
        # An id that is repeated takes up a place, and is found only once.
        first_at = {item_key(item): rank for rank, item in reversed(list(enumerate(ranked, 1)))}
        ranks = sorted(first_at[key] for key in gold if key in first_at)
        ideal = sum(1 / log2(rank + 1) for rank in range(1, min(len(gold), self.k or len(gold)) + 1))
        metrics = {
            "covered": float(len(ranks) == len(gold)),
            "hit": float(bool(ranks)),
            "recall": len(ranks) / len(gold),
            "precision": len(ranks) / (self.k or len(ranked) or 1),
            "mrr": 1 / ranks[0] if ranks else 0.0,
            "ndcg": sum(1 / log2(rank + 1) for rank in ranks) / ideal,
            "average_precision": sum(count / rank for count, rank in enumerate(ranks, 1)) / len(gold),
        }
        held = bool(metrics["covered" if self.need == "all" else "hit"])
        return Finding(held, f"{len(ranks)} of {len(gold)} found in the first {len(ranked)}", ranked, metrics)

    def grade_negated(self, actual: Any, expected: list[Any], subject: Subject) -> Finding:
        """None of the ids may be there."""
        found = self.grade(actual, expected, subject)
        return Finding(not (found.metrics or {})["hit"], found.reason, found.actual)
