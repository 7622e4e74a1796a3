"""The settings of a `run` check, and the steps of its grading."""

import os
import re
from collections.abc import Collection
from typing import Any, ClassVar, Self

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.checks.base import Check, Finding, Subject, Undecidable, Unreadable, expected_items, expected_text
from fairtrial.checks.run import proofs, runners
from fairtrial.checks.run.bench import Bench, HiddenFiles, bench_path, refuse_exposed
from fairtrial.checks.run.keeping import copy_changes, dropped, impostors
from fairtrial.errors import Unusable
from fairtrial.records.evidence import FileChange, Positive
from fairtrial.sandbox.base import Launch
from fairtrial.sandbox.files import Layout, inside_workspace
from fairtrial.sandbox.process import Finished, describe_exit, last_line
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.base import Call
from fairtrial.targets.command import ENV_ERROR_EXIT, CommandLine
from fairtrial.targets.furnishing import contents_of, furnish, lacking, project_paths, surroundings_of
from fairtrial.text.binding import At, bind_fields
from fairtrial.text.templates import Template, names_in
from fairtrial.text.values import as_text, is_blank

_MAX_WORK = 8 << 30
"""A sparse file takes no room until it is copied, and could then fill the disk."""
_SHOWN = 2000
_RULE = re.compile(r"(?m)^[=-]{40,}\n")


class Junit(Struct, frozen=True):
    path: Template | None = None
    """Where the command writes its report: a path, or a pattern for several. pytest and unittest need none."""
    tests: Template | None = None
    """Tests that must have run and passed: by name, `Class.name` or pytest's id."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if value is False or value == "false":
            raise at.error("`junit` is the path of a report. To ask for none, leave it out.")
        if value is True or value == "true":
            return cls()
        return bind_fields(value if isinstance(value, dict) else {"path": value}, cls, at)


class Allowance(Struct, frozen=True):
    seconds: Positive

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return bind_fields(value if isinstance(value, dict) else {"seconds": value}, cls, at)


class _AnyOutput(str):
    """Stands for the output, and for any part of it, before there is one."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> str:
        return self


class _Plan(Struct):
    """The check's templates, rendered for one trial."""

    call: Call
    argv: list[str]
    hidden: Layout
    keep: list[str] | None
    junit: str | None
    tests: list[str]
    prints: str | None
    reward: list[str]
    written: Collection[str] = ()
    """The files that hold the target's work."""

    @property
    def starts_a_file(self) -> bool:
        """Its program is in the workspace, so it may be one that the target was to make."""
        return "/" in self.argv[0] and not self.argv[0].startswith("/")


class Run(Check, frozen=True):
    command: CommandLine
    """An argument list, or a string for the shell. It must exit with code 0."""
    files: HiddenFiles = field(default_factory=HiddenFiles)
    """Laid over the work; the target never sees them. Their templates also see `output` and `nonce`."""
    keep: Template | None = None
    """Paths or patterns: only these of the target's changes are copied. Hooks and tests must be named to be kept."""
    junit: Junit | None = None
    """A fresh JUnit report must show tests that ran, and none that failed."""
    prints: Template | None = None
    """The command's last line. `{{ nonce }}` is a value drawn afresh each time."""
    reward: Template | None = None
    """A file in which the command leaves a number, which decides in place of the exit code: 1 or more passes."""
    budget: Allowance | None = None
    """Seconds. A command that takes longer fails."""
    timeout: Positive | None = None
    """Seconds, by default the trial's. A command that takes longer decides nothing."""
    env: dict[str, Template] = field(default_factory=dict)
    """Its variables. It gets none of the target's."""
    network: bool = False

    long_form: ClassVar[bool] = True
    selects: ClassVar[bool] = False
    reads: ClassVar[frozenset[str]] = frozenset({"files", "output"})
    metrics: ClassVar[tuple[str, ...] | None] = ("reward",)

    def _plan(self, call: Call, output: Any, nonce: str) -> _Plan:
        scope = {"nonce": nonce, **call.vars, "output": output}
        hidden = self.files.layout(scope)
        env = {name: value.text(scope | {"secrets": call.site.secrets}) for name, value in self.env.items()}
        call = replace(call, vars=scope, env=env, files=(call.files or {}) | hidden)
        junit, rewards = self.junit, [bench_path(self.reward.text(scope))] if self.reward else []
        return _Plan(
            call,
            self.command.render(call, beside=False),
            hidden,
            [inside_workspace(as_text(path)) for path in _items(self.keep, call)] if self.keep else None,
            bench_path(junit.path.text(scope)) if junit and junit.path else None,
            [as_text(name) for name in expected_items(junit.tests, call)] if junit and junit.tests else [],
            expected_text(self.prints, call, str) if self.prints else None,
            [re.sub(r"\.txt$", ".json", path) for path in rewards if path.endswith("/reward.txt")] + rewards,
        )

    def _dry_plan(self, call: Call) -> _Plan:
        return self._plan(
            replace(call, vars=call.vars | {"trial": {"id": "<trial>"}}), _AnyOutput("<output>"), "<nonce>"
        )

    def expect(self, call: Call) -> str:
        from_case = self.files.names & (call.vars.keys() - {"output", "trial", "suite_dir"})
        if from_case and all(is_blank(call.vars[name]) for name in from_case):
            raise Unusable(f"`{min(from_case)}` is blank, so the hidden files would test nothing")
        try:
            plan = self._dry_plan(call)
        except Unusable as error:
            # What a template works out from the output may need a real one.
            names = names_in(self) - {*call.vars, "nonce", "secrets", "vars"}
            if names != {"output"} or "output" not in str(error):
                raise
            return repr(self.command)
        self.command.resolve(plan.call)
        refuse_exposed(plan.hidden, call.files or {}, call.site.folder)
        return (plan.argv[2] if self.command.shell else " ".join(plan.argv)).replace(str(call.site.folder), ".")

    def identity(self, call: Call) -> Any:
        site = call.site
        try:
            plan = self._dry_plan(call)
        except Unusable:
            return os.urandom(8).hex()
        files = contents_of(plan.hidden, site), contents_of(call.files, site), self.command.resolve(plan.call)
        return repr(self), files, plan.call.env, plan.keep, plan.tests, plan.prints, surroundings_of(call)

    def missing(self, call: Call) -> list[str]:
        if problems := lacking(call, untrusted=True):
            return problems
        try:
            plan = self._dry_plan(call)
        except Unusable:
            return []
        sandbox = call.site.sandbox(call.sandbox, untrusted=True)
        return [] if plan.starts_a_file else self.command.missing(plan.call, sandbox)

    async def start(self, call: Call) -> list[str]:
        stated = call.site.sandbox_settings()
        # With no image stated here, each case may have its own.
        return await call.site.sandbox(untrusted=True).start() if stated and (stated.image or stated.dockerfile) else []

    async def grade(self, actual: Any, expected: Any, subject: Subject) -> Finding:
        call, work, changes = subject.call, subject.call.workspace, subject.evidence.files or {}
        if work and work.lost:
            raise Undecidable(f"the work cannot be rebuilt: `{min(work.lost)}` was masked or not kept")
        if changes and not work:
            raise Undecidable("the files that the target changed are not at hand")
        try:
            plan = self._plan(call, subject.evidence.output, os.urandom(12).hex())
        except Unusable as error:
            raise Unreadable(f"the output does not suit the check's templates: {error}") from None
        with Bench(call.site, call.site.sandbox(call.sandbox, untrusted=True)) as bench:
            await furnish(bench.workspace, call, untrusted=True)
            left_out = await _lay_work(plan, bench, work, changes)
            finding = await self._examine(plan, bench)
        if not left_out:
            return finding
        note = f"left out the changes to {', '.join(left_out[:5])}{' and more' if left_out[5:] else ''} (see `keep`)"
        return replace(finding, reason=f"{finding.reason}; {note}" if finding.reason else note)

    async def _examine(self, plan: _Plan, bench: Bench) -> Finding:
        call, sandbox = plan.call, bench.sandbox
        env = call.env | project_paths(bench.workspace, sandbox, call, grading=True)
        argv, plan.junit = runners.with_report(plan.argv, env, plan.junit, bench)
        if self.junit and not plan.junit:
            raise Undecidable("`junit` needs the `path` of the report, since the command is not pytest or unittest")
        for path in filter(None, (plan.junit, *plan.reward)):
            bench.await_result(path)
        patience = self.timeout or call.timeout
        seconds = min(patience, self.budget.seconds) if self.budget else patience
        mounts = [*bench.mounts, *self.command.mounts(plan.argv, call.site, sandbox)]
        try:
            done = await sandbox.run(Launch(argv, bench.workspace, env, seconds, b"", self.network, mounts))
        except OSError as error:
            name = os.path.normpath(plan.argv[0])
            is_the_work = plan.starts_a_file and (name in plan.written or name not in bench.workspace.before)
            return Finding(False if is_the_work else None, f"`{plan.argv[0]}` cannot start: {error.strerror}")
        shown = _RULE.sub("", call.site.masker.text(done.stdout + done.stderr)[-_SHOWN:])
        if done.timed_out:
            over = bool(self.budget and self.budget.seconds <= patience)
            limit = "went over its budget" if over else "did not end within the time-out"
            return Finding(False if over else None, f"the command {limit} of {seconds:g} seconds", shown)
        finding = _judged(plan, bench, done)
        return finding if finding.held else replace(finding, actual=shown)


async def _lay_work(plan: _Plan, bench: Bench, work: Workspace | None, changes: dict[str, FileChange]) -> list[str]:
    """Lays down the target's changes, then the hidden files. Returns the changes that were left out."""
    if work is None:
        await bench.lay(plan.hidden)
        return []
    left_out = dropped(changes, plan.keep, work)
    if sum(changes[name].size or 0 for name in changes.keys() - left_out) > _MAX_WORK:
        raise Undecidable(f"the changed files are over {_MAX_WORK >> 30} GiB. Name those to grade in `keep`")
    await bench.site.aside(lambda: copy_changes(work, changes, left_out, bench.workspace))
    hidden = await bench.lay(plan.hidden)
    plan.written = changes.keys() - left_out - hidden
    added = [name for name in plan.written if name not in work.before and name not in (plan.keep or ())]
    for name in (posing := impostors(added, hidden, work.before)):
        bench.workspace.clear(name)
    return sorted(left_out + posing)


def _items(template: Template, call: Call) -> list[Any]:
    return [] if template.source == [] else expected_items(template, call)


def _judged(plan: _Plan, bench: Bench, done: Finished) -> Finding:
    """Every proof that was asked for must hold. The first that does not gives the reason."""
    said = plan.call.site.masker.text(last_line(done.stderr) or last_line(done.stdout))[:300]
    ending = f"the command {describe_exit(done.exit_code)}{said}"
    if done.exit_code == ENV_ERROR_EXIT or (done.exit_code and runners.is_not_installed(said[2:])):
        return Finding(None, ending)
    if "exit_code" in done.cut or (done.cut and not done.exit_code and plan.prints):
        return Finding(None, "the command printed too much to be read to its end")
    metrics, why = None, ending if done.exit_code else ""
    if plan.reward:
        if not (rewards := [content for path in plan.reward for content in bench.results(path)]):
            return Finding(None, f"{ending}, and left no reward file")
        metrics = {"reward": proofs.reward_in(rewards[0])}
        why = "" if metrics["reward"] >= 1 else f"the reward is {metrics['reward']:g}"
    if plan.junit and ((reports := bench.results(plan.junit)) or not why):
        why = proofs.junit_reports(reports, plan.tests, done.exit_code, plan.written) or why
    if plan.prints:
        why = why or proofs.closing_line(done, plan.prints)
    return Finding(not why, why, metrics=metrics)
