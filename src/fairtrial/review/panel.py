"""Asks the attacker, then the judges: each in a fresh context, with a copy of the snapshot of its own."""

import asyncio
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fairtrial.errors import BadInput
from fairtrial.records.evidence import Evidence
from fairtrial.review.findings import EVIDENCE_FOLDER, PROJECT_FOLDER, merge
from fairtrial.review.prompts import Briefing, is_packed_for
from fairtrial.review.records import Testimony
from fairtrial.review.replies import read_attack, read_opinion
from fairtrial.review.settings import Reviewer, Settings
from fairtrial.targets.asking import ask
from fairtrial.targets.site import Site
from fairtrial.text.replies import CopiedReply, UnreadableReply
from fairtrial.text.values import as_text, sha256

MOST_FRAMES_SENT = 6
"""Of one card, to a model."""


async def get_ready(settings: Settings, site: Site) -> None:
    """Raises BadInput with all that a reviewer lacks, before anything is spent."""
    calls = [(reviewer, settings.call(site, reviewer.role, "<prompt>")) for reviewer in settings.reviewers]
    found = [reviewer.target.missing(call) for reviewer, call in calls]
    if not any(found):
        found = await asyncio.gather(*(reviewer.target.start(call) for reviewer, call in calls))
    problems = [f"{r.role}: {line}" for r, lines in zip(settings.reviewers, found, strict=True) for line in lines]
    if problems:
        raise BadInput(*(site.masker.text(f"{settings.at.file}: {problem}") for problem in problems))


class Panel:
    def __init__(self, briefing: Briefing, earlier: Iterable[Testimony]) -> None:
        """`earlier` are those of an undecided round. The readable ones stand, as long as their prompt is the same."""
        self.briefing = briefing
        self.bench = bench = briefing.bench
        self.prompts: dict[str, bytes] = {}
        self._standing = {(t.role, t.prompt_sha256): t for t in earlier if t.problem is None}
        self._lines = bench.snapshot.lines
        self._evidence = Path(bench.site.fresh_path())
        self._evidence.mkdir()
        for name, data in briefing.artefacts.items():
            (self._evidence / name).write_bytes(data)
            count = data.count(b"\n") + 1 if name.endswith(".txt") else 1
            self._lines |= {name: count, f"{EVIDENCE_FOLDER}/{name}": count}

    async def hear(self) -> list[Testimony]:
        settings = self.bench.settings
        self.prompts["attacker"] = self.briefing.for_attacker().encode(errors="replace")
        attack = await self._testimony(settings.attacker, self.prompts["attacker"])
        if attack.problem:
            return [attack]
        self.prompts["judge"] = prompt = self.briefing.for_judges(merge(attack.findings)).encode(errors="replace")
        return [attack, *await asyncio.gather(*(self._testimony(judge, prompt) for judge in settings.judges))]

    async def _testimony(self, reviewer: Reviewer, prompt: bytes) -> Testimony:
        if standing := self._standing.get((reviewer.role, sha256(prompt))):
            return replace(standing, replayed=True)
        call = self.bench.settings.call(self.bench.site, reviewer.role, prompt.decode())
        call.files = {PROJECT_FOLDER: self.bench.frozen, EVIDENCE_FOLDER: self._evidence}
        call.read_only = True
        if reviewer.kind == "model" and self.bench.settings.spec.send_pictures and (parts := list(self._pictures())):
            call.input = [call.input, *parts]
        *spoiled, last = await ask(reviewer.target, call)
        testimony = Testimony(
            reviewer.role,
            reviewer.route,
            sha256(prompt),
            None if last.output is None else as_text(last.output),
            model=last.version,
            seconds=last.seconds,
            tokens=last.tokens,
            cost=None if last.cost is None else last.cost + sum(attempt.cost or 0 for attempt in spoiled),
        )
        return self.bench.site.masker.value(self._read(testimony, last, reviewer), None)

    def _read(self, testimony: Testimony, evidence: Evidence, reviewer: Reviewer) -> Testimony:
        if evidence.fault or "output" in evidence.cut:
            return replace(testimony, problem=evidence.fault.reason if evidence.fault else "the reply was cut off")
        try:
            if reviewer is self.bench.settings.attacker:
                return replace(testimony, findings=read_attack(evidence.output, self._lines))
            shown = dict(self._could_be_quoted(testimony.reply or ""))
            return replace(testimony, opinion=read_opinion(evidence.output, reviewer.role, self._lines, shown.values()))
        except CopiedReply as error:
            source = list(shown)[error.source]
            return replace(testimony, problem=f"the reply may be copied out of {source}. Reword that, or `exclude` it")
        except UnreadableReply as error:
            return replace(testimony, problem=f"the reply {error}")

    def _could_be_quoted(self, reply: str) -> Iterator[tuple[str, str]]:
        """The project's texts in which a verdict may have been planted, less the reviewers' own scripts.

        A data file that happens to hold a clean verdict must not bar a clean pass, so it counts only against a
        reply that quotes it among other words.
        """
        settings, is_bare = self.bench.settings, reply.strip().startswith("{") and reply.strip().endswith("}")
        own = {os.path.relpath(path, settings.project) for path in settings.at.inputs}
        for name, text in self.briefing.pack.texts.items() if is_packed_for(settings.judges) else ():
            if name not in own and not (is_bare and name.endswith(".json")):
                yield name, text
        yield from ((name, data.decode()) for name, data in self.briefing.artefacts.items() if name.endswith(".txt"))

    def _pictures(self) -> Iterator[Any]:
        """Each different picture under its name; of a long interaction, frames spread from first to last."""
        sent: set[bytes] = set()
        for card in self.briefing.dossier.cards:
            fresh = {data: name for name in card.pictures if (data := self.briefing.artefacts[name]) not in sent}
            names, last = list(fresh.values()), MOST_FRAMES_SENT - 1
            for name in dict.fromkeys(names[step * (len(names) - 1) // last] for step in range(last + 1) if names):
                sent.add(self.briefing.artefacts[name])
                yield from (f"Picture {name}:", {"image": str(self._evidence / name)})
