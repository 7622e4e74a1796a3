"""Finds a run by its folder, the start of its id, or `latest`."""

import os
from pathlib import Path

from fairtrial.errors import BadInput

HOME = ".fairtrial"


def runs_beside(folder: Path) -> Path:
    return folder / HOME / "runs"


def notes_beside(run: Path) -> Path:
    """Where triage notes, labels and advice on a run are kept: beside it, since a run never changes."""
    return run.with_name(f"{run.name}.notes")


def run_folders(runs: Path | None = None) -> list[Path]:
    """The runs in a folder, oldest first. By default: those here, else just below, else in the nearest parent."""
    if runs is not None:
        names = os.listdir(runs) if runs.is_dir() else []
        return [runs / name for name in sorted(names) if name[0] != "." and _is_run(runs / name)]
    here = Path.cwd()
    if found := run_folders(runs_beside(here)):
        return found
    below = [run for depth in ("*", "*/*") for runs in here.glob(f"{depth}/{HOME}/runs") for run in run_folders(runs)]
    above = (run_folders(runs_beside(parent)) for parent in here.parents)
    return sorted(below, key=lambda run: run.name) or next(filter(None, above), [])


def _is_run(folder: Path) -> bool:
    return os.path.exists(f"{folder}/manifest.json") or os.path.exists(f"{folder}/trials.jsonl")


def require_outside_runs(path: Path) -> None:
    """A finished run never changes, so nothing that a command writes may go into one."""
    for folder in path.resolve().parents:
        if os.path.exists(f"{folder}/manifest.json") and os.path.exists(f"{folder}/trials.jsonl"):
            raise BadInput(f"{path}: this is inside the run {folder.name}, which never changes. Choose another place.")


def find_run(name: str, runs: Path | None = None) -> Path:
    if name and _is_run(Path(name)):
        return Path(os.path.abspath(name))
    known = run_folders(runs)
    matches = known[-1:] if name == "latest" else [run for run in known if run.name.startswith(name)]
    if len(matches) == 1:
        return Path(os.path.abspath(matches[0]))
    if matches:
        raise BadInput(f"`{name}` is the start of {len(matches)} runs, such as {matches[-1].name}. Give more of it.")
    hint = f"The latest is {known[-1].name}." if known else "Give the run's folder, or its parent with --runs."
    raise BadInput(f"There is no run `{name}` in {runs or runs_beside(Path())}. {hint}")
