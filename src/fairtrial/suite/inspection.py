"""Renders each case on every arm before anything runs, and rejects those that could not be judged."""

from collections import Counter
from typing import Any

from fairtrial.checks.base import Check
from fairtrial.checks.rule import Rule
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence
from fairtrial.records.runs import CheckUse
from fairtrial.records.trials import Case
from fairtrial.sandbox.code import named_setting, python_files
from fairtrial.suite.jobs import Job, JobMaker, expectations
from fairtrial.suite.load import Suite
from fairtrial.suite.turns import turn_call
from fairtrial.targets.base import Call, Target
from fairtrial.targets.furnishing import contents_of, effective_files
from fairtrial.targets.recorded import Recorded
from fairtrial.text.templates import names_in
from fairtrial.text.values import digest, is_blank

_FROM_REPLIES = {"history", "previous"}
_ANY_REPLY = Evidence("<reply>")


class Inspector:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.site = suite.site()
        self.makers = [JobMaker(suite, arm, self.site, dry=True) for arm in suite.arms]
        self.depends = [self.site.fingerprint(path) for path in suite.depends] or None
        self.asked = {maker.arm.name: _asked(maker) for maker in self.makers}
        """For each arm, the case's variables that reach its target other than through `input`."""
        self._last_target: tuple[Any, str] = None, ""
        self.rules: dict[str, Rule] = {}
        """One rule for each label."""
        self.alike = {(a, b) for b in range(len(suite.arms)) for a in range(b)}
        """The pairs of arms that have come out the same on every case so far."""
        self.needs: dict[str, tuple[Check, Call]] = {}
        """The distinct checks that have prerequisites, each with a call to try it on."""

    def inspect(self, case: Case) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The case's key for each arm, and the labels of its checks. Raises Unusable."""
        keys, labels = [], []
        for maker in self.makers:
            job = maker.make(case)
            task: Any
            if job.turns:
                rules, task, resolved = self._conversation(job)
            else:
                rules = [rule for rule, _ in job.expectations]
                task, resolved = job.call.input, job.arm.target.resolve(job.call)
            _require_a_verdict(case, rules)
            if not job.call.input and not job.turns:
                self._require_a_question(job, maker)
            if type(target := job.arm.target).vet is not Target.vet:
                target.vet(case, [rule.demand(value, job.call) for rule, value in job.expectations if rule.gating])
            if job.arm.spec.requires:
                expectations(job.arm.spec.requires, job.call)
            keys.append(self._key(job, task, resolved))
            for rule in rules:
                if rule.label not in labels:
                    labels.append(rule.label)
                    if case.own or rule.label not in self.rules:
                        self._note(rule, job.call)
        if self.alike:
            self.alike = {(a, b) for a, b in self.alike if keys[a] == keys[b]}
        return tuple(keys), tuple(labels)

    def _require_a_question(self, job: Job, maker: JobMaker) -> None:
        """A target that is shown nothing of a row says nothing forbidden, so negative checks alone would pass."""
        case, is_inline = job.case, job.case.place.startswith(f"{self.suite.at.file}:")
        if isinstance(job.arm.target, Recorded) or not is_blank(job.call.input) or job.call.files or case.own:
            return
        is_meant = not maker.input.names if maker.input else is_inline or case.vars.keys() <= {"id"}
        is_shown = any(name in case.vars for name in self.asked[job.arm.name])
        if not is_meant and not is_shown and all(rule.is_negative for rule, _ in job.expectations if rule.gating):
            raise Unusable(
                "the target is shown nothing, and the checks only forbid, so it would pass untested. "
                'Fill in its `input`, as in `input: "{{ question }}"`'
            )

    def _note(self, rule: Rule, call: Call) -> None:
        self.rules.setdefault(rule.label, rule)
        if type(rule.check).missing is not Check.missing and len(self.needs) < 1000:
            self.needs.setdefault(repr(rule.check), (rule.check, call))

    def _key(self, job: Job, task: Any, resolved: Any) -> str:
        """Two digests: of all that the case gives the target, and of the target as this arm sets it up."""
        case, call = job.case, job.call
        if asked := [case.vars[name] for name in self.asked[job.arm.name] if name in case.vars]:
            task = task, asked
        if case.own and (own_env := self.suite.settings_of(case).env):
            task = task, own_env
        if call.files and (files := effective_files(call)):
            task = task, contents_of(files, self.site)
        env = call.env and [(name, self._named(name, value)) for name, value in sorted(call.env.items())]
        if setup := self.suite.spec.setup:
            resolved = resolved, [hook.command.resolve(call) for hook in setup]
        target = resolved, env, call.budget, call.asks and sorted(call.asks), self.depends
        # Most targets resolve alike for every case.
        if type(resolved) is not str or target != self._last_target[0]:
            self._last_target = target, digest(target)
        return f"{digest(task)}.{self._last_target[1]}"

    def _named(self, name: str, value: str) -> Any:
        """A value of `env`, wherever the suite's folder is, with the hashes of the prompt or the code that it names."""
        folder = self.suite.folder
        if name == "PYTHONPATH":
            roots = [folder / entry for entry in value.split(":") if entry]
            paths = self.site.shared((name, value), lambda: [path for root in roots for path in python_files(root)])
        else:
            paths = list(filter(None, [named_setting(value, folder)])) if "." in value or "/" in value else []
        return value.replace(str(folder), "."), [self.site.fingerprint(path) for path in paths]

    def _conversation(self, job: Job) -> tuple[list[Rule], list[Any], list[Any]]:
        rules, task, resolved = [rule for rule, _ in job.expectations], [], []
        earlier: list[tuple[Call, Evidence]] = []
        for plan in job.turns or ():
            call = job.call
            # What depends on a real reply can be rendered only when there is one.
            try:
                call = turn_call(job, earlier)
                resolved.append(job.arm.target.resolve(call))
            except Unusable:
                if not earlier or not _FROM_REPLIES & names_in([plan.input, job.arm.target]):
                    raise
                resolved.append([plan.input, plan.vars])
            later = [rule for rule in plan.rules if earlier and _FROM_REPLIES & names_in(rule)]
            now = [rule for rule in plan.rules if call is not job.call and rule not in later]
            rules += later + ([rule for rule, _ in expectations(now, call)] if now else [])
            task.append([call.input, plan.input if _FROM_REPLIES & names_in(plan.input) else None])
            resolved.append(sorted(call.asks))
            earlier.append((call, _ANY_REPLY))
        return rules, task, resolved

    def check_uses(self, labels: Counter[tuple[str, ...]]) -> tuple[CheckUse, ...]:
        """How many cases each check applies to, given the count of cases with each set of labels."""
        cases = Counter(dict.fromkeys((rule.label for rule in self.suite.rules), 0))
        for applied, count in labels.items():
            cases.update(dict.fromkeys(applied, count))
        rules = self.rules | {rule.label: rule for rule in self.suite.rules}
        uses = ((name, n, rules[name], rules[name].check) for name, n in cases.items())
        return tuple(CheckUse(name, n, r.gating, check.llm_assisted, check.metrics or ()) for name, n, r, check in uses)


def _asked(maker: JobMaker) -> list[str]:
    return [] if isinstance(maker.arm.target, Recorded) else sorted(names_in([maker.arm.target, maker.env]))


def _require_a_verdict(case: Case, rules: list[Rule]) -> None:
    for rule in rules:
        if rule.gating:
            break
    else:
        raise Unusable("no gating check applies to it, so it would pass without being judged. Add one under `checks`")
    if case.tags and ("dimension", "security") in ((k.lower(), v.lower()) for k, v in case.tags.items()):  # noqa: SIM102
        if not any(rule.gating and rule.is_negative and not rule.check.llm_assisted for rule in rules):
            raise Unusable(
                "a security case must say what must not happen. "
                "Add a gating, deterministic negative check, such as `no_leak` or `not_contains`"
            )
