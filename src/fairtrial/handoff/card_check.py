"""`card`: the evidence is a sound handoff card, and the given facts reach the reader in the given sections."""

from typing import Any, Literal

from fairtrial.checks.base import Answer, Check, Finding, Subject, Unreadable, expected_items
from fairtrial.errors import BadInput
from fairtrial.handoff.cards import parse_card
from fairtrial.handoff.faults import card_faults
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text

Section = Literal["goal", "files", "done", "remaining", "stopped", "warnings", "suggested"]


class CardHolds(Check, frozen=True):
    sections: dict[Section, Template]
    """For each section, a piece of text that it must hold, or a list of them."""

    def expect(self, call: Call) -> dict[str, list[str]]:
        return {
            name: [as_text(fact) for fact in expected_items(facts, call, split=False)]
            for name, facts in self.sections.items()
        }

    def grade(self, actual: Any, expected: dict[str, list[str]], subject: Subject) -> Answer:
        try:
            card = parse_card(as_text(actual), "card")
        except BadInput as error:
            raise Unreadable(str(error)) from None
        if faults := card_faults(card):
            raise Unreadable(" ".join(faults))
        lost = [
            f"`{name}` lacks {fact}"
            for name, facts in expected.items()
            for fact in facts
            if fact not in card.sections[name]
        ]
        return Finding(False, "; ".join(lost)) if lost else True
