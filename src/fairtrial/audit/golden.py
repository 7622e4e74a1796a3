"""Golden sets: cases whose gold is labels that must and must not fire, held against a rubric."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fairtrial.audit.documents import as_document
from fairtrial.audit.findings import Audit, Finding, LabelUse, Proof, RuleCoverage
from fairtrial.audit.questions import Question
from fairtrial.audit.slots import Slot
from fairtrial.audit.work import Work
from fairtrial.checks.base import item_key
from fairtrial.errors import BadInput, suggest
from fairtrial.records.trials import Case
from fairtrial.text.binding import plain
from fairtrial.text.tables import Row, read_table
from fairtrial.text.values import as_text, plural
from fairtrial.text.yamlfile import load_yaml

PROBES = ("false_positive_bait", "false_negative_camo", "threshold_edge")
_COLUMNS = ("rule", "detectable", "label")
_FLAGS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_NO_LABEL = ("", "-", "none", "null", "n/a")


class RubricRule(NamedTuple):
    rule: str
    detectable: bool
    label: str | None


def _rubric_rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return read_table(path, _COLUMNS, name=path.name)
    written = load_yaml(path, path.name)
    listed = written.get("rules") if isinstance(written, dict) else written
    if not isinstance(listed, list):
        raise BadInput(f"{path.name}: a rubric is a list of {{rule, detectable, label}}.")
    lines = getattr(listed, "lines", {})
    return (
        (lines.get(n, n + 1), plain(row) if isinstance(row, dict) else "it is not a mapping")
        for n, row in enumerate(listed)
    )


def read_rubric(path: Path) -> list[RubricRule]:
    rules: dict[str, RubricRule] = {}
    labelled = False
    for line, row in _rubric_rows(path):
        if isinstance(row, str):
            raise BadInput(f"{path.name}:{line}: {row}.")
        if absent := [column for column in _COLUMNS[:2] if column not in row]:
            raise BadInput(f"{path.name}:{line}: a rubric needs the column `{absent[0]}`. {suggest(absent[0], row)}")
        rule, detectable, label = (as_text(row.get(column)).strip() for column in _COLUMNS)
        if not rule or rule in rules:
            raise BadInput(f"{path.name}:{line}: the rule {f'`{rule}` is there twice' if rule else 'has no name'}.")
        if detectable.lower() not in _FLAGS:
            raise BadInput(f"{path.name}:{line}: `detectable` must be yes or no, but it is `{detectable}`.")
        labelled |= "label" in row
        rules[rule] = RubricRule(rule, _FLAGS[detectable.lower()], None if label.lower() in _NO_LABEL else label)
    if not labelled:
        raise BadInput(f"{path.name}: a rubric needs a row for each rule, with `rule`, `detectable` and `label`.")
    return list(rules.values())


def _tag(case: Case, *names: str) -> list[str]:
    """A tag's items: it is a list, or text with commas, semicolons or bars between them."""
    text = next((case.tags[name] for name in names if name in case.tags), "") if case.tags else ""
    if not text:
        return []
    items = listed if isinstance(listed := as_document(text), list) else re.split("[,;|]", text)
    return [name for item in items if (name := as_text(item).strip())]


def valid_answers(case: Case) -> list[str]:
    return _tag(case, "alternatives", "valid")


def other_valid_answers(question: Question, slots: Sequence[Slot]) -> Iterator[tuple[str, Work]]:
    """The reference, with each answer that the case's tags call valid and its checks do not name."""
    valid = valid_answers(question.job.case)
    if not valid or not slots:
        return

    def golds(slot: Slot) -> list[str]:
        return list(map(item_key, slot.gold if isinstance(slot.gold, list) else [slot.gold]))

    slot = max(slots, key=lambda slot: (bool(set(golds(slot)) & set(valid)), not isinstance(slot.gold, list)))
    for answer in valid:
        if answer not in golds(slot):
            yield answer, slot.put([*slot.gold[:-1], answer] if isinstance(slot.gold, list) else answer)


class _Gold(NamedTuple):
    case: Case
    must: frozenset[str]
    must_not: frozenset[str]
    headline: str | None


class GoldenSet:
    def __init__(self) -> None:
        self._cases: list[_Gold] = []
        self._total = 0

    def add(self, question: Question) -> None:
        self._total += 1
        case = question.job.case
        if not case.tags and not question.uses("includes"):
            return
        found = defaultdict(list)
        for rule, expected in question.gating:
            found[rule.operator].append((rule, expected))
        # The labels are in the list that most checks read; another list, such as motives, is beside them.
        lists = found["not_includes"] + found["includes"]
        place = repr(lists[0][0].path) if lists else None
        must, must_not = (
            frozenset(item_key(item) for rule, items in found[operator] if repr(rule.path) == place for item in items)
            for operator in ("includes", "not_includes")
        )
        heads = sorted(found["equals"], key=lambda check: "head" not in f"{check[0].name} {check[0].path}")
        self._cases.append(_Gold(case, must, must_not, item_key(heads[0][1]) if heads else None))

    def report(self, audit: Audit, rubric: list[RubricRule] | None) -> None:
        probes = [gold.case.id for gold in self._cases if probe_of(gold.case)]
        if rubric is None and not probes and not any(gold.must_not for gold in self._cases):
            return
        audit.labels = self._labels(rubric or [])
        audit.coverage = [self._coverage(rule) for rule in rubric or ()]
        audit.findings += [*self._uncovered(audit.coverage), *self._thin(audit.labels), *self._pairs()]
        audit.findings += self._unknown_rules(rubric) if rubric else ()
        if len(probes) * 3 < self._total:
            message = f"{len(probes):,} of {plural(self._total, 'case')} are probes, which is under a third."
            fix = f"Add cases that look guilty and are not, or the reverse, and tag them `probe`: {', '.join(PROBES)}."
            audit.findings.append(Finding("few_probes", "review", probes, message, fix))

    def _labels(self, rubric: list[RubricRule]) -> list[LabelUse]:
        must = Counter(label for gold in self._cases for label in gold.must)
        must_not = Counter(label for gold in self._cases for label in gold.must_not)
        heads = Counter(gold.headline for gold in self._cases)
        names = dict.fromkeys([*(rule.label for rule in rubric if rule.label), *sorted({*must, *must_not})])
        return [LabelUse(name, heads[name], must[name], must_not[name]) for name in names]

    def _coverage(self, rule: RubricRule) -> RuleCoverage:
        """The cases tagged with the rule. In a set with no such tags, those in which its label must fire."""
        tagged = {gold.case.id: _tag(gold.case, "rules", "rule") for gold in self._cases}
        if any(tagged.values()):
            return RuleCoverage(*rule, [case for case, rules in tagged.items() if rule.rule in rules])
        return RuleCoverage(
            *rule, [g.case.id for g in self._cases if rule.label and rule.label in {*g.must, g.headline}]
        )

    def _uncovered(self, coverage: list[RuleCoverage]) -> Iterator[Finding]:
        known = {gold.case.id: gold for gold in self._cases}
        for row in coverage:
            if row.detectable and not (row.label and row.cases):
                lacks = " and ".join(what for what, has in (("no label", row.label), ("no case", row.cases)) if not has)
                fix = (
                    "Add a case, and tag it with the rule."
                    if row.label
                    else "Give it a label, or mark it as not detectable."
                )
                proofs = [Proof(case, known[case].case.known_failure or "it tests the rule") for case in row.cases[:1]]
                yield Finding(
                    "uncovered_rule",
                    "review",
                    row.cases,
                    f"The rule `{row.rule}` is detectable, and has {lacks}.",
                    fix,
                    proofs,
                )

    def _thin(self, labels: list[LabelUse]) -> Iterator[Finding]:
        has_headlines = any(gold.headline for gold in self._cases)
        thin = {use.label: count for use in labels if (count := use.heads if has_headlines else use.must) < 2}
        if thin:
            yield Finding(
                "thin_label",
                "review",
                [g.case.id for g in self._cases if (g.headline in thin if has_headlines else g.must & thin.keys())],
                f"Labels that head fewer than two cases: {', '.join(f'`{name}` ({n})' for name, n in thin.items())}.",
                "Add cases in which each is the headline.",
            )

    def _pairs(self) -> Iterator[Finding]:
        pairs = defaultdict(list)
        for gold in self._cases:
            if probe_of(gold.case) == "threshold_edge":
                pairs[tuple(_tag(gold.case, "pair") or _tag(gold.case, "rules", "rule"))].append(gold)
        flat = [[gold.case.id for gold in pair] for pair in pairs.values() if len({gold[1:] for gold in pair}) < 2]
        if flat:
            yield Finding(
                "unpaired_edge",
                "review",
                [case for pair in flat for case in pair],
                f"In {plural(len(flat), 'threshold')}, there is no case on the other side with different gold.",
                "Give two cases, just either side of the threshold, the same `pair` tag and different labels.",
                groups=flat,
            )

    def _unknown_rules(self, rubric: list[RubricRule]) -> Iterator[Finding]:
        names = [rule.rule for rule in rubric]
        tagged = ((gold.case.id, name) for gold in self._cases for name in _tag(gold.case, "rules", "rule"))
        if unknown := [(case, name) for case, name in tagged if name not in names]:
            name = unknown[0][1]
            message = f"A tag names the rule `{name}`, which the rubric does not have."
            yield Finding("unknown_rule", "review", list(dict(unknown)), message, suggest(name, names))


def probe_of(case: Case) -> str | None:
    return next((value for value in (case.tags or {}).values() if value in PROBES), None)
