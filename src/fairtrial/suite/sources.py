"""Where cases come from: inline, from tables, from YAML files and from generators. All are streamed."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from fairtrial.errors import BadInput, Problems
from fairtrial.suite.spec import CaseSpec, Raw, Source
from fairtrial.text.binding import At, bind_fields, pick
from fairtrial.text.tables import read_table
from fairtrial.text.templates import names_in
from fairtrial.text.values import as_text, is_blank, to_json
from fairtrial.text.yamlfile import load_yaml

_INLINE = Source(path="")
_ABOUT = ("id", "vars", "tags", "known_failure")
"""The keys that say which case it is, rather than how it is run."""


class Draft(Struct, gc=False):
    """A case as it was read, before anything is rendered."""

    source: Source
    place: str
    number: str
    """FILE:ROW, the id of a case that has none."""
    vars: dict[str, Any]
    inline: CaseSpec | None = None
    own: str | None = None
    folder: str | None = None
    rows: list[dict[str, Any]] | None = None
    problem: str | None = None


def _entries(cases: Raw) -> Iterator[tuple[int, Any, At]]:
    listed = cases.value if isinstance(cases.value, list | tuple) else [cases.value]
    if not listed or cases.value is None:
        raise cases.at.error("there are no cases. Give `cases` a file, or a list of cases.")
    for position, entry in enumerate(listed):
        is_path = isinstance(entry, str | os.PathLike)
        yield position + 1, {"from": os.fspath(entry)} if is_path else entry, cases.at.within(listed, position)


def _is_source(entry: Any) -> bool:
    return isinstance(entry, dict) and ("from" in entry or "generate" in entry)


def check_entries(cases: Raw) -> None:
    """Raises BadInput for whatever is wrong in `cases` as the suite writes it."""
    problems = Problems()
    for _, entry, at in _entries(cases):
        with problems:
            if not _is_source(entry):
                bind_fields(entry, CaseSpec, at, also=("from", "generate"))
            elif (source := bind_fields(entry, Source, at)).path is not None:
                _files(source.path, at)
    problems.stop()


def read_drafts(cases: Raw, wanted: set[str], problems: Problems) -> Iterator[Draft]:
    """`wanted` names the variables that the suite reads. A source that cannot be read at all goes to `problems`."""
    root = cases.at.folder
    for position, entry, at in _entries(cases):
        with problems:
            if not _is_source(entry):
                yield _inline(_INLINE, entry, at, f"{os.path.basename(at.file)}:{position}", root)
                continue
            source = bind_fields(entry, Source, at)
            empty = True
            for draft in _generated(source, at) if source.path is None else _from_files(source, at, wanted, problems):
                empty = False
                yield draft
            if empty and not problems.found:
                raise at.error(f"`{source.path or source.generate}` holds no cases.")


def _files(pattern: str, at: At) -> list[Path]:
    literal = os.path.exists(at.folder / pattern)
    names = [] if literal else sorted(glob.glob(pattern, root_dir=at.folder, recursive=True))
    # An open workbook leaves a lock file beside it.
    return [at.path(name) for name in names or [pattern] if not os.path.basename(name).startswith("~$")]


def _from_files(source: Source, at: At, wanted: set[str], problems: Problems) -> Iterator[Draft]:
    columns = wanted | names_in(source) | {"id", "input", "known_failure", source.group_by or "id"}
    for path in _files(source.path or "", at):
        name = os.path.relpath(path, at.folder)
        if path.is_dir():
            yield from _from_harbor(source, path, at)
            continue
        if path.suffix.lower() in (".yaml", ".yml"):
            yield from _from_yaml(source, at.moved(name, path.parent), path, at.folder, problems)
            continue
        drafts = (
            Draft(source, f"{name}:{line}", f"{name}:{number}", row)
            if isinstance(row, dict)
            else Draft(source, f"{name}:{line}", f"{name}:{number}", {}, problem=row)
            for number, (line, row) in enumerate(read_table(path, columns, source, name), 1)
        )
        yield from _grouped(drafts, source.group_by) if source.group_by else drafts


def _from_yaml(source: Source, at: At, path: Path, root: Path, problems: Problems) -> Iterator[Draft]:
    written = load_yaml(path, at.file)
    if isinstance(written, dict) and list(written) == ["cases"]:
        written = written["cases"]
    entries = written if isinstance(written, list) else [written]
    for position, entry in enumerate(entries):
        with problems:
            yield _inline(source, entry, at.within(entries, position), f"{at.file}:{position + 1}", root)


def _from_harbor(source: Source, folder: Path, at: At) -> Iterator[Draft]:
    from fairtrial.suite.harbor import task_case, task_folders

    for task in task_folders(folder):
        place, name = os.path.relpath(task / "task.toml", at.folder), os.path.relpath(task, folder)
        entry = task_case(task, task.name if task == folder else name)
        yield _inline_or_rejected(source, entry, at.moved(place, task), at.folder)


def _generated(source: Source, at: At) -> Iterator[Draft]:
    from fairtrial.sandbox.generator import generate

    assert source.generate
    for position, entry in enumerate(generate(source.generate, at), 1):
        yield _inline_or_rejected(source, entry, at.moved(f"{source.generate}:{position}", at.folder), at.folder)


def _inline_or_rejected(source: Source, entry: Any, at: At, root: Path) -> Draft:
    try:
        return _inline(source, entry, at, at.file, root)
    except BadInput as error:
        reason = " ".join(line.removeprefix(f"{at.file}: ") for line in error.problems)
        return Draft(source, at.file, at.file, {}, problem=reason)


def _inline(source: Source, entry: Any, at: At, number: str, root: Path) -> Draft:
    spec = bind_fields(entry, CaseSpec, at)
    own = pick(entry, lambda key: key not in _ABOUT)
    folder = None if at.folder == root else os.path.relpath(at.folder, root)
    return Draft(source, str(at), number, dict(spec.vars), spec, to_json(own).decode() if own else None, folder)


def _grouped(drafts: Iterator[Draft], column: str) -> Iterator[Draft]:
    """One draft for each value of the column, with its rows in the order of the file."""
    groups: dict[str, Draft] = {}
    for draft in drafts:
        if draft.problem or is_blank(draft.vars.get(column)):
            # Which conversation has lost this turn cannot be told, so none of them can be trusted.
            cause = draft.problem or f"the row has no `{column}`, which `group_by` needs in every row"
            raise BadInput(f"{draft.place}: {cause}.")
        first = groups.setdefault(as_text(draft.vars[column]).strip(), draft)
        first.rows = first.rows or []
        first.rows.append(draft.vars)
    yield from groups.values()
