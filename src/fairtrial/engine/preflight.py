"""Lists every missing program, file and secret before the first trial. Nothing runs in a degraded way."""

import asyncio
from collections.abc import Iterator

from fairtrial.errors import BadInput, Unusable
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.jobs import Job, JobMaker
from fairtrial.targets.base import Call, Target
from fairtrial.targets.site import Site

_CASES_TRIED = 200


def absent_secrets(cases: CaseSet, site: Site) -> list[str]:
    suite = cases.suite
    absent = [name for name in (*suite.secret_names, *suite.key_names) if name not in site.secrets | site.keys]
    return [
        f"{suite.at.file}: the secret `{name}` is not set, or is empty. Export it, or give it with --env-file."
        for name in dict.fromkeys(absent)
    ]


def _missing_programs(cases: CaseSet) -> Iterator[str]:
    suite, inspector = cases.suite, cases.inspector
    for maker in inspector.makers:
        # Only a target that names the case's data can need another program for another case.
        varies = suite.variables - maker.fixed.keys() and maker.arm.target.needs_workspace
        for index in range(min(len(cases), _CASES_TRIED) if varies else 1):
            call = maker.make(cases[index]).call
            where = f"the arm `{maker.arm.name}`" if len(suite.arms) > 1 else "the target"
            yield from (f"{suite.at.file}: {where}: {problem}" for problem in maker.arm.target.missing(call))
        for hook in suite.spec.setup + suite.spec.reset:
            try:
                yield from (f"{suite.at.file}: set-up or reset: {problem}" for problem in hook.command.missing(call))
            except Unusable as error:
                yield f"{suite.at.file}: set-up or reset: {error}"


def missing(cases: CaseSet, site: Site, *, targets: bool = True) -> list[str]:
    """What can be told without running anything of the user's. A regrade needs no `targets`."""
    problems = [*absent_secrets(cases, site), *_missing_programs(cases)] if targets else []
    for check, call in cases.inspector.needs.values():
        problems += [f"{cases.suite.at.file}: a check: {problem}" for problem in check.missing(call)]
    return list(dict.fromkeys(problems))


def compile_errors(cases: CaseSet) -> Iterator[str]:
    """What each target's own preflight finds. A run records these as verdicts; `check` lists them."""
    for maker in cases.inspector.makers:
        target = maker.arm.target
        for case in cases if type(target).preflight is not Target.preflight else ():
            for problem in target.preflight(maker.make(case).call):
                yield f"{case.place}: the case `{case.id}` is a COMPILE_ERROR: {problem}"


def first_jobs(cases: CaseSet, site: Site) -> list[Job]:
    return [JobMaker(cases.suite, arm, site).make(cases[0]) for arm in cases.suite.arms]


async def get_ready(cases: CaseSet, site: Site, *, targets: bool = True) -> None:
    """Starts the targets and the checks. Raises BadInput with all that stands in the way."""
    problems = missing(cases, site, targets=targets)
    if not problems:
        starts = [job.arm.target.start(job.call) for job in first_jobs(cases, site)] if targets else []
        starts += [check.start(Call(site, vars=call.vars)) for check, call in cases.inspector.needs.values()]
        problems = [f"{cases.suite.at.file}: {line}" for found in await asyncio.gather(*starts) for line in found]
    if problems:
        raise BadInput(*map(site.masker.text, problems))


def require_prices(cases: CaseSet) -> None:
    """A cost cap cannot be held if any price is unknown."""
    suite, problems = cases.suite, []
    for maker in cases.inspector.makers:
        call = maker.make(cases[0]).call
        if "cost" not in maker.arm.target.reports and not suite.spec.judges:
            problems.append(f"--max-cost: the target of `{maker.arm.name}` reports no cost.")
        for target in (maker.arm.target, *suite.spec.judges):
            if model := target.unpriced(call):
                problems.append(
                    f"{suite.at.file}: the price of `{model}` is unknown, so a limit on cost cannot be held. "
                    f"Add it, in dollars a million tokens: `prices: {{{model}: {{input: 1.0, output: 4.0}}}}`."
                )
    if problems:
        raise BadInput(*problems)
