"""Made-up work, and the target that hands it in."""

from pathlib import Path
from typing import Any, ClassVar, Self

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.checks.rule import Rule
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, Tokens
from fairtrial.sandbox.files import Layout
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.base import Call, Target
from fairtrial.targets.furnishing import lay
from fairtrial.targets.site import Site

_FILE = "file:"
_IDLE = Evidence("", 0.0, "", 0, 200, None, Tokens(0), 0.0, [], [], [], metrics={})


def channel_of(rule: Rule, call: Call) -> str:
    """Where a check looks: the name of a field of the evidence, or `file:PATH`."""
    return f"{_FILE}{rule.of.path(call)}" if rule.of.file else rule.of.field


def carries_answer(channel: str) -> bool:
    """An exit code or a duration is beside the answer, and is not what the attacks change."""
    return channel in ("output", "body") or channel.startswith(_FILE)


class Work(Struct, frozen=True):
    """All that a target leaves behind. By default: nothing, at no cost, and with no error."""

    evidence: Evidence = _IDLE
    files: dict[str, bytes | None] = field(default_factory=dict)
    """What it wrote into the workspace. None removes a file."""
    executable: frozenset[str] = frozenset()

    def at(self, channel: str) -> Any:
        if channel.startswith(_FILE):
            return (self.files.get(channel.removeprefix(_FILE)) or b"").decode(errors="replace")
        value = getattr(self.evidence, channel, None)
        return self.evidence.output if value is None and channel == "body" else value

    def having(self, channel: str, value: Any) -> Self:
        if channel.startswith(_FILE):
            return self.writing({channel.removeprefix(_FILE): str(value)})
        return replace(self, evidence=replace(self.evidence, **{channel: value}))

    def writing(self, files: dict[str, str | None]) -> Self:
        encoded = {name: None if text is None else text.encode(errors="replace") for name, text in files.items()}
        return replace(self, files=self.files | encoded)


def saying(output: Any) -> Work:
    return Work(replace(_IDLE, output=output))


class MadeUp(Target, frozen=True):
    work: Work
    in_workspace: bool = False

    keeps_time: ClassVar[bool] = True

    @property
    def needs_workspace(self) -> bool:  # type: ignore[override]
        return self.in_workspace

    async def run(self, call: Call) -> Evidence:
        try:
            if call.workspace:
                self._write(call.workspace)
        except OSError as error:
            raise Unusable(f"the made-up files cannot be written: {error.strerror}") from None
        return self.work.evidence

    def _write(self, workspace: Workspace) -> None:
        for name, content in self.work.files.items():
            old = workspace.regular_file(name)
            runs = name in self.work.executable or bool(old and Path(old).stat().st_mode & 0o100)
            path = Path(workspace.clear(name))
            if content is not None:
                path.write_bytes(content)
                path.chmod(0o755 if runs else 0o644)


async def laid_out(layout: Layout, work: Work, site: Site) -> Work:
    """The work, with the files that a `files` mapping gives, and without those that it removes."""
    scratch = site.workspace()
    try:
        await lay(scratch, layout, site)
        paths = {path.relative_to(scratch.path).as_posix(): path for path in Path(scratch.path).rglob("*")}
        found = {name: path for name, path in paths.items() if path.is_file() and not name.startswith(".git/")}
        removed = {name: None for name, source in layout.items() if source is None}
        executable = frozenset(name for name, path in found.items() if path.stat().st_mode & 0o100)
        return Work(work.evidence, removed | {name: path.read_bytes() for name, path in found.items()}, executable)
    finally:
        site.discard(scratch)
