"""review.yaml: who reviews, on what evidence, and what it takes to pass."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from fairtrial.errors import BadInput, Unusable
from fairtrial.llm.prices import Price
from fairtrial.records.evidence import Budget, Positive
from fairtrial.review.cards import Card
from fairtrial.review.profile import Profile
from fairtrial.review.rubric import Requirements, Rubric
from fairtrial.sandbox.settings import SandboxSettings
from fairtrial.suite.spec import Name
from fairtrial.targets import KINDS
from fairtrial.targets.base import DEFAULT_TIMEOUT, Call, Target, secrets_named
from fairtrial.targets.site import Site
from fairtrial.text.binding import At, bind_fields, fields_of, mapping, overlay, pick, plain
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text, digest
from fairtrial.text.yamlfile import load_yaml

_EXAMPLE = """
  attacker: {agent: claude-code}
  judges: [{agent: claude-code}, {agent: codex}]
  evidence: [index.html, about.html, {kind: pdf-text, path: report.pdf}, {kind: terminal, command: make test}]"""


class ReviewSpec(Requirements, frozen=True, kw_only=True):
    attacker: Target
    """Looks for defects."""
    judges: Annotated[tuple[Target, ...], Meta(min_length=1, max_length=3)] = ()
    """Check the findings, and give a score. By default, the attacker's target twice, each in a fresh context."""
    evidence: Annotated[tuple[Card, ...], Meta(max_length=20)] = ()
    profile: Profile
    exclude: tuple[str, ...] = ()
    """Patterns of paths that are no part of the work."""
    network: bool = False
    """Lets the project's pages and commands reach beyond this machine."""
    tolerance: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    """By what share a metric that is computed again may differ from the claimed one."""
    pack_limit: Annotated[int, Meta(ge=1000)] = 400_000
    """How many characters of the project go into the prompt."""
    send_pictures: bool = True
    """Turn it off for a `model` that takes only text."""
    seed: int = 0
    env: dict[Name, Template] = field(default_factory=dict)
    secrets: tuple[Name, ...] = ()
    sandbox: SandboxSettings | None = None
    timeout: Positive = DEFAULT_TIMEOUT
    budget: Budget | None = None
    prices: dict[str, Price] = field(default_factory=dict)


class Reviewer(Struct, frozen=True):
    role: str
    target: Target
    kind: str
    route: str
    """The target, as it was written."""


class Settings:
    def __init__(self, project: Path, written: dict[str, Any], at: At, cards_beside: Path | None = None) -> None:
        self.project = project
        self.cards_beside = cards_beside or at.folder
        self.at = at
        self.written = written = _flattened(written, at)
        self.spec = spec = bind_fields(written, ReviewSpec, at)
        self.rubric = Rubric(**{name: getattr(spec, name) for name in fields_of(Requirements)})
        self.attacker = _reviewer("attacker", spec.attacker, written["attacker"])
        listed = written.get("judges", [written["attacker"]] * 2)
        judges = zip(spec.judges or [spec.attacker] * 2, listed if isinstance(listed, list) else [listed], strict=True)
        self.judges = [_reviewer(f"judge {number}", *judge) for number, judge in enumerate(judges, 1)]
        self.reviewers = [self.attacker, *self.judges]
        self.secret_names = list(dict.fromkeys([*spec.secrets, *secrets_named(written, at)]))
        self.key_names = [name for reviewer in self.reviewers for name in reviewer.target.key_names()]

    def site(self, environ: Mapping[str, str]) -> Site:
        names = dict.fromkeys([*self.secret_names, *self.key_names])
        if absent := [name for name in names if not environ.get(name, "").strip()]:
            advice = "is not set, or is empty. Export it, or give it with --env-file."
            raise BadInput(*(f"{self.at.file}: the secret `{name}` {advice}" for name in absent))
        return Site(
            self.at.folder,
            secrets={name: environ[name] for name in self.secret_names},
            keys={name: environ[name] for name in self.key_names},
            prices=self.spec.prices,
            sandbox=self.spec.sandbox,
            inputs=self.at.inputs,
        )

    def call(self, site: Site, role: str, prompt: str) -> Call:
        fixed = {"suite_dir": str(self.at.folder)}
        scope = {**fixed, "input": prompt, "trial": {"id": role}}
        call = Call(site, prompt, scope, fixed, timeout=self.spec.timeout, budget=self.spec.budget, arm=role)
        passed = {name: site.secrets[name] for name in self.spec.secrets}
        call.env = passed | {name: value.text(call.scope) for name, value in self.spec.env.items()}
        return call

    def locate(self, name: str) -> Path:
        """A card's file: beside the settings if it is there, else in the project."""
        beside = Path(os.path.normpath(self.cards_beside / os.path.expanduser(name)))
        return beside if os.path.exists(beside) else Path(os.path.normpath(self.project / name))

    @cached_property
    def digest(self) -> str:
        """Of all besides the project that decides a round. It takes no secret to work out."""
        site = self.site({name: f"<{name}>" for name in [*self.secret_names, *self.key_names]})
        try:
            reviewers = [r.target.resolve(self.call(site, r.role, "<prompt>")) for r in self.reviewers]
        except Unusable as error:
            raise BadInput(f"{self.at.file}: {error}.") from None
        shown = [self.locate(card.file) for card in self.spec.evidence if card.file]
        outside = [site.fingerprint(path) for path in shown if path.exists() and not path.is_relative_to(self.project)]
        return digest([plain(self.written), reviewers, outside, self.spec.profile, self.rubric])


def _flattened(written: dict[str, Any], at: At) -> dict[str, Any]:
    """With the default profile, and with the rubric's settings at the top even if they stand under `rubric`."""
    here = at.within(written, "rubric")
    rubric = mapping(written.get("rubric", {}), here)
    bind_fields(rubric, Requirements, here)
    if twice := rubric.keys() & written.keys():
        raise here.error(f"`{min(twice)}` is given twice. Keep one.")
    return overlay(overlay({"profile": "code"}, pick(written, lambda key: key != "rubric")), rubric)


def _reviewer(role: str, target: Target, written: dict[str, Any]) -> Reviewer:
    kind = next((key for key in written if key in KINDS.built_in), "")
    return Reviewer(role, target, kind, as_text(plain(written)))


def read_config(config: Path) -> tuple[dict[str, Any], At]:
    if not config.is_file():
        raise BadInput(
            f"{config}: there is no such file. Write one like this, or name another with --config:{_EXAMPLE}"
        )
    at = At(os.path.normpath(config), config.absolute().parent.resolve(), {config.resolve()}, line=1)
    written = load_yaml(config, at.file)
    if not isinstance(written, dict):
        raise at.error(f"the settings of a review are a mapping, such as:{_EXAMPLE}")
    return written, at


def load_settings(project: Path, config: Path | None = None) -> Settings:
    if not project.is_dir():
        raise BadInput(f"{project}: there is no such folder.")
    return Settings(project.resolve(), *read_config(config or project / "review.yaml"))
