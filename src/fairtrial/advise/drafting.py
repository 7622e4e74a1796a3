"""Asks for new cases and workflows, and writes the sound ones to a file that no suite reads."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from fairtrial.advise.adviser import Advice, Request
from fairtrial.advise.dossiers import dossiers, shortened
from fairtrial.advise.screening import CASE_KEYS, Screen, as_yaml, require_harmless
from fairtrial.analysis.findings import Finding
from fairtrial.errors import BadInput
from fairtrial.store.locate import require_outside_runs
from fairtrial.store.reader import StoredRun
from fairtrial.suite.load import Suite, load_suite
from fairtrial.targets.workflow.definition import Definition
from fairtrial.targets.workflow.preflight import flaws_of
from fairtrial.text.binding import pick, plain
from fairtrial.text.fence import FENCE_RULE, fence
from fairtrial.text.values import as_text, clip

MAX_CASES = 20
"""Taken from one reply."""
_HARMLESS = "Use harmless, made-up data. Never write an attack payload, an exploit or a credential."
_CASES = f"""\
A case is a JSON object with a new `id` and any of these keys: {", ".join(CASE_KEYS[1:])}.
`vars` must give every variable that the suite's templates read. A case's `checks` are added to the suite's.
A check has one operator: equals, contains, matches, number, at_most, at_least, includes, schema, calls or no_leak.
`not_` before an operator negates it. `of` picks output (the default), stderr, exit_code, status, body, seconds, jobs \
or job:NAME, and `path` (JMESPath) narrows it. For example: {{"not_contains": "Traceback", "of": "stderr"}}.
For a `workflow` target, put the workflow's whole YAML text in the variable `workflow`, and check more than its status.
A case tagged "dimension": "security" needs a negative check and "reset": "full".
{_HARMLESS} {FENCE_RULE}
Reply with one JSON object whose key `cases` holds a list of cases."""
_VARIANTS = """\
A person has confirmed the defect below. Propose up to 5 new test cases around it: neighbouring inputs and conditions \
in which the same cause could show. Each must say what must not happen, with a negative check of its own."""
_DIALECTS = {
    "github": "GitHub Actions",
    "gitcode": "GitCode Actions: `on` is a mapping, `runs-on` a list, and every job and step has a plain `name`",
}


def variant_requests(run: StoredRun, defects: list[Finding], screen: Screen) -> Iterator[Request]:
    evidence = dossiers(run, {(defect.cases[0], defect.arm) for defect in defects})
    for defect in defects:
        shown = fence("defect", f"{defect.title}\ncase: {defect.cases[0]}\n{evidence[defect.cases[0], defect.arm]}")
        take = partial(_take_cases, screen, {"variant_of": defect.cases[0]})
        yield Request("\n\n".join([_VARIANTS, _CASES, _suite_shown(screen), shown]), "cases", take)


def case_request(description: str, screen: Screen) -> Request:
    task = f"Write the test case that this describes, for the suite below.\n\nDescription: {description}"
    return Request("\n\n".join([task, _CASES, _suite_shown(screen)]), "cases", partial(_take_cases, screen, None))


def workflow_request(description: str, dialect: str) -> Request:
    prompt = (
        f"Write the CI workflow that this describes, for {_DIALECTS[dialect]}.\n\nDescription: {description}\n\n"
        f"Have its steps print what they did, so that a test can check the log. {_HARMLESS}\n"
        "Reply with one JSON object whose key `workflow` holds the workflow's YAML text."
    )
    return Request(prompt, "workflow", partial(_take_workflow, dialect))


def _suite_shown(screen: Screen) -> str:
    written = plain(pick(screen.suite.written, lambda key: key != "cases"))
    examples = fence("some of its cases", shortened("\n".join(map(as_text, screen.examples)), 8000))
    return f"{fence('suite', shortened(as_yaml(written), 20_000))}\n\n{examples}"


def _take_cases(screen: Screen, variant_tags: dict[str, str] | None, entries: Any, advice: Advice) -> None:
    if not entries:
        advice.refused.append("the adviser proposed no case")
    for entry in entries[:MAX_CASES] if isinstance(entries, list) else [entries]:
        if variant_tags and isinstance(entry, dict) and isinstance(entry.get("tags", {}), dict):
            entry["tags"] = entry.get("tags", {}) | variant_tags
        try:
            screen.admit(entry, must_forbid=bool(variant_tags))
            advice.cases.append(entry)
        except (BadInput, RecursionError) as error:
            name = clip(entry.get("id", entry) if isinstance(entry, dict) else entry, 60)
            advice.refused.append(f"the case `{name}`: {' '.join(str(error).split())}")


def _take_workflow(dialect: str, workflow: Any, advice: Advice) -> None:
    text = workflow if isinstance(workflow, str) else as_yaml(workflow)
    try:
        require_harmless(text)
        if flaws := flaws_of(Definition(text, "line"), dialect):
            raise BadInput(*flaws)
        advice.workflow = text
    except BadInput as error:
        advice.refused.append(f"the workflow: {' '.join(error.problems)}")


def free_name(folder: Path, stem: str) -> Path:
    return next(path for number in itertools.count(1) if not (path := folder / f"{stem}-{number}.yaml").exists())


def require_apart(path: Path, suite: Suite | None) -> None:
    """Raises BadInput if the file exists, is in a run, or if a pattern under the suite's `cases` would take it in."""
    if path.exists():
        raise BadInput(f"{path}: the file exists, and a proposal replaces nothing. Choose another --output.")
    require_outside_runs(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    try:
        if suite and suite.path and path.resolve() in map(Path.resolve, load_suite(suite.path).at.inputs):
            raise BadInput(
                f"{path}: the suite would read this file before anyone reviewed it. Choose another --output."
            )
    finally:
        path.unlink()


def write_proposal(path: Path, advice: Advice, adviser: str) -> None:
    heading = f"# Proposed by the model {clip(adviser)}, and not yet reviewed. Read it before you run it.\n"
    with open(path, "x", encoding="utf-8") as file:
        file.write(heading + (advice.workflow or as_yaml(advice.cases)))
