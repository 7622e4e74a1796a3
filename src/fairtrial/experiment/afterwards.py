"""What the lock and the ledger have gained since a run was made, which its record cannot hold."""

import os
from pathlib import Path

from msgspec.structs import replace

from fairtrial.analysis.results import Results
from fairtrial.errors import BadInput
from fairtrial.experiment.files import plan_files
from fairtrial.experiment.ledger import read_tries
from fairtrial.experiment.lock import read_lock


def with_what_followed(results: Results) -> Results:
    """Adds later amendments and tries to the plan's standing. A run away from its suite stays as it is."""
    run, plan = results.run, results.summary.plan
    suite = os.path.normpath(run.folder.resolve() / (run.manifest.suite_path or ""))
    if plan is None or not os.path.isfile(suite):
        return results
    lock_path, ledger = plan_files(Path(suite))
    try:
        if not lock_path.is_file() or (lock := read_lock(lock_path)).id != plan.lock:
            return results
        tries = read_tries(ledger, lock.id, run.folder.parent)
    except BadInput as error:
        return replace(results, warnings=(*results.warnings, f"Later amendments and tries are not shown. {error}"))
    deviations = tuple(dict.fromkeys((*plan.deviations, *lock.deviations)))
    known = {run.manifest.id, *(entry.run for entry in plan.tries)}
    plan = replace(plan, deviations=deviations, later_tries=tuple(entry for entry in tries if entry.run not in known))
    return replace(results, summary=replace(results.summary, plan=plan))
