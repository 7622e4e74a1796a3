"""What a back end is asked to run, and the one shape in which all of them answer."""

from typing import ClassVar, Literal

from msgspec import Struct, field

from fairtrial.records.evidence import Fault
from fairtrial.records.verdicts import Cause
from fairtrial.targets.base import Call
from fairtrial.targets.workflow.definition import Definition, Trigger

FILE_NAME = "fairtrial.yml"
MAIN, BRANCH, TAG = "main", "change", "v1.0.0"
CHANGED = "fairtrial-change.txt"
"""The one file that a pull request or a tag adds."""


class Stopped(Exception):
    """The trial cannot go on."""

    def __init__(self, cause: Cause, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.fault = Fault(cause, reason, retry_after)


class Order(Struct, frozen=True):
    """One case's workflow, and how to set it off."""

    definition: Definition
    trigger: Trigger
    variables: dict[str, str]
    secrets: dict[str, str]
    """Canaries only."""
    inputs: dict[str, str]
    comment: str
    seconds: float
    """How long the run may take."""
    grace: float
    """How long it may take to appear."""


class Step(Struct):
    name: str
    status: str
    seconds: float | None = None


class Job(Struct):
    name: str
    status: str
    steps: list[Step] | None = None
    """None if the back end does not say."""
    seconds: float | None = None
    started: float | None = None
    """Seconds since 1970, as is `ended`."""
    ended: float | None = None
    log: str = ""
    """What its steps printed."""
    runner_log: str = ""
    """What the runner added, such as each step's script. It is apart so that `contains` cannot find the script."""
    id: str | None = None
    """Its key under `jobs`, where that is known."""


class Artifact(Struct):
    name: str
    files: dict[str, bytes]


class Run(Struct):
    status: str
    commit: str
    jobs: list[Job] = field(default_factory=list)
    seconds: float | None = None
    """Without the time in the queue."""
    artifacts: list[Artifact] = field(default_factory=list)
    runs: list[dict[str, str]] | None = None
    """Every run in the repository, this one included."""
    changed_refs: list[str] | None = None
    """The branches and tags that the run added, moved or deleted."""
    cut: set[str] = field(default_factory=set)
    fault: Fault | None = None


class Backend:
    folder: ClassVar[str] = ".github/workflows"
    dialect: ClassVar[Literal["github", "gitcode"]] = "github"

    def missing(self, call: Call) -> list[str]:
        """The prerequisites that are absent, each as a sentence."""
        return []

    async def start(self, call: Call) -> list[str]:
        return []

    async def run(self, order: Order, call: Call) -> Run:
        """The workspace holds the fixture and the workflow. Raises Stopped."""
        raise TypeError(f"{type(self).__name__} must define `run`")


def elapsed(started: float | None, ended: float | None) -> float | None:
    return ended - started if started and ended and ended >= started else None
