"""What a run's claim covers, and what it does not."""

from fairtrial.analysis.conclusions import spared
from fairtrial.analysis.results import Results
from fairtrial.records.runs import Manifest
from fairtrial.report import wording
from fairtrial.text.values import plural, some


def scope(results: Results) -> dict[str, str]:
    """By heading. A blank value has nothing to say."""
    summary, run = results.summary, results.run
    manifest, git = run.manifest, run.manifest.git
    answered = [f"{name}: {some(list(arm.versions))}" for name, arm in summary.arms.items() if arm.versions]
    checks = [use.name + " (probe)" * (not use.gating) + " (llm_assisted)" * use.llm_assisted for use in summary.checks]
    machine = [
        version if name == "machine" else f"{name} {version}" for name, version in (manifest.versions or {}).items()
    ]
    return {
        "Method": _method(results),
        "Cases": f"{wording.cases_line(summary)}. {_narrowing(manifest)}".strip(),
        "Checks": some(checks),
        "Models": "; ".join(answered),
        "Machine": "; ".join(reversed(machine)),
        "Code": f"commit {git.get('commit')}{', with uncommitted changes' * bool(git.get('dirty'))}" if git else "",
        "Run": f"{manifest.id}, started {manifest.started}",
        "Seal": run.digest or "None yet.",
    }


def _method(results: Results) -> str:
    manifest, comparisons = results.run.manifest, results.summary.comparisons
    trials, arms = plural(manifest.repeats, "trial"), plural(len(manifest.arms), "arm")
    method = f"{trials} of each case on {arms}, seed {manifest.seed}. "
    unit = (
        f"Cases with the same `{manifest.cluster}` count as one sample" if manifest.cluster else "The case is the unit"
    )
    method += f"{unit}, and a pass rate has a 95% interval."
    if results.summary.sequential:
        method += " Cases are taken in a seeded order, under a rule that may stop early."
    if comparisons:
        method += (
            f" Arms are compared case by case, each comparison at alpha {comparisons[0].alpha:.3g},"
            " and a decision must hold with the undecided trials set either way."
        )
    return method


def _narrowing(manifest: Manifest) -> str:
    chosen = manifest.selection
    options = {
        "case": chosen.cases,
        "tag": chosen.tags,
        "arm": chosen.arms,
        "limit": [chosen.limit] * bool(chosen.limit),
    }
    options["var"] = [f"{name}={value}" for name, value in (chosen.vars or {}).items()]
    given = [f"--{name} {value}" for name, values in options.items() for value in values]
    return f"Run with {some(given)}." if given else ""


def not_measured(results: Results) -> list[str]:
    summary, manifest = results.summary, results.run.manifest
    arms = summary.arms
    undecided, planned = (sum(getattr(arm, name) for arm in arms.values()) for name in ("undecided", "planned"))
    gaps = ["Anything that these cases do not ask and these checks do not look at."]
    if undecided:
        gaps.append(f"{undecided:,} of {plural(planned, 'trial')}, which are undecided.")
    if unasked := spared(summary):
        gaps.append(f"{plural(len(unasked), 'case')} that the early stop made unnecessary.")
    if manifest.repeats == 1:
        gaps.append("Flakiness: each case ran once.")
    for name, word in {"seconds": "Time", "tokens": "Tokens", "cost": "Cost"}.items():
        lacking = [
            label for label, arm in arms.items() if name not in arm.measures or (name == "cost" and arm.cost is None)
        ]
        if lacking:
            gaps.append(f"{word}, on {some(lacking)}." if len(lacking) < len(arms) else f"{word}.")
    if any(use.llm_assisted for use in summary.checks):
        gaps.append("How far the model judges can be trusted: `fairtrial calibrate` measures that.")
    return gaps
