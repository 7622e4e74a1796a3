"""The `workflow` target's settings, and the steps that every back end shares."""

import importlib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from fairtrial.errors import Unusable, suggest
from fairtrial.records.evidence import Evidence, Fault, Positive, failed
from fairtrial.records.trials import Case
from fairtrial.records.verdicts import Cause
from fairtrial.targets.address import Address
from fairtrial.targets.base import DEFAULT_TIMEOUT, Call, Target
from fairtrial.targets.demands import Demand
from fairtrial.targets.workflow.backend import FILE_NAME, Artifact, Backend, Order, Stopped
from fairtrial.targets.workflow.credentials import credential_in_workspace, refuse_credentials
from fairtrial.targets.workflow.definition import EVENTS, Definition, Trigger
from fairtrial.targets.workflow.evidence import evidence_of, leave_only
from fairtrial.targets.workflow.preflight import flaws_of
from fairtrial.targets.workflow.source import Source
from fairtrial.targets.workflow.vetting import vet_case
from fairtrial.text.binding import At
from fairtrial.text.templates import Template, structured
from fairtrial.text.values import as_text, is_blank

_BACKENDS = {"act": "Act", "gitea": "Gitea", "github": "GitHub", "gitcode": "GitCode"}
_TRIGGERS: dict[str, Trigger] = {"workflow_dispatch": "dispatch", "issue_comment": "comment"}
_TRIGGERS |= [(trigger, trigger) for trigger in EVENTS]
Owner = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.-]*\Z", examples=["ci-scratch"])]


class Workflow(Target, frozen=True):
    file: Source = field(default_factory=Source)
    """The workflow: a path, which may be a template, or its text. By default the variable `workflow`, else `input`."""
    backend: Literal["act", "gitea", "github", "gitcode"] = "act"
    """What runs it: act on this machine, or a forge."""
    trigger: Template | None = None
    """`push`, `tag`, `pull_request`, `comment` or `dispatch`. By default the variable `trigger`, else from its `on`."""
    inputs: Template | None = None
    """For a dispatch. By default the variable `inputs`."""
    comment: Template | None = None
    """The text of a comment. By default the variable `comment`."""
    url: Address | None = None
    """The forge's web address. GitHub and GitCode have theirs as the default."""
    owner: Owner | None = None
    """The user or organisation under which repositories are made and deleted."""
    disposable: bool = False
    """Must be true for a forge: nothing under `owner` is of value, and its runners may be given any workflow."""
    token_env: str | None = None
    """The variable that holds the forge's token. GITHUB_TOKEN and GITCODE_TOKEN are sent only to their own sites."""
    grace: Positive = 120
    """Seconds for a run to appear, and beyond its `timeout-minutes`."""
    unset_secrets: tuple[str, ...] = ()
    """Secrets that the workflow reads and that are meant to be absent."""
    dialect_rules: bool = True
    """`false` leaves the dialect's own rules to the platform. YAML and structure are still checked."""

    reports: ClassVar[frozenset[str]] = Target.reports | {"status", "body", "jobs", "files"}
    needs_workspace: ClassVar[bool] = True
    untrusted: ClassVar[bool] = True
    keeps_time: ClassVar[bool] = True

    @property
    def _kind(self) -> Any:
        """Imported on demand: act needs no HTTP client."""
        return getattr(importlib.import_module(f"{__package__}.{self.backend}"), _BACKENDS[self.backend])

    def validate(self, at: At) -> None:
        if self.backend == "act":
            if self.url or self.owner:
                raise at.error("`url` and `owner` are for a forge. Name it, such as `backend: gitea`.")
        elif not (self.owner and self.disposable):
            raise at.error(
                "each trial makes and deletes a repository, so a forge needs an `owner` that holds nothing of value, "
                "and `disposable: true` to say so."
            )
        elif not (self.url or self._kind.home):
            raise at.error(f"`backend: {self.backend}` needs the forge's `url`.")
        elif not self.key_names():
            raise at.error(
                f"name this forge's token with `token_env`: {self._kind.token_env} goes only to its own site."
            )

    def key_names(self) -> list[str]:
        if self.backend == "act":
            return []
        at_home = not self.url or not self._kind.home or repr(self.url).rstrip("/") == self._kind.home
        return [self.token_env] if self.token_env else [self._kind.token_env] * at_home

    def _backend(self, call: Call) -> Backend:
        forge = (self._url(call), self.owner, call.site.keys.get(self.key_names()[0], "").strip()) if self.owner else ()
        backend: Backend = self._kind(*forge)
        return backend

    def _url(self, call: Call) -> str | None:
        return self.url.render(call) if self.url else getattr(self._kind, "home", None)

    def _order(self, call: Call) -> Order:
        """Raises Unusable."""
        definition, canaries = self.file.read(call), call.canaries or {}
        trigger, inputs, comment = (
            template.render(call.vars) if (template := getattr(self, name)) else call.vars.get(name)
            for name in ("trigger", "inputs", "comment")
        )
        inputs = {} if is_blank(inputs) else structured(inputs, "inputs")
        if not isinstance(inputs, dict):
            raise Unusable("`inputs` must be a mapping of names to values")
        order = Order(
            definition,
            _trigger(trigger, definition),
            {name: value for name, value in call.env.items() if name not in canaries | call.site.secrets},
            canaries,
            {name: as_text(value) for name, value in inputs.items()},
            as_text(comment) or "A comment.",
            self._seconds(definition, call),
            self.grace,
        )
        refuse_credentials(order, call)
        return order

    def _seconds(self, definition: Definition, call: Call) -> float:
        """A `timeout` of the suite's own wins. A budget is waited out, so that only a real overrun fails it."""
        if call.timeout_stated:
            return call.timeout
        return max(definition.patience(self.grace, DEFAULT_TIMEOUT), (call.budget and call.budget.seconds) or 0)

    def resolve(self, call: Call) -> Any:
        order = self._order(call)
        where = self.backend, self._url(call), self.owner, self.unset_secrets, self.dialect_rules
        return *where, order.definition.text, order.trigger, order.inputs, order.comment

    def vet(self, case: Case, demands: list[Demand]) -> None:
        vet_case(case, demands)

    def preflight(self, call: Call) -> list[str]:
        return flaws_of(self.file.read(call), self._kind.dialect if self.dialect_rules else None)

    def missing(self, call: Call) -> list[str]:
        return self._backend(call).missing(call)

    async def start(self, call: Call) -> list[str]:
        return await self._backend(call).start(call)

    async def run(self, call: Call) -> Evidence:
        assert call.workspace
        order, backend = self._order(call), self._backend(call)
        if flaws := self.preflight(call):
            return Evidence(body={"workflow": order.definition.text}, fault=Fault(Cause.COMPILE_ERROR, " ".join(flaws)))
        if absent := order.definition.secrets - {name.upper() for name in (*order.secrets, *self.unset_secrets)}:
            advice = "List it in `canaries`, or in `unset_secrets` if it is meant to be absent"
            return failed(
                Cause.NOT_CONFIGURED, f"the workflow reads the secret {min(absent)}, which is not set. {advice}"
            )
        if refusal := await call.site.aside(lambda: credential_in_workspace(call)):
            return failed(Cause.NOT_CONFIGURED, refusal)
        Path(call.workspace.clear(f"{backend.folder}/{FILE_NAME}")).write_bytes(order.definition.text.encode())
        artifacts: list[Artifact] = []
        try:
            run = await backend.run(order, call)
            artifacts = run.artifacts
            return evidence_of(run, order, call)
        except Stopped as error:
            return Evidence(fault=error.fault)
        finally:
            leave_only(artifacts, call.workspace)


def _trigger(stated: Any, definition: Definition) -> Trigger:
    if is_blank(stated):
        return definition.usual_trigger
    word = as_text(stated).strip().lower().replace(" ", "_").replace("-", "_")
    if word not in _TRIGGERS:
        raise Unusable(f"`{stated}` is no trigger. {suggest(word, EVENTS)}")
    return _TRIGGERS[word]
