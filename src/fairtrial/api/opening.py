"""Opens whatever a user names as a run."""

from pathlib import Path

from fairtrial.analysis.results import Results, load_results
from fairtrial.store.locate import find_run


def open_results(name: str, runs: Path | None = None) -> Results:
    """From a run's folder, the start of its id, or `latest`."""
    return load_results(find_run(name, runs))
