"""Where a suite's lock and ledger are. Every run looks, so this imports nothing of weight."""

from pathlib import Path


def plan_files(suite: Path) -> tuple[Path, Path]:
    """The lock, and the ledger."""
    return suite.with_suffix(".lock"), suite.with_suffix(".ledger")


def was_sealed(suite: Path) -> bool:
    return any(path.exists() for path in plan_files(suite))
