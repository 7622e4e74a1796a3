"""What a run is of: written once, before its first trial."""

from typing import Any, Literal

from fairtrial.records.evidence import Record
from fairtrial.records.gate import Gate
from fairtrial.records.plans import Plan, Registration
from fairtrial.records.trials import Rejected

FORMAT = 1
MAX_TRIALS = 100_000_000


class Selection(Record, frozen=True):
    """How the command line narrowed or varied the suite."""

    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    arms: tuple[str, ...] = ()
    limit: int | None = None
    vars: dict[str, str] | None = None
    repeats: int | None = None
    seed: int | None = None
    timeout: float | None = None
    sandbox: str | None = None
    max_cost: float | None = None
    shuffled: bool = False
    """Cases run in their seeded order, so that any prefix is a fair sample."""

    @property
    def narrows_cases(self) -> bool:
        return bool(self.cases or self.tags or self.limit)


class CaseCounts(Record, frozen=True, omit_defaults=False):
    read: int
    kept: int
    rejected: int = 0
    left_out: int = 0
    """By `where`, or by the command line."""
    rows: int | None = None
    """Rows read; more than `read` where rows were grouped into conversations."""


class CheckUse(Record, frozen=True):
    name: str
    cases: int
    """How many cases it applies to."""
    gating: bool = True
    llm_assisted: bool = False
    metrics: tuple[str, ...] = ()
    """The names that it measures, where they are known beforehand."""


class Origin(Record, frozen=True):
    """Where a run's evidence came from, if not all from its own targets."""

    kind: Literal["resume", "regrade", "reuse", "import"]
    source: str
    digest: str | None = None


class Baseline(Record, frozen=True):
    """An earlier run that the arms are compared with. Its scores are copied, so that this run stands alone."""

    run: str
    digest: str
    blob: str


class Artefact(Record, frozen=True):
    """A file in the run's `evidence` folder, kept as it is so that people can open it."""

    name: str
    sha256: str
    size: int


class RoundStamp(Record, frozen=True):
    """Marks a run as a round of review, and says of what."""

    project: str
    """Relative to the folder of runs."""
    round: int
    tree: str
    settings: str


class Manifest(Record, frozen=True, kw_only=True):
    format: int
    id: str
    started: str
    name: str
    arms: list[str]
    repeats: int
    seed: int
    counts: CaseCounts
    case_blobs: list[str]
    """The cases, in the order of their `index`."""
    cases_digest: str = ""
    suite_path: str | None = None
    """Relative to the run's folder."""
    suite: Any = None
    """As it was written."""
    targets: dict[str, Any] | None = None
    """Each arm's overlay, as resolved."""
    files: dict[str, str] | None = None
    """SHA-256 of the suite, its data, its files and its local code, by path from the suite."""
    rejected: tuple[Rejected, ...] = ()
    checks: tuple[CheckUse, ...] = ()
    gate: Gate | Literal["none"] | None = None
    cluster: str | None = None
    """The tag whose values group cases that are not independent."""
    plan: Plan | None = None
    registration: Registration | None = None
    """Set if the suite's plan was sealed."""
    selection: Selection = Selection()
    origin: Origin | None = None
    baseline: Baseline | None = None
    accepting: bool = False
    """The run rewrote its own golden files, so it cannot be green."""
    review: RoundStamp | None = None
    artefacts: tuple[Artefact, ...] = ()
    versions: dict[str, str] | None = None
    git: dict[str, str | bool] | None = None
