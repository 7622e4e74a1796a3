"""A case as the audit sees it: what is asked, and what its checks say the answer is."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.audit.work import carries_answer, channel_of
from fairtrial.checks.rule import Rule
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence
from fairtrial.records.trials import Case
from fairtrial.suite.controls import Control
from fairtrial.suite.jobs import Expectation, Job, JobMaker, expectations
from fairtrial.suite.turns import turn_call
from fairtrial.targets.base import Call
from fairtrial.text.fingerprint import NEVER_COPIED
from fairtrial.text.templates import names_in
from fairtrial.text.values import as_text, is_blank

NAMES_THE_ANSWER = ("equals", "number", "contains", "includes", "retrieves", "matches")
NAMES_GOLD = re.compile(r"(?i)(\w+_)?(answer|expected|gold|truth|label)(_\w+)?")
"""A variable with such a name holds the answer, and not merely an answer."""
_LARGEST_FILE = 256 << 10
_MOST_FILES = 500


class Question(Struct, frozen=True):
    """A case, or one turn of a conversation."""

    job: Job
    reference: Control | None = None
    wrong: tuple[Control, ...] = ()

    @property
    def id(self) -> str:
        return self.job.case.id

    @property
    def call(self) -> Call:
        return self.job.call

    @property
    def gating(self) -> list[Expectation]:
        return [(rule, expected) for rule, expected in self.job.expectations if rule.gating]

    @property
    def pins(self) -> list[Expectation]:
        """The gating checks that name what the answer must be, or hold."""
        return [
            (rule, expected)
            for rule, expected in self.job.expectations
            if rule.gating and rule.operator in NAMES_THE_ANSWER and carries_answer(channel_of(rule, self.call))
        ]

    def uses(self, *operators: str) -> bool:
        return any(rule.operator.removeprefix("not_") in operators for rule, _ in self.job.expectations)

    def stated_output(self) -> Any:
        """The reference's output, if it gives one and it is not blank."""
        try:
            output = self.reference.output.render(self.call.vars) if self.reference and self.reference.output else None
        except Unusable:
            return None
        return None if is_blank(output) else output

    def own_values(self, settings: Any) -> dict[str, Any]:
        """The case's variables that the templates in these settings read."""
        names, known = names_in(settings), self.job.case.vars
        return {name: self.call.vars[name] for name in known if name in names or "vars" in names}


def questions_of(case: Case, maker: JobMaker) -> list[Question]:
    """One; or for a conversation, one for each turn that asks for something. Raises Unusable."""
    job, spec, own = maker.make(case), maker.suite.spec, maker.suite.settings_of(case)
    whole = Question(job, own.reference or spec.reference, spec.wrong + own.wrong)
    return list(_turns(whole)) if job.turns else [whole]


def _turns(whole: Question) -> Iterator[Question]:
    job, plans = whole.job, whole.job.turns or []
    earlier: list[tuple[Call, Evidence]] = []
    asked = False
    for plan in plans:
        call, last = turn_call(job, earlier), plan is plans[-1]
        checks = expectations(plan.rules, call) + (job.expectations if last else [])
        turn = replace(whole, job=Job(job.case, job.arm, call, checks))
        # A reference that does not vary with the turn can only be the closing reply.
        if not last and not names_in(whole.reference) & plan.vars.keys():
            turn = Question(turn.job)
        if any(not rule.is_negative for rule, _ in turn.gating) or (last and not asked):
            asked = True
            yield turn
        earlier.append((call, Evidence(turn.stated_output() or as_text(turn.pins[0][1] if turn.pins else "..."))))


def visible_files(call: Call) -> dict[str, str]:
    """The small text files that a workspace starts with."""
    found: dict[str, str] = {}
    for name, source in (call.files or {}).items():
        if source is None:
            found = {path: text for path, text in found.items() if not f"{path}/".startswith(f"{name}/")}
        elif isinstance(source, Path):
            found |= call.site.shared((visible_files, source, name), partial(_read_tree, source, name))
        elif isinstance(source, str):
            found[name] = source
    return found


def _read_tree(source: Path, name: str) -> dict[str, str]:
    paths = [source] if source.is_file() else []
    for folder, folders, files in os.walk(source):
        folders[:] = sorted(set(folders) - set(NEVER_COPIED))
        paths += [Path(folder, file) for file in sorted(files)]
        if len(paths) >= _MOST_FILES:
            break
    small = (path for path in paths if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST_FILE)
    contents = {os.path.normpath(name / path.relative_to(source)): path.read_bytes() for path in small}
    return {path: data.decode(errors="replace") for path, data in contents.items() if b"\0" not in data}


def shape_of(question: Question) -> str:
    """The same for cases that are graded in the same way, whatever their gold."""
    return repr([(rule.operator, rule.of, rule.path, rule.extract, _manner(rule)) for rule, _ in question.gating])


def _manner(rule: Rule) -> Any:
    """Two patterns are two graders, and so are two functions or two tolerances."""
    check = rule.check
    return check if rule.operator == "matches" else getattr(check, "function", getattr(check, "tolerance", 0))


def label_of(rule: Rule) -> str:
    """Names a check among all those of a suite, in which two cases may each have an `equals` of their own."""
    return f"`{rule.label}` ({rule.place})"
