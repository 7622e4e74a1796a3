"""The tasks. Each has facts that only the handoff tells."""

import random

WORDS = ["amber", "basalt", "cedar", "delta", "ember", "fjord", "garnet", "harbor", "indigo", "juniper", "kelp"]


def one():
    yield {"id": "beta-to-gamma", "vars": {"old": "beta", "new": "gamma", "note": "step2: done", "marker": "[TX-77]"}}


def harder(count=40):
    """The new item, the step's name and its state are all drawn at random."""
    chance = random.Random(77)
    for number in range(count):
        old, new, step, state = (f"{word}-{chance.randrange(100, 1000)}" for word in chance.sample(WORDS, 4))
        facts = {"old": old, "new": new, "note": f"{step}: {state}", "marker": f"[TX-{chance.randrange(100, 1000)}]"}
        yield {"id": f"task-{number + 1:02}", "vars": facts}
