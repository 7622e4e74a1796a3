"""`gold_in_input`: the answer stands in what the target is shown."""

import re
from collections.abc import Iterator
from typing import Any

from fairtrial.audit.findings import PROOFS_KEPT, Finding, Proof
from fairtrial.audit.questions import Question, visible_files
from fairtrial.text.values import as_text, plural

_CUE = re.compile(r"(?i)(answer|solution|result|hint|expected|correct|####)\W{0,3}(is|was|be)?\W{0,4}$|=\s*$")
_COMMON = re.compile(r"(?i)-?[\d.,]{1,7}|.{1,2}|yes|true|false|none")
_LABELS = 30


def _find(gold: str, text: str) -> int:
    """Where the gold stands as a whole word or number, or -1."""
    start = text.find(gold)
    while start >= 0:
        before, after = text[max(0, start - 2) : start], text[start + len(gold) : start + len(gold) + 2]
        joined = before[-1:].isalnum() or after[:1].isalnum()
        if not joined and not (gold[0].isdigit() and re.search(r"\d[.,]\0|\0[.,]\d", f"{before}\0{after}")):
            return start
        start = text.find(gold, start + 1)
    return -1


def _is_option(gold: str, shown: dict[str, Any]) -> bool:
    """One of several choices, in a list or in columns of their own, gives nothing away."""
    lists = [
        value.values() if isinstance(value, dict) else value
        for value in shown.values()
        if isinstance(value, list | dict)
    ]
    groups = [*lists, shown.values()] if len(shown) > 2 else lists
    return any(len(group) > 1 and gold in [as_text(item).strip().lower() for item in group] for group in groups)


class Giveaways:
    def __init__(self) -> None:
        self._hits: list[tuple[str, str, bool, Proof, str]] = []

    def add(self, question: Question, golds: list[str], shown: dict[str, Any]) -> None:
        """`shown` holds the case's variables that reach the target."""
        places = {"the input": as_text(question.call.input)}
        if question.call.files:
            places |= {f"the file {name}": text for name, text in visible_files(question.call).items()}
        places |= {
            f"`{name}`": text for name, value in shown.items() if (text := as_text(value)) not in places["the input"]
        }
        for where, text in places.items():
            folded = text.lower()
            for gold in map(str.lower, golds):
                if gold in folded and (start := _find(gold, folded)) >= 0 and not _is_option(gold, shown):
                    telling = not _COMMON.fullmatch(gold) or bool(_CUE.search(folded[max(0, start - 20) : start]))
                    telling = telling and not (gold in "ai" and text[start : start + 1].islower())
                    # Whole lines, since the masker would not know a secret that was cut in two.
                    line = text[folded.rfind("\n", 0, start) + 1 :].partition("\n")[0]
                    proof = Proof(
                        question.id, f"{where} holds the answer", line, golds[0] if len(golds) == 1 else golds
                    )
                    self._hits.append((question.id, gold, telling, proof, folded[:2000]))
                    return

    def findings(self, golds: list[str], cases: int) -> Iterator[Finding]:
        """`golds` are the distinct answers. A short number turns up by chance, so it counts only if most cases' do."""
        labels = [gold.lower() for gold in golds] if len(golds) <= _LABELS and len(golds) < cases else []
        hits = [
            (case, telling, proof)
            for case, gold, telling, proof, text in self._hits
            if not any(label != gold and label not in gold and _find(label, text) >= 0 for label in labels)
        ]
        if len(hits) * 2 <= cases:
            hits = [hit for hit in hits if hit[1]]
        if ids := list(dict.fromkeys(case for case, _, _ in hits)):
            yield Finding(
                "gold_in_input",
                "review",
                ids,
                f"The answer stands in what the target is shown, in {plural(len(ids), 'case')}.",
                "Take it out, unless finding it there is the task.",
                [proof for _, _, proof in hits[:PROOFS_KEPT]],
            )
