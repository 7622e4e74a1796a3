"""Reads other tools' results. Their errors and their unscored samples stay undecided."""

from pathlib import Path

from fairtrial.errors import BadInput
from fairtrial.interop.logs.samples import Log, Scoring, load_json

KNOWN = "an Inspect log (.eval or .json), promptfoo's results (.json), a Harbor job folder, or JUnit XML"


def read_log(path: Path, scoring: Scoring | None = None) -> Log | None:
    """None if this is no tool's results. Raises BadInput if it is, but cannot be read."""
    from fairtrial.interop.logs import harbor, inspect_ai, junit, promptfoo

    scoring, suffix = scoring or Scoring(), Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir():
        return harbor.read_job(path, scoring) or junit.read_folder(path)
    if suffix == ".eval":
        return inspect_ai.read_archive(path, scoring)
    if suffix == ".xml":
        return junit.read_reports(path, [path])
    if suffix != ".json" or not isinstance(document := load_json(path), dict):
        return None
    if isinstance(document.get("eval"), dict):
        return inspect_ai.read_document(path, document, scoring)
    if "n_total_trials" in document:
        return harbor.read_job(path.parent, scoring)
    return promptfoo.read_results(path, document) if isinstance(document.get("results"), dict) else None


def not_results(path: Path) -> BadInput:
    return BadInput(f"{path}: this is neither a run nor {KNOWN}.")
