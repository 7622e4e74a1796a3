"""What a source says about each case that it reads: its id, its tags, and whether it is wanted or known to fail."""

from fairtrial.errors import Unusable
from fairtrial.suite.sources import Draft
from fairtrial.text.templates import Condition, Scope
from fairtrial.text.values import as_text

_SAYS_NO = {"", "0", "00", "n", "no", "false", "na", "nan", "nil", "none", "null", "non", "nein", "否", "无"}


def has_templates(draft: Draft) -> bool:
    source = draft.source
    return bool(draft.inline or source.id or source.where or source.tags or source.known_failure)


def case_id(draft: Draft, scope: Scope) -> str:
    template = (draft.inline and draft.inline.id) or draft.source.id
    column = draft.source.group_by or "id"
    if template is None and column not in draft.vars:
        return draft.number
    text = (template.text(scope) if template else as_text(draft.vars[column])).strip()
    if not text:
        raise Unusable("its id is blank")
    return text


def is_wanted(draft: Draft, where: Condition, scope: Scope) -> bool:
    answers = {where.holds(scope | row) for row in draft.rows} if draft.rows else {where.holds(scope)}
    if len(answers) > 1:
        raise Unusable("`where` holds for only some of its rows, and a conversation cannot lose a turn")
    return answers.pop()


def tags(draft: Draft, scope: Scope) -> dict[str, str]:
    """In a conversation, a tag may stand in any one of its rows."""
    templates = draft.source.tags | draft.inline.tags if draft.inline else draft.source.tags
    found = {}
    for name, template in templates.items():
        scopes = [scope | row for row in draft.rows] if draft.rows else [scope]
        values = sorted({template.text(one).strip() for one in scopes} - {""})
        if len(values) > 1:
            raise Unusable(f"its rows disagree on the tag `{name}`: {', '.join(values)}")
        if values:
            found[name] = values[0]
    return found


def known_failure(draft: Draft, scope: Scope) -> str | None:
    if draft.inline and draft.inline.known_failure:
        return _as_reason(draft.inline.known_failure)
    template = draft.source.known_failure
    for row in draft.rows or (draft.vars,):
        cell = template.render({**scope, **row}) if template else None if draft.inline else row.get("known_failure")
        if cell and (reason := _as_reason(as_text(cell))):
            return reason
    return None


def _as_reason(text: str) -> str | None:
    """A column of yes and no must not excuse the rows that say no."""
    return None if "".join(filter(str.isalnum, text.casefold())) in _SAYS_NO else text.strip()
