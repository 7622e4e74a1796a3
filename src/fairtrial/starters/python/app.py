"""Stands in for your app, and for a check of your own."""

from typing import Any

import fairtrial


def summarise(text: str) -> fairtrial.Result:
    summary = text.split(". ")[0].rstrip(".") + "."
    tokens = {"input": len(text.split()), "output": len(summary.split())}
    return fairtrial.Result(summary, tokens=tokens, metrics={"compression": len(summary) / len(text)})


def is_no_longer(evidence: Any, vars: dict[str, Any]) -> bool:
    return len(evidence.output) <= len(vars["text"])
