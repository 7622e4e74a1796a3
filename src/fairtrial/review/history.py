"""A project's rounds, each a sealed run of one trial whose checks are the gate's conditions."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from fairtrial.analysis.results import seal_results
from fairtrial.analysis.tally import Tally
from fairtrial.engine.manifest import timestamp, versions
from fairtrial.errors import BrokenSeal
from fairtrial.records.evidence import Evidence
from fairtrial.records.judging import Judgement
from fairtrial.records.runs import FORMAT, Artefact, CaseCounts, CheckUse, Manifest, RoundStamp
from fairtrial.records.trials import Case, CheckResult, Trial
from fairtrial.records.verdicts import POLICY, Cause
from fairtrial.review.bench import Bench
from fairtrial.review.records import Round
from fairtrial.store.locate import run_folders
from fairtrial.store.reader import StoredRun, decode
from fairtrial.store.writer import RunWriter
from fairtrial.text.binding import plain
from fairtrial.text.values import sha256, to_json

_CASE = "review"
_REPORTS = ".review-reports"


class SealedRound(Struct, frozen=True):
    run: StoredRun
    stamp: RoundStamp
    round: Round

    @property
    def artefacts(self) -> dict[str, bytes]:
        return {artefact.name: self.run.artefact(artefact) for artefact in self.run.manifest.artefacts}


class _Stamped(Struct):
    review: RoundStamp | None = None


class History:
    def __init__(self, runs: Path, project: Path) -> None:
        self.runs = runs
        self.project = os.path.relpath(project, runs)
        stamps = ((folder, _stamp(folder)) for folder in run_folders(runs))
        self._rounds = [(folder, stamp) for folder, stamp in stamps if stamp and stamp.project == self.project]

    @property
    def next_number(self) -> int:
        return 1 + max((stamp.round for _, stamp in self._rounds), default=0)

    def last(self) -> SealedRound | None:
        return _open(*self._rounds[-1]) if self._rounds else None

    def of(self, tree: str, settings: str) -> SealedRound | None:
        """The last round on just this work, with just these settings."""
        same = [(folder, stamp) for folder, stamp in self._rounds if (stamp.tree, stamp.settings) == (tree, settings)]
        return _open(*same[-1]) if same else None

    def reports(self) -> set[str]:
        return set(os.listdir(self.runs / _REPORTS)) if (self.runs / _REPORTS).is_dir() else set()

    def note_report(self, data: bytes) -> None:
        """A report that is saved in the project is no change to it, and is kept from the next round's reviewers."""
        (self.runs / _REPORTS).mkdir(exist_ok=True)
        (self.runs / _REPORTS / sha256(data)).touch()

    def seal(self, round: Round, artefacts: Mapping[str, bytes], bench: Bench) -> SealedRound:
        """The run shows up only when it is whole."""
        stamp = RoundStamp(self.project, round.number, bench.snapshot.digest, bench.settings.digest)
        writer, trial = RunWriter.create(self.runs), _trial(round)
        case = Case(_CASE, bench.settings.at.file, {}, sha256(stamp.tree.encode()))
        try:
            (writer.folder / "evidence").mkdir()
            for name, data in artefacts.items():
                (writer.folder / "evidence" / name).write_bytes(data)
            listed = tuple(Artefact(name, sha256(data), len(data)) for name, data in artefacts.items())
            manifest = _manifest(writer, case, trial, bench)
            writer.begin(manifest := msgspec.structs.replace(manifest, review=stamp, artefacts=listed))
            writer.append(trial)
            tally = Tally(manifest, [case])
            tally.add(trial)
            seal_results(writer, tally)
            writer.publish()
        except BaseException:
            writer.close()
            shutil.rmtree(writer.folder, ignore_errors=True)
            raise
        self._rounds.append((writer.folder, stamp))
        return SealedRound(StoredRun(writer.folder), stamp, round)


def _stamp(folder: Path) -> RoundStamp | None:
    try:
        return msgspec.json.decode((folder / "manifest.json").read_bytes(), type=_Stamped).review
    except (OSError, msgspec.DecodeError):
        return None


def _open(folder: Path, stamp: RoundStamp) -> SealedRound:
    """A round that was edited is an error, and never a reason for a new roll."""
    try:
        run = StoredRun(folder)
        if run.seal is None:
            raise BrokenSeal("seal: the file is missing.")
        run.verify()
        outputs = [run.whole(trial).evidence.output for trial in run.trials()]
        return SealedRound(run, stamp, decode(to_json(outputs[0] if outputs else None), Round, "trials.jsonl"))
    except BrokenSeal as error:
        raise BrokenSeal(*(f"{folder}/{problem}" for problem in error.problems)) from None


def _manifest(writer: RunWriter, case: Case, trial: Trial, bench: Bench) -> Manifest:
    return Manifest(
        format=FORMAT,
        id=writer.id,
        started=timestamp(),
        name=f"review of {bench.settings.project.name}",
        arms=[trial.arm],
        repeats=1,
        seed=bench.settings.spec.seed,
        counts=CaseCounts(1, 1),
        case_blobs=writer.put_cases([to_json(case) + b"\n"]),
        suite=bench.site.masker.value(plain(bench.settings.written)),
        files=bench.snapshot.hashes,
        checks=tuple(CheckUse(check.name, 1, llm_assisted=check.llm_assisted) for check in trial.checks),
        versions=versions(),
    )


def _trial(round: Round) -> Trial:
    said, ruling = round.testimonies, round.ruling
    judgements = tuple(Judgement(t.route, t.prompt_sha256, t.reply, t.tokens, t.cost, t.replayed) for t in said)
    checks = [CheckResult("readable replies", True if ruling else None, llm_assisted=True, judgements=judgements)]
    checks += [
        CheckResult(condition.name, condition.holds, actual=condition.detail, llm_assisted=True)
        for condition in (ruling.conditions if ruling else ())
    ]
    cause = Cause.CHECK_UNDECIDED if ruling is None else Cause.PASSED if ruling.passed else Cause.CHECK_FAILED
    evidence = Evidence(round, metrics={"score": ruling.score} if ruling else None)
    return Trial(0, _CASE, "default", 1, POLICY[cause].verdict, cause, evidence, checks, reason=" ".join(round.reasons))
