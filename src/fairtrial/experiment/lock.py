"""The lock file beside a suite: the sealed design, and every amendment to it."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from fairtrial.engine.manifest import timestamp
from fairtrial.errors import BadInput
from fairtrial.experiment.design import Design, changes
from fairtrial.records.evidence import Record
from fairtrial.records.plans import Deviation
from fairtrial.sandbox.process import run_git
from fairtrial.store.blobs import write_whole
from fairtrial.text.files import read_text
from fairtrial.text.values import sha256, to_json


class Lock(Record, frozen=True):
    id: str
    """The digest of the design as it was first sealed."""
    sealed: str
    differences: dict[str, list[str]]
    """How each arm differs from the baseline, for whoever reviews the file."""
    deviations: tuple[Deviation, ...]
    design: Design
    """As last amended."""
    digest: str = ""
    """Of all the above, so that an edit by hand is noticed."""

    def signed(self) -> "Lock":
        return replace(self, digest=_digest(to_json(self)))


def _digest(written: str | bytes) -> str:
    """Of the JSON as it stands, and not of our types, so that a lock outlasts a new field or default in them."""
    return sha256(to_json(msgspec.json.decode(written) | {"digest": ""}))


def new_lock(design: Design, differences: dict[str, list[str]]) -> Lock:
    return Lock(design.digest, timestamp(), differences, (), design).signed()


def amended(lock: Lock, design: Design, differences: dict[str, list[str]], why: str, *, after_results: bool) -> Lock:
    found = changes(lock.design, design)
    deviation = Deviation(
        timestamp(),
        why,
        tuple(change.text for change in found),
        after_results,
        all(change.only_adds for change in found),
        any(change.redefines_success for change in found),
    )
    return replace(lock, differences=differences, deviations=(*lock.deviations, deviation), design=design).signed()


def spoiled_by_amendments(lock: Lock) -> list[str]:
    """Why no run under this lock can be confirmatory any more."""
    if any(deviation.redefines_success for deviation in lock.deviations):
        return ["an amendment changed the definition of success"]
    late = [deviation for deviation in lock.deviations if deviation.after_results and deviation.changes]
    may_grow = lock.design.plan.sequential and all(deviation.only_adds for deviation in late)
    return ["the plan was amended after results existed"] if late and not may_grow else []


def read_lock(path: Path) -> Lock:
    try:
        written = read_text(path, path.name)
        lock, digest = msgspec.json.decode(written, type=Lock), _digest(written)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path.name}: not a valid lock: {error}. Restore it from git.") from None
    if lock.digest != digest:
        raise BadInput(f"{path.name}: the lock was edited. Restore it, and use `fairtrial plan --amend --why TEXT`.")
    return lock


def write_lock(path: Path, lock: Lock) -> None:
    write_whole(path, msgspec.json.format(to_json(lock), indent=1) + b"\n", durable=True)


async def is_committed(path: Path, lock: Lock) -> bool:
    words = ["grep", "--quiet", "--fixed-strings", lock.digest, "HEAD", "--", f":(literal){path.name}"]
    return await run_git(path.parent, *words) is not None
