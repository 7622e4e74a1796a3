"""Fills a workspace with all that a target starts from: the image's files, `files`, and what `prepare` made."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from fairtrial.errors import Unusable
from fairtrial.sandbox.base import Sandbox
from fairtrial.sandbox.context import build_context
from fairtrial.sandbox.files import Layout, origin
from fairtrial.sandbox.revisions import Revision, make_repository
from fairtrial.sandbox.trees import same_bytes
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.base import Call
from fairtrial.targets.site import Site

_GOLD = (".yaml", ".yml", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".gz")


async def furnish(workspace: Workspace, call: Call, *, untrusted: bool) -> None:
    """Raises OSError or Unusable. The agent's workspace and the grader's are filled alike."""
    sandbox = call.site.sandbox(call.sandbox, untrusted=untrusted)
    if not sandbox.shares_programs and (problems := await sandbox.start()):
        raise Unusable(problems[0])

    # What `prepare` makes is shared with the other arms, of which one may be an agent.
    hiding = untrusted or sandbox.name != "none" or bool(call.prepare)

    async def lay_files(place: Workspace) -> None:
        if seed := sandbox.seed:
            await call.site.aside(lambda: place.copy(str(seed), "."))
        if call.files:
            await lay(place, call.files, call.site, hiding=hiding)

    if call.prepare:
        await call.prepare.furnish(workspace, call, sandbox, lay_files)
    else:
        await lay_files(workspace)


async def lay(workspace: Workspace, layout: Layout, site: Site, *, hiding: bool = False) -> None:
    """With `hiding`, a folder that holds the suite is copied without it."""
    # The commit must not remember what is removed or replaced, which may be the answer. So it is then made last.
    base = layout.get(".")
    commits_last = isinstance(base, Revision) and any(base.holds(name) for name in layout)
    if commits_last:
        workspace.clear(".git")
    for name, source in layout.items():
        if isinstance(source, Revision):
            omit = _suite_in(source.folder, layout, site) if hiding else frozenset()
            exported = await _exported(source, omit, name == "." and not commits_last, site)
            await site.aside(partial(workspace.copy, exported, name))
        elif isinstance(source, Path) and source.is_dir():
            omit = _suite_in(source, layout, site) if hiding else frozenset()
            await site.aside(partial(workspace.fill, {name: source}, set(map(os.path.realpath, omit))))
        else:
            workspace.fill({name: source})
    if commits_last and ".git" not in layout:
        await site.aside(partial(make_repository, workspace.path))


def _suite_in(folder: Path, layout: Layout, site: Site) -> frozenset[Path]:
    real, suite = folder.resolve(), site.folder.resolve()
    if not suite.is_relative_to(real):
        return frozenset()
    tables = (path for path in site.inputs if path.suffix in _GOLD and path not in layout.values())
    return frozenset([*site.hidden[1:], *tables, *([folder / suite.relative_to(real)] if suite != real else [])])


async def _exported(revision: Revision, omit: frozenset[Path], as_repository: bool, site: Site) -> str:
    async def export() -> str:
        place = site.fresh_path()
        await site.aside(lambda: revision.export(place, omit, as_repository=as_repository))
        return place

    return await site.once((revision.object, omit, as_repository), export)


def contents_of(layout: Layout | None, site: Site) -> list[Any]:
    """What the files hold, as plain data."""
    return [(name, [site.fingerprint(s)] if isinstance(s, Path) else s) for name, s in (layout or {}).items()]


def effective_files(call: Call) -> Layout:
    """Its `files` without the entries that change nothing, so that two ways to write one workspace come out alike."""
    kept: Layout = {}
    for name, source in (call.files or {}).items():
        if not (source is None or (kept and isinstance(source, Path))) or not _is_idle(name, source, kept, call):
            kept[name] = source
    return kept


def _is_idle(name: str, source: Path | None, before: Layout, call: Call) -> bool:
    there = origin(before, name)
    if source is None:
        is_folder = any(place.startswith(f"{name}/") for place in before)
        in_image = (settings := call.site.sandbox_settings(call.sandbox)) and (settings.image or settings.dockerfile)
        return there is None and not is_folder and not in_image
    # A folder that holds the suite is not copied whole.
    if not isinstance(there, Path) or any(
        isinstance(s, Path) and call.site.folder.is_relative_to(s) for s in before.values()
    ):
        return False
    modes = {os.lstat(there).st_mode & 0o170100, os.stat(source).st_mode & 0o170100}
    return len(modes) == 1 and source.is_file() and same_bytes(str(there), str(source))


def surroundings_of(call: Call) -> list[Any]:
    """The sandbox and the preparation, as plain data that does not depend on where the suite is."""
    site, found = call.site, []
    if settings := site.sandbox_settings(call.sandbox):
        recipe = settings.build_file
        built = recipe and site.shared((build_context, recipe), lambda: _built_from(recipe, site))
        mounts = [mount.place.replace(str(site.folder), ".") for mount in settings.mounts]
        found.append([settings.image, built, settings.network, mounts, settings.workdir])
    return found + ([call.prepare.command.resolve(call)] if call.prepare else [])


def _built_from(recipe: Path, site: Site) -> list[Any]:
    parts = [recipe, *build_context(recipe, site.folder)]
    return [(os.path.relpath(part, recipe.parent), site.fingerprint(part)) for part in parts]


def lacking(call: Call, *, untrusted: bool) -> list[str]:
    """What this machine lacks to fill and confine the workspace."""
    sandbox = call.site.sandbox(call.sandbox, untrusted=untrusted)
    return sandbox.missing() or (call.prepare.missing(call, sandbox) if call.prepare else [])


def project_paths(workspace: Workspace, sandbox: Sandbox, call: Call, *, grading: bool = False) -> dict[str, str]:
    """The variables that make Python import the workspace's copy of a project that is also installed.

    For a target this is only an editable one, since the target may itself need the others.
    """
    if not (workspace.before and sandbox.shares_programs):
        return {}
    from fairtrial.sandbox.editable import Installed, own_copy_first

    path = call.env.get("PATH")
    installed = call.site.shared((Installed, path), lambda: Installed(path))
    copied = installed.copied if grading else frozenset()
    folders = own_copy_first(workspace, installed.editable, copied, sandbox.view(workspace))
    return {"PYTHONPATH": ":".join(filter(None, [call.env.get("PYTHONPATH"), *folders]))} if folders else {}
