"""Describes a run before it starts: the suite, and the state of all that it depends on."""

import os
import sys
import time
from pathlib import Path

import msgspec

from fairtrial import __version__
from fairtrial.records.runs import FORMAT, Manifest
from fairtrial.records.trials import Case
from fairtrial.sandbox.process import run_git
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.site import Site
from fairtrial.text.binding import plain
from fairtrial.text.masking import Masker
from fairtrial.text.values import parse_json, to_json


def input_hashes(cases: CaseSet) -> dict[str, str]:
    """The suite, its data, its files and its local code, by path from the suite."""
    site = cases.inspector.site
    return {os.path.relpath(path, cases.suite.folder): site.fingerprint(path) for path in sorted(site.inputs)}


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def versions() -> dict[str, str]:
    system = os.uname()
    machine = f"{system.sysname} {system.machine}, {os.cpu_count()} cores"
    return {"fairtrial": __version__, "python": sys.version.split()[0], "machine": machine}


async def describe(cases: CaseSet, site: Site, writer: RunWriter) -> Manifest:
    """Also stores the cases, which the manifest names."""
    suite, mask = cases.suite, site.masker.value
    written = {key: value for key, value in suite.written.items() if key != "cases" or len(to_json(value)) < 4096}
    return Manifest(
        format=FORMAT,
        id=writer.id,
        started=timestamp(),
        name=suite.name,
        arms=[arm.name for arm in suite.arms],
        repeats=suite.repeats,
        seed=suite.seed,
        counts=cases.counts,
        case_blobs=writer.put_cases(cases.lines(), lambda chunk: _masked(chunk, site.masker)),
        cases_digest=cases.digest,
        suite_path=os.path.relpath(suite.path.resolve(), writer.folder.resolve()) if suite.path else None,
        suite=mask(parse_json(to_json(plain(written)))),
        targets=mask(parse_json(to_json({arm.name: arm.written for arm in suite.arms}))),
        files=input_hashes(cases),
        rejected=mask(tuple(cases.rejected), None),
        checks=cases.checks,
        gate=suite.spec.gate,
        cluster=suite.spec.cluster,
        selection=mask(suite.selection),
        versions=versions(),
        git=await _git_state(suite.folder),
    )


def _masked(cases: bytes, masker: Masker) -> bytes:
    if not masker.suspects(cases):
        return cases
    # A case's own addresses stay: they are its data.
    return b"".join(
        to_json(masker.value(case, None)) + b"\n" for case in msgspec.json.Decoder(Case).decode_lines(cases)
    )


async def _git_state(folder: Path) -> dict[str, str | bool] | None:
    if not any(os.path.exists(f"{parent}/.git") for parent in (folder, *folder.parents)):
        return None
    done = await run_git(folder, "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    if done is None:
        return None
    lines = done.stdout.splitlines()
    head = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    if "branch.oid" not in head:
        return None
    return {"commit": head["branch.oid"], "branch": head["branch.head"], "dirty": len(lines) > len(head)}
