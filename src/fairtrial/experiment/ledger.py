"""The ledger beside a lock: a line when a run starts, and one when it is sealed. Lines are only added."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fairtrial.analysis.standing import edits_in_words
from fairtrial.analysis.summary import Summary
from fairtrial.errors import BadInput
from fairtrial.records.plans import PASS_RATE, Try
from fairtrial.store.locate import run_folders
from fairtrial.store.reader import StoredRun, decode
from fairtrial.text.files import read_text
from fairtrial.text.values import to_json


def read_tries(ledger: Path, lock_id: str, runs: Path) -> list[Try]:
    """Oldest first. A stored run that the ledger has lost counts too."""
    tries: dict[str, Try] = {}
    for number, line in enumerate(read_text(ledger, ledger.name).split("\n") if ledger.exists() else (), 1):
        try:
            entry = msgspec.json.decode(line, type=Try) if line.strip() else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInput(f"{ledger.name}:{number}: not a valid entry: {error}. Restore the line.") from None
        if entry and not _is_finished(tries.get(entry.run)):
            tries[entry.run] = entry
    for folder in run_folders(runs):
        with suppress(BadInput, OSError):
            if not _is_finished(tries.get(folder.name)) and lock_id.encode() in (folder / "manifest.json").read_bytes():
                entry = try_of(StoredRun(folder))
                tries[entry.run] = entry
    return [tries[run] for run in sorted(tries)]


def _is_finished(entry: Try | None) -> bool:
    return entry is not None and entry.outcome is not None


def enter(ledger: Path, run: StoredRun) -> None:
    with open(ledger, "a+b") as file:
        unended = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
        file.write(b"\n" * bool(unended) + to_json(try_of(run)) + b"\n")
        file.flush()
        os.fsync(file.fileno())


def try_of(run: StoredRun) -> Try:
    manifest, sealed = run.manifest, run.manifest.registration
    if sealed is None:
        raise BadInput(f"The run {manifest.id} was not made under a lock.")
    continues = manifest.origin.source if manifest.origin else None
    entry = Try(manifest.id, manifest.started, sealed.design, not sealed.exploratory, continues)
    if run.seal is None:
        return entry
    summary = decode(run.summary_json(), Summary, "summary.json")
    return replace(entry, outcome=summary.outcome, seal=run.digest, results=tuple(_results(summary, run.seal.edited)))


def _results(summary: Summary, edited: tuple[str, ...]) -> list[str]:
    said = [edits_in_words(edited)] if edited else []
    said += [f"{name} passed {arm.pass_rate.worst:.1%}" for name, arm in summary.arms.items()]
    said += [
        f"{c.arm} against {c.baseline}: {c.decision}, {c.low * 100:+.1f} to {c.high * 100:+.1f} points"
        for c in summary.comparisons
        if c.low is not None and c.high is not None
    ]
    if (plan := summary.plan) and plan.primary != PASS_RATE:
        said += [f"{arm} on {plan.primary}: {outcome}" for arm, outcome in plan.findings.items()]
    versions = {name: arm.versions for name, arm in summary.arms.items() if arm.versions}
    return said + [f"{name} was answered by {', '.join(list(seen)[:5])}" for name, seen in versions.items()]
