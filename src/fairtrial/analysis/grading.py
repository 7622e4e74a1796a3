"""Whether two runs were graded alike. If not, a difference between them may be the grader's."""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from fairtrial.records.runs import Manifest
from fairtrial.text.values import as_text

_GRADING_KEYS = ("checks", "judges", "budget")


def grading_differences(old: Manifest, new: Manifest, code: Collection[str] = ()) -> list[str]:
    """Keys, variables and files. `code` names further files that the checks run. Another tool's run cannot be told."""
    if not (isinstance(old.suite, dict) and isinstance(new.suite, dict)):
        return []
    found = [f"`{key}`" for key in _GRADING_KEYS if old.suite.get(key) != new.suite.get(key)]
    texts = list(_texts([new.suite.get(key) for key in _GRADING_KEYS]))
    read = {word for text in texts if "{" in text for word in re.findall(r"\w+", text)}
    before, after = ({**(m.suite.get("vars") or {}), **(m.selection.vars or {})} for m in (old, new))
    found += [
        f"the variable `{name}`" for name in sorted(read) if as_text(before.get(name)) != as_text(after.get(name))
    ]
    changed = (name for name, hashed in (new.files or {}).items() if (old.files or {}).get(name, hashed) != hashed)
    return found + [name for name in changed if name in code or any(_names(text, name) for text in texts)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _names(text: str, file: str) -> bool:
    """As a path, as the start of a templated one, or as `module:function`."""
    start, templated, _ = re.sub(r"\{\{\s*suite_dir\s*\}\}/|^\./", "", text).partition("{{")
    if templated:
        return "/" in start and file.startswith(start)
    return file in (os.path.normpath(start), f"{start.partition(':')[0].replace('.', '/')}.py")
