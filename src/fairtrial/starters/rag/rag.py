"""Stands in for your app: it ranks pages by the words that they share with the question."""

import re

PAGES = {
    "returns": "Returns are free for 30 days after delivery.",
    "shipping": "Shipping is free, and will take three working days.",
    "warranty": "The warranty does cover faults for two years.",
    "payment": "We accept cards and bank transfers.",
}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def ask(question: str) -> dict[str, object]:
    ranked = sorted(PAGES, key=lambda name: -len(words(PAGES[name]) & words(question)))
    return {"answer": PAGES[ranked[0]], "sources": ranked}
