"""The suite file's keys. This one definition gives the loader, the editor's schema and the reference."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct, field

from fairtrial.checks.rule import Rule
from fairtrial.llm.prices import Price
from fairtrial.records.evidence import Budget, Positive
from fairtrial.records.gate import Gate
from fairtrial.records.plans import Plan
from fairtrial.sandbox.base import SandboxSettings
from fairtrial.sandbox.files import Files
from fairtrial.sandbox.function import Function
from fairtrial.suite.controls import Control
from fairtrial.targets.base import Target
from fairtrial.targets.command import CommandLine
from fairtrial.targets.prepare import Prepare
from fairtrial.text.binding import At, bind, bind_fields, mapping, names_file, plain
from fairtrial.text.tables import TableOptions
from fairtrial.text.templates import Condition, Template

Name = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", examples=["API_TOKEN"])]


class Raw:
    """A part of the suite that is read later, once it is known what it overlays or lists."""

    def __init__(self, value: Any, at: At) -> None:
        self.value = value
        self.at = at

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return cls(value, at)


class Variables(dict[str, Any]):
    """Literal values, never templated. `{file: PATH}` reads one from a file."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return cls(
            (name, bind(item, str, at.within(value, name)) if names_file(item) and "file" in item else plain(item))
            for name, item in mapping(value, at).items()
        )


class Hook(Struct, frozen=True):
    command: CommandLine
    """An argument list, or a string for the shell."""
    per: Literal["trial", "case", "run"] = "trial"
    """For a trial it runs in the trial's workspace; else in the suite's folder."""
    timeout: Positive = 600

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return bind_fields(value if isinstance(value, dict) else {"command": value}, cls, at)


class Hooks(tuple[Hook, ...]):
    """One command, or a list of `{command, per}`."""

    __slots__ = ()

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        several = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        return cls(bind(value, list[Hook], at) if several else [Hook.from_suite(value, at)])


class Turn(Struct, frozen=True):
    input: Template | None = None
    """What the user says; by default the suite's `input`."""
    vars: Variables | None = None
    checks: tuple[Rule, ...] = ()
    """On this turn's reply."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return bind_fields(value if isinstance(value, dict) and not names_file(value) else {"input": value}, cls, at)


class Task(Struct, frozen=True, kw_only=True):
    """What both a suite and a case may set."""

    input: Template | None = None
    """What the target is shown; by default the variable `input`, if there is one."""
    turns: Annotated[tuple[Turn, ...], Meta(min_length=1)] | None = None
    """A conversation: a list of inputs, each with its own checks."""
    vars: Variables = field(default_factory=Variables)
    """Variables for the templates. The target sees none of them unless a template names it."""
    env: dict[Name, Template] = field(default_factory=dict)
    """Environment variables for the target, on top of a clean environment."""
    files: Files = field(default_factory=Files)
    """Maps a workspace path to a file, a folder, `{text}`, `{git, rev, path}`, or null to remove it."""
    prepare: Prepare | None = None
    """A command that installs the dependencies into the workspace. It runs once for the same inputs."""
    sandbox: SandboxSettings | None = None
    """How processes are isolated: `bubblewrap`, `container` or `none`, or a mapping."""
    checks: tuple[Rule, ...] = ()
    """A case's checks are added to the suite's."""
    timeout: Positive | None = None
    """The harness's patience in seconds, 1800 by default. Running out of it decides nothing."""
    budget: Budget | None = None
    """Limits that are part of the task."""
    reference: Control | None = None
    """For the audit: a known-good output, or a target that does the task."""
    wrong: tuple[Control, ...] = ()
    """For the audit: known-bad ones."""


class CaseSpec(Task, frozen=True, kw_only=True):
    id: Template | None = None
    """By default FILE:ROW."""
    tags: dict[str, Template] = field(default_factory=dict)
    """For narrowing, slices and the gate."""
    reset: Literal["full"] | None = None
    """The case runs alone, between two full resets."""
    known_failure: Annotated[str, Meta(min_length=1)] | None = None
    """Why it fails today. It stays listed, is left out of the gate, and is flagged once it passes."""
    rejected: Annotated[str, Meta(min_length=1)] | None = None
    """Why it cannot run yet. It is listed, and counts as undecided. `import` writes this."""


class Source(TableOptions, frozen=True, kw_only=True):
    """Cases from files or from a function."""

    path: str | None = field(default=None, name="from")
    """A file or a pattern: CSV, TSV, XLSX, JSON, JSON Lines (all may be gzipped), or YAML with inline cases.
    Or a folder of Harbor tasks."""
    generate: Function | None = None
    """`module:function`, which yields inline cases."""
    id: Template | None = None
    """By default the column `id`, else FILE:ROW."""
    where: Condition | None = None
    """Keeps only the rows for which this holds."""
    tags: dict[str, Template] = field(default_factory=dict)
    group_by: str | None = None
    """A column. Rows with the same value there are the turns of one conversation."""
    known_failure: Template | None = None
    """By default the column `known_failure`. Blank means none."""

    def validate(self, at: At) -> None:
        if (self.path is None) == (self.generate is None):
            raise at.error("a source of cases has either `from` or `generate`.")

    def naming_sheet(self, file: str, sheet: str) -> str:
        return f"`sheet`, as in `cases: [{{from: {file}, sheet: {sheet}}}]`"


class ArmSpec(Struct, frozen=True):
    """What an arm lays over the suite."""

    target: Target | None = None
    """Settings are merged into a target of the same kind; another kind replaces it."""
    input: Template | None = None
    vars: Variables = field(default_factory=Variables)
    env: dict[Name, Template] = field(default_factory=dict)
    files: Files = field(default_factory=Files)
    budget: Budget | None = None
    requires: tuple[Rule, ...] = ()
    """Proof that the treatment arrived. A trial that fails one of these checks is NOT_CONFIGURED."""


class SuiteSpec(Task, frozen=True, kw_only=True):
    name: str | None = None
    """By default from the file's name."""
    cases: Raw
    """A path, or a list of inline cases and sources."""
    target: Raw | None = None
    """The thing under test."""
    arms: dict[str, Raw] | None = None
    """Named variants. The first is the baseline."""
    matrix: dict[str, dict[str, Raw]] | None = None
    """Axes of named overlays, expanded into arms such as `small+terse`."""
    aa_test: bool = False
    """The arms are meant to be the same."""
    repeats: Annotated[int, Meta(gt=0, le=10_000)] | None = None
    """Trials for each case on each arm; by default 1, or 3 with a `plan`."""
    gate: Gate | Literal["none"] | None = None
    """By default every case must pass on every arm. `none` only measures."""
    plan: Plan | None = None
    """What the experiment will test. `fairtrial plan --seal` locks it."""
    secrets: tuple[Name, ...] = ()
    """Environment variables to pass to the target, and to mask."""
    canaries: tuple[Name, ...] = ()
    """Variables that get a made-up value in each trial, for `no_leak`."""
    setup: Hooks = field(default_factory=Hooks)
    """Runs before each trial, case or run."""
    reset: Hooks = field(default_factory=Hooks)
    """Runs after each trial, case or run. If it fails, nothing more runs."""
    concurrency: Annotated[int, Meta(gt=0, le=4096)] | None = None
    """Trials at once: by default 8, or 1 if something is reset for each trial or case."""
    seed: int = 0
    """For the order of cases and arms."""
    cluster: str | None = None
    """A tag. Cases with the same value are not independent, and the intervals allow for that."""
    prices: dict[str, Price] = field(default_factory=dict)
    """Dollars a million tokens, by model."""
    rubric: Path | None = None
    """For the audit of a golden set: a table with the columns `rule`, `detectable` and `label`."""
    judges: Annotated[tuple[Target, ...], Meta(max_length=3)] = ()
    """One to three targets for `judge` checks."""
    depends: tuple[str, ...] = ()
    """Further files that the target reads, as paths or patterns, so that resume, reuse and a plan see them change."""
