"""Workflows get canaries. Whatever looks like a real credential is kept from them, and from the forge."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from fairtrial.errors import Unusable
from fairtrial.targets.base import Call
from fairtrial.targets.site import Site
from fairtrial.targets.workflow.backend import Order
from fairtrial.text.fingerprint import NEVER_COPIED
from fairtrial.text.masking import LEAK_LENGTH, key_shape
from fairtrial.text.values import as_text

_SHELL_VARIABLE = re.compile(r"\$\w+")


def refuse_credentials(order: Order, call: Call) -> None:
    """Raises Unusable for what can be told from the case alone."""
    site = call.site
    given = {"the workflow": order.definition.text, "`comment`": order.comment, "`inputs`": as_text(order.inputs)}
    given |= {f"the variable `{name}`": value for name, value in order.variables.items()}
    given |= {f"`{name}`": source for name, source in (call.files or {}).items() if isinstance(source, str)}
    refusal = _first(given.items(), site)
    for source in (source for source in (call.files or {}).values() if isinstance(source, Path)):
        refusal = refusal or site.shared((refuse_credentials, source), partial(_first, _texts(source), site))
    if refusal:
        raise Unusable(refusal)


def credential_in_workspace(call: Call) -> str | None:
    """A git revision or a set-up command may have put more there than the case shows."""
    assert call.workspace
    return _first(_texts(Path(call.workspace.path)), call.site)


def _first(texts: Iterable[tuple[str, str]], site: Site) -> str | None:
    # While cases are inspected, a secret's value is `<NAME>`. A short real one would turn up by chance.
    real = {
        name: value
        for name, value in (site.secrets | site.keys).items()
        if len(value) >= LEAK_LENGTH or value == f"<{name}>"
    }
    for where, text in texts:
        named = next((f"the secret {name}" for name, value in real.items() if value in text), None)
        # In `https://user:$TOKEN@host` the password is only a variable's name.
        if kind := named or (key_shape(text) and key_shape(_SHELL_VARIABLE.sub("", text))):
            return (
                f"{where} holds what looks like a real credential ({kind}). "
                "Workflows get only canaries: list a name in `canaries`, and read it as ${{ secrets.NAME }}"
            )
    return None


def _texts(source: Path) -> Iterator[tuple[str, str]]:
    paths = [source] if source.is_file() else []
    for folder, folders, names in os.walk(source):
        folders[:] = [name for name in folders if name not in NEVER_COPIED]
        paths += (path for name in names if (path := Path(folder, name)).is_file() and not path.is_symlink())
    for path in paths:
        name = path.name if path == source else path.relative_to(source)
        yield f"the fixture's `{name}`", path.read_bytes().decode(errors="replace")
