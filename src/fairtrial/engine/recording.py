"""Turns a graded trial into its record. Checks saw the evidence as it was; nothing unmasked gets past here."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.engine.grading import Part, conclude, results_of
from fairtrial.engine.schedule import Slot
from fairtrial.engine.workspaces import is_lost, keep_files
from fairtrial.records.evidence import Evidence
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import POLICY
from fairtrial.suite.jobs import Job
from fairtrial.targets.site import Site
from fairtrial.text.masking import Masker, addresses_in
from fairtrial.text.values import to_json


class Underway(Struct, gc=False):
    """A trial between its start and its record."""

    slot: Slot
    job: Job
    stored: Trial | None = None
    """The record that its evidence is taken from, in a regrade or a reuse."""
    attempts: tuple[Evidence, ...] = ()
    leaks: tuple[str, ...] = ()
    """From the earlier attempts too: a retry does not take a leak back."""


class Recorder:
    def __init__(self, site: Site, put: Callable[[bytes], str]) -> None:
        self.masker = site.masker
        self.watched = Masker(site.secrets) if site.secrets else None
        self.put = put

    def note_leaks(self, trial: Underway, evidence: Evidence) -> None:
        if self.watched:
            from fairtrial.checks.no_leak import leaked

            # A fault's reason may quote our own request, or a hook of the user's; the target produced neither.
            produced = evidence if evidence.seconds is not None else replace(evidence, fault=None)
            trial.leaks = tuple(sorted({*trial.leaks, *leaked(self.watched, produced, trial.job.call.workspace)}))

    def record(
        self, underway: Underway, evidence: Evidence, parts: list[Part], reused: str | None
    ) -> tuple[Trial, bytes]:
        """The masked trial, and its JSON."""
        slot, job, stored = underway.slot, underway.job, underway.stored
        cause, reason = conclude(evidence, parts, underway.leaks)
        spoiled = stored.masked if stored else ()
        if evidence.files and job.call.workspace and not stored:
            keep = addresses_in((slot.case, job.call.input))
            files = keep_files(evidence.files, job.call.workspace, lambda data: self.masker.data(data, keep), self.put)
            evidence = replace(evidence, files=files)
            spoiled = ("files",) if any(map(is_lost, files.values())) else ()
        trial = Trial(
            slot.position,
            slot.case.id,
            job.arm.name,
            slot.repeat,
            POLICY[cause].verdict,
            cause,
            evidence,
            results_of(parts, keyed=bool(spoiled)),
            job.call.input,
            stored.key if stored else slot.case.keys[slot.arm],
            reason,
            underway.attempts,
            underway.leaks,
            spoiled,
            reused,
        )
        encoded = to_json(trial)
        if not self.masker.suspects(encoded):
            return trial, encoded
        trial = self._masked(
            replace(trial, checks=results_of(parts, keyed=True)), addresses_in((slot.case, trial.input))
        )
        return trial, to_json(trial)

    def _masked(self, trial: Trial, keep: frozenset[str]) -> Trial:
        mask, before = self.masker.value, trial.evidence
        after = mask(before, keep)
        touched = {
            name
            for old, new in zip([before, *(before.turns or ())], [after, *(after.turns or ())], strict=True)
            for name in Evidence.__struct_fields__
            if getattr(old, name) != getattr(new, name)
        }
        touched |= {"body"} if "output" in touched and before.body is None else set()
        # What `extract` or a grader took out of masked evidence may be part of a secret, which no mask would know.
        checks = [replace(check, actual=None) if touched else check for check in trial.checks]
        return replace(
            trial,
            case=self.masker.text(trial.case, None),
            evidence=after,
            checks=mask(checks, keep),
            input=mask(trial.input, keep),
            reason=mask(trial.reason, keep),
            attempts=mask(trial.attempts, keep),
            masked=tuple(sorted(touched.union(trial.masked))),
        )
