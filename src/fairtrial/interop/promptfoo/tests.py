"""promptfoo's tests, from the configuration and from files, each with its defaults applied and its lists expanded."""

import csv
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairtrial.errors import BadInput, Unusable
from fairtrial.interop.promptfoo.reading import files_named, is_file, listed, load_data, loaded, rendered
from fairtrial.text.tables import read_table
from fairtrial.text.values import as_text

Test = dict[str, Any]
MAX_COMBINATIONS = 100_000
_TYPES = (
    r"equals|i?contains(?:-(?:any|all|json|xml|html|sql))?|regex|starts-with|is-[\w-]+|word-count|latency|cost"
    r"|levenshtein|rouge-\w|bleu|gleu|meteor|similar(?::\w+)?|perplexity(?:-score)?|finish-reason|tool-call-f1"
    r"|llm-rubric|\w+-rubric|g-eval|factuality|model-graded-[\w-]+|answer-relevance|context-\w+|classifier|moderation"
    r"|javascript|python|ruby|webhook|skill-used|trajectory:[\w-]+|trace-[\w-]+|guardrails|select-best|max-score|human"
)
_EXPECTED = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_SPELT_OTHERWISE = {"grade:": "llm-rubric:", "fn:": "javascript:", "eval:": "javascript:"}
_SHEETS = (".csv", ".tsv", ".xlsx", ".xls")


def unreadable(reason: object) -> Test:
    """Stands for tests that could not be read, so that the suite is not green without them."""
    return {"unreadable": str(reason)}


def read_tests(written: Any, folder: Path, wanted: set[str]) -> Iterator[Test]:
    """`wanted` names the variables that the prompts read."""
    for entry in listed(written):
        try:
            if isinstance(entry, dict):
                yield entry
                continue
            for path in files_named(as_text(entry), folder):
                yield from list(_from_file(path, wanted)) or [unreadable(f"`{path.name}`, which holds no tests")]
        except Unusable as error:
            yield unreadable(error)


def _from_file(path: Path, wanted: set[str]) -> Iterator[Test]:
    suffix = path.suffix.lower()
    if suffix not in (*_SHEETS, ".jsonl"):
        yield from (test if isinstance(test, dict) else unreadable(f"`{test}`") for test in listed(load_data(path)))
        return
    for line, row in read_table(path, {*wanted, "__expected", "__expected1", "__description"}):
        if isinstance(row, str):
            yield unreadable(f"{path.name}:{line}: {row}")
        else:
            yield _from_row(row) if suffix in _SHEETS else row


def _from_row(row: dict[str, str]) -> Test:
    test: Test = {"vars": {}, "assert": [], "metadata": {}}
    for column, cell in row.items():
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not cell.strip() or column == "__metric":
            continue
        elif column.startswith("__expected"):
            test["assert"].append(_assertion(cell.strip()) | {"metric": row.get("__metric")})
        elif column.startswith("__metadata:"):
            test["metadata"][column.removeprefix("__metadata:").removesuffix("[]")] = cell
        else:
            test["description" if column == "__description" else column] = cell
    return test


def _assertion(cell: str) -> dict[str, Any]:
    for prefix, usual in _SPELT_OTHERWISE.items():
        cell = usual + cell.removeprefix(prefix) if cell.startswith(prefix) else cell
    if not (parts := _EXPECTED.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    kind, threshold, value = parts[1], parts[2] and float(parts[2]), parts[3] and parts[3].strip()
    if value and kind.endswith(("-any", "-all")):
        return {"type": kind, "value": [item.strip() for item in next(csv.reader([value], skipinitialspace=True))]}
    return {"type": kind, "value": value, "threshold": threshold}


def laid_over(base: Test, test: Test) -> Test:
    merged = base | test
    for key in ("vars", "options", "metadata"):
        parts = base.get(key) or {}, test.get(key) or {}
        if not all(isinstance(part, dict) for part in parts):
            raise BadInput(f"`{key}` must be a mapping in every test.")
        merged[key] = parts[0] | parts[1]
    inherited = [] if merged["options"].get("disableDefaultAsserts") else listed(base.get("assert"))
    return merged | {"assert": inherited + listed(test.get("assert"))}


def variable_sets(test: Test, folder: Path) -> list[dict[str, Any]]:
    """A list of texts stands for one test with each, and so does a pattern that names several files."""
    expands = not test["options"].get("disableVarExpansion")
    choices = {}
    for name, value in test["vars"].items():
        if is_file(value):
            choices[name] = [f"file://{path.resolve()}" for path in files_named(value, folder)]
        else:
            several = expands and isinstance(value, list) and value and isinstance(value[0], str)
            choices[name] = value if several else [value]
    if math.prod(map(len, choices.values())) > MAX_COMBINATIONS:
        raise Unusable(f"variables that expand to more than {MAX_COMBINATIONS:,} tests")
    sets = [dict(zip(choices, chosen, strict=True)) for chosen in itertools.product(*choices.values())]
    return [_final({name: loaded(value, folder) for name, value in chosen.items()}) for chosen in sets]


def _is_unclosed(text: str) -> bool:
    """promptfoo takes such text as it is."""
    return any(text.rfind(start) > text.rfind(end) for start, end in (("{{", "}}"), ("{%", "%}"), ("{#", "#}")))


def _final(variables: dict[str, Any]) -> dict[str, Any]:
    """promptfoo drops a last line break, and renders variables as templates. Here they are data: so do that now."""
    texts = {name: value.removesuffix("\n") for name, value in variables.items() if isinstance(value, str)}
    return variables | {
        name: text if _is_unclosed(text) else rendered(text, variables | texts) for name, text in texts.items()
    }
