"""Collects `*.suite.yaml` files as tests. pytest loads this on every start, so it imports nothing until it sees one."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    name = file_path.name
    named = name in ("suite.yaml", "suite.yml") and parent.session.isinitpath(file_path)
    if not named and not name.endswith((".suite.yaml", ".suite.yml")):
        return None
    from fairtrial.api.pytest_items import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)
