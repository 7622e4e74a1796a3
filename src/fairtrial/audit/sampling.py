"""Which cases are attacked first, and which others they can stand for."""

import random
import re
from itertools import chain
from typing import NamedTuple

from fairtrial.audit.questions import Question
from fairtrial.records.trials import Case
from fairtrial.text.values import as_text

_GRADING_KEY = re.compile(r'"(checks|reference|wrong)"')


class Kinds(NamedTuple):
    """Numbers that are the same for two cases with the same operators, and with the very same checks."""

    operators: int
    checks: int


def kinds_of(case: Case, questions: list[Question]) -> Kinds:
    checks = [check for question in questions for check in question.job.expectations]
    own = case.own if case.own and _GRADING_KEY.search(case.own) else None
    # A pattern or a schema that is taken whole from the data is a check of the case's own.
    written = [
        as_text(expected)
        for rule, expected in checks
        if rule.operator in ("matches", "schema") and expected in case.vars.values()
    ]
    operators = hash(tuple(rule.operator for rule, _ in checks))
    return Kinds(operators, hash((operators, *(rule.place for rule, _ in checks), *written, own)))


def sample_order(kinds: list[Kinds], seed: int) -> list[int]:
    """A seeded order of the cases. It starts with one for each mix of operators, then one for each set of checks."""
    order = list(range(len(kinds)))
    random.Random(seed).shuffle(order)
    leaders = [{kinds[index][level]: index for index in reversed(order)}.values() for level in (0, 1)]
    return list(dict.fromkeys(chain(*leaders, order)))
