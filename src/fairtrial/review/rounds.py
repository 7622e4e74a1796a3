"""One round, from the snapshot to the seal. The same work with the same settings is never rolled twice."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.records.verdicts import Outcome
from fairtrial.review.agreement import disagreements, score_statistics
from fairtrial.review.bench import Bench
from fairtrial.review.history import History, SealedRound
from fairtrial.review.panel import Panel, get_ready
from fairtrial.review.prompts import Briefing, is_packed_for
from fairtrial.review.records import Dossier, Round, Testimony
from fairtrial.review.rerun import rerun
from fairtrial.review.rubric import Facts, rule
from fairtrial.review.settings import Settings
from fairtrial.review.snapshot import Bounds, Snapshot
from fairtrial.store.locate import runs_beside
from fairtrial.text.values import plural


class Answer(Struct, frozen=True):
    sealed: SealedRound
    reused: bool = False
    """It was decided earlier, on the same work with the same settings."""
    changed: list[str] = []
    """The files that changed while the round ran."""

    @property
    def overtaken(self) -> bool:
        """The snapshot passed, but it is no longer the work that would ship."""
        return self.sealed.round.passed and bool(self.changed)

    @property
    def outcome(self) -> Outcome:
        return Outcome.UNDECIDED if self.overtaken else self.sealed.round.outcome


class Status(Struct, frozen=True):
    sealed: SealedRound | None
    """The round on the work as it is now, else the last one."""
    unchanged: bool = False
    changed: list[str] = []
    settings_changed: bool = False

    @property
    def outcome(self) -> Outcome:
        return self.sealed.round.outcome if self.sealed and self.unchanged else Outcome.RED

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.GREEN


class Gate:
    def __init__(self, settings: Settings, runs: Path | None = None, hidden: tuple[Path, ...] = ()) -> None:
        """`hidden` is what a sandbox must keep from reviewers, besides the project's own folder and its rounds."""
        self.settings = settings
        self.runs = (runs or runs_beside(settings.project)).resolve()
        self.hidden = [settings.project, self.runs, *hidden]
        if self.runs == settings.project:
            raise BadInput("--runs: rounds need a folder of their own, not the project itself.")

    def _snapshot(self, history: History) -> Snapshot:
        return Snapshot(self.settings.project, Bounds(self.runs, self.settings.spec.exclude, history.reports()))

    def history(self) -> History:
        return History(self.runs, self.settings.project)

    def status(self) -> Status:
        history = self.history()
        snapshot = self._snapshot(history)
        if same := history.of(snapshot.digest, self.settings.digest):
            return Status(same, unchanged=True)
        if (last := history.last()) is None:
            return Status(None)
        changed = snapshot.changes_since(last.run.manifest.files or {})
        return Status(last, False, changed, last.stamp.settings != self.settings.digest)

    async def review(self, environ: Mapping[str, str], tell: Callable[[str], None] = lambda step: None) -> Answer:
        with _alone(self.settings.project):
            history = self.history()
            snapshot = self._snapshot(history)
            if not snapshot.files:
                raise BadInput(f"{self.settings.project}: there is no file to review.")
            same = history.of(snapshot.digest, self.settings.digest)
            if same and same.round.ruling and (same.round.passed or not same.round.dossier.mendable):
                return Answer(same, reused=True)
            async with self.settings.site(environ) as site:
                site.hidden += self.hidden
                await get_ready(self.settings, site)
                sealed = await _play(Bench(self.settings, snapshot, site), history, same, tell)
            return Answer(sealed, sealed is same, self._snapshot(history).changes_since(snapshot.hashes))


@contextlib.contextmanager
def _alone(project: Path) -> Iterator[None]:
    """Two rounds at once would be two rolls."""
    folder = os.open(project, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"{project}: another review of it is under way. Wait for that one.") from None
        yield
    finally:
        os.close(folder)


async def _play(bench: Bench, history: History, same: SealedRound | None, tell: Callable[[str], None]) -> SealedRound:
    """`same` is a round on this very work that was undecided, or that lacked evidence which may be had by now."""
    retried, last = same if same and same.round.ruling is None else None, history.last()
    number = retried.round.number if retried else history.next_number
    if retried and not retried.round.dossier.mendable:
        dossier = retried.round.dossier
        artefacts = {name: data for name, data in retried.artefacts.items() if name.startswith(f"r{number}-s")}
    else:
        tell(f"Round {number}: taking the evidence")
        dossier, artefacts = await _gather(bench, number)
    if same and not retried and same.round.dossier.mendable <= dossier.mendable:
        return same
    previous = retried.round.previous if retried else last.round.carried if last else []
    panel = Panel(Briefing(bench, dossier, artefacts, previous), retried.round.testimonies if retried else ())
    tell(f"Round {number}: asking the attacker, then {plural(len(bench.settings.judges), 'judge')}")
    testimonies = await panel.hear()
    round = _concluded(number, panel.briefing, testimonies, list(_notices(panel.briefing, last)))
    prompts = {f"r{number}-{role}-prompt.txt": prompt for role, prompt in panel.prompts.items()}
    return history.seal(round, artefacts | prompts, bench)


async def _gather(bench: Bench, number: int) -> tuple[Dossier, dict[str, bytes]]:
    spec = bench.settings.spec
    repeated = bench.site.masker.value(await rerun(bench), None) if spec.profile.rerun else None
    if not spec.evidence:
        return Dossier([], repeated), {}
    from fairtrial.review.evidence import take_cards

    cards, artefacts = await take_cards(bench, number)
    return Dossier(cards, repeated), artefacts


def _concluded(number: int, briefing: Briefing, testimonies: list[Testimony], notices: list[str]) -> Round:
    settings, dossier = briefing.bench.settings, briefing.dossier
    opinions = [testimony.opinion for testimony in testimonies if testimony.opinion]
    decided = len(opinions) == len(settings.judges)
    facts = Facts(dossier.pictures, testimonies[0].findings, dossier.proven, briefing.unseen)
    return Round(
        number=number,
        profile=settings.spec.profile.name,
        rubric=settings.rubric,
        dossier=dossier,
        previous=briefing.previous,
        testimonies=testimonies,
        ruling=rule(settings.rubric, opinions, facts) if decided else None,
        disagreement=disagreements(settings.rubric, opinions, facts) if decided else [],
        statistics=score_statistics([o.clamped for o in opinions], settings.spec.seed) if decided else None,
        left_out=briefing.bench.snapshot.left_out,
        notices=notices,
    )


def _notices(briefing: Briefing, last: SealedRound | None) -> Iterator[str]:
    settings = briefing.bench.settings
    if last and last.stamp.settings != settings.digest:
        yield f"The settings are not those of round {last.round.number}."
    if is_packed_for(settings.reviewers) and (unfitted := briefing.pack.unfitted):
        yield (
            f"{plural(len(unfitted), 'text file')} did not fit in the prompt, such as {unfitted[0]}. "
            "Only a reviewer that opens files could read them."
        )
