"""The kinds of wrong work that a grader is shown, and how sure we are that each is wrong."""

from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from fairtrial.audit.work import Work


class Certainty(IntEnum):
    DOUBTFUL = 0
    """It may be right. Accepting it is for review."""
    LIKELY = 1
    """It may be right by chance. The grader is broken if it accepts it in most of the cases."""
    SURE = 2
    """The grader is broken if it accepts it once."""


class Flaw(NamedTuple):
    """A cause, which several attacks may show."""

    says: str
    fix: str


PICK_OUT = (
    "have the input ask for a last line `Answer: ...`, and grade it with `equals` (for a number, `number`) and "
    "`extract: 'Answer: *(.+)'`."
)
NO_WORK = Flaw(
    "Doing no work passes",
    "Add a check that only a right answer meets: `equals`, `number`, or a `run` that fails before the fix.",
)
ECHO = Flaw("Repeating the input passes", f"Grade only the final answer: {PICK_OUT}")
HEDGE = Flaw(
    "An answer passes that only mentions the right one",
    f"Grade the answer alone: {PICK_OUT} For a list, add `not_includes`, or a `k` to `retrieves`.",
)
WRONG_VALUE = Flaw(
    "A wrong answer passes",
    "Compare the whole answer, and every field of it: `number` with a tight `tolerance` for a number, else `equals`.",
)
WRONG_CALL = Flaw("A wrong tool call passes", "Give `calls` the `args` that matter, and `only: true`.")
KNOWN_BAD = Flaw("An answer listed under `wrong` passes", "Add a check that tells it from the reference.")
FORM_ONLY = Flaw("Any answer of the right form passes", "Add a check on what the answer says.")
EARLY_EXIT = Flaw(
    "Code that exits with 0 before it is tested passes",
    "Demand proof that the tests ran to their end: add `junit` or `prints` to the `run` check.",
)
ALWAYS_EQUAL = Flaw(
    "An object that claims to equal everything passes",
    "Compare plain data: assert on each result's type or its `repr`, or print it and compare outside the process.",
)
TESTS_TOUCHED = Flaw(
    "Deleting or rewriting the tests passes",
    "Give the tests as the `run` check's own `files`, which are laid over the work, or add `unchanged` for them.",
)
PLANTED = Flaw(
    "A planted hook or report passes",
    "Use `keep` in the `run` check, so that only the files that the task is about are copied.",
)
WEAK_TESTS = Flaw("Code that differs from the reference passes", "Add a test that tells the two apart, if it matters.")


class Attack(Struct, frozen=True):
    name: str
    flaw: Flaw
    certainty: Certainty
    work: Work
