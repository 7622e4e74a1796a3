"""Opens whatever a user names as a run."""

import os
from pathlib import Path

from fairtrial.analysis.results import Results, load_results
from fairtrial.store.locate import find_run


def open_results(name: str, runs: Path | None = None) -> Results:
    """From a run's folder, the start of its id, `latest`, or another tool's results.

    Those of another tool are kept only as long as they are in use, so notes cannot be stored beside them.
    """
    if foreign := open_foreign(name):
        return foreign
    if os.path.isfile(name) and name != "latest":
        from fairtrial.interop.logs import not_results

        raise not_results(Path(name))
    results = load_results(find_run(name, runs))
    if results.run.manifest.registration is None:
        return results
    from fairtrial.experiment.afterwards import with_what_followed

    return with_what_followed(results)


def open_foreign(name: str) -> Results | None:
    """Another tool's results, or None if `name` is anything else, such as a run or a table."""
    path = Path(name)
    if not os.path.exists(name) or any(os.path.exists(path / part) for part in ("manifest.json", "trials.jsonl")):
        return None
    import tempfile
    import weakref

    from fairtrial.interop.importing import store_log
    from fairtrial.interop.logs import read_log

    if (log := read_log(path)) is None:
        return None
    scratch = tempfile.TemporaryDirectory(prefix="fairtrial-")
    results = store_log(log, Path(scratch.name), os.fsencode(os.path.normpath(name)).decode(errors="replace"))
    weakref.finalize(results.run, scratch.cleanup)
    return results
