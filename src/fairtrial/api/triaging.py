"""Writes and confirms a person's triage notes. Only a failure can be given one."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from fairtrial.analysis.conclusions import TRIAGED, CaseConclusion, conclusions_of
from fairtrial.analysis.results import Results, load_results
from fairtrial.errors import BadInput, suggest
from fairtrial.store.locate import find_run
from fairtrial.store.triage import Blame, Note, add_notes
from fairtrial.targets.base import secrets_named
from fairtrial.text.binding import At
from fairtrial.text.masking import Masker


def open_for_notes(name: str, runs: Path | None) -> Results:
    """Another tool's results have no folder to keep notes beside."""
    if Path(name).is_file():
        raise BadInput(f"{name}: notes are kept beside a run. Make one of this file with `fairtrial import`.")
    return load_results(find_run(name, runs))


def write_note(results: Results, note: Note, environ: Mapping[str, str]) -> None:
    """`note.cases` may be patterns."""
    if note.moves_to != "untestable" and note.blame is not Blame.CASE_FAULT:
        raise BadInput("Only a fault of the case can move it to `no issue found`.")
    cases = _failures(conclusions_of(results).cases, note.cases, note.arm)
    note = replace(note, cases=tuple(dict.fromkeys(case.case for case in cases)), confirmed=True)
    add_notes(results.run.folder, [note], _masker(results, environ))


def confirm_notes(results: Results, given: Note, environ: Mapping[str, str]) -> None:
    """Confirms the models' notes that `given.cases` name by case or by id. What else it states overrides theirs."""
    chosen: dict[tuple[Note, str], list[str]] = {}
    for case in _failures(conclusions_of(results).cases, given.cases, given.arm):
        if case.note and not case.note.confirmed:
            chosen.setdefault((case.note, case.arm), []).append(case.case)
    if not chosen:
        raise BadInput("There is no unconfirmed note on these cases. Write your own with --as.")
    own = {name: value for name in ("reason", "severity", "risk") if (value := getattr(given, name))}
    own |= {"by": given.by, "confirmed": True, "moves_to": given.moves_to}
    notes = [
        replace(note, cases=tuple(cases), arm=arm, proposed_by=note.by, **own) for (note, arm), cases in chosen.items()
    ]
    add_notes(results.run.folder, notes, _masker(results, environ))


def _failures(cases: list[CaseConclusion], patterns: Sequence[str], arm: str | None) -> list[CaseConclusion]:
    if arm is not None and arm not in (arms := {case.arm: None for case in cases}):
        raise BadInput(f"--arm: the run has no arm `{arm}`. {suggest(arm, arms)}")
    cases, found = [case for case in cases if arm in (None, case.arm)], []
    for pattern in patterns:
        named = [case for case in cases if case.case == pattern] or [
            case for case in cases if fnmatchcase(case.case, pattern) or (case.note and case.note.id == pattern)
        ]
        if not named:
            raise BadInput(f"The run has no case `{pattern}`. {suggest(pattern, [case.case for case in cases[:5000]])}")
        if not (failed := [case for case in named if case.verdict in TRIAGED]):
            raise BadInput(f"`{named[0].case}` is {named[0].verdict}. A note classes a FAIL, FLAKY or COMPILE_ERROR.")
        found += failed
    return list({(case.case, case.arm): case for case in found}.values())


def _masker(results: Results, environ: Mapping[str, str]) -> Masker:
    """A note may quote a log, so the suite's secrets are masked in it too, where they are set."""
    suite = results.run.manifest.suite
    listed = suite.get("secrets") or [] if isinstance(suite, dict) else []
    names = [*(listed if isinstance(listed, list) else [listed]), *secrets_named(suite, At("", Path(), set()))]
    return Masker({name: environ[name] for name in map(str, names) if name in environ})
