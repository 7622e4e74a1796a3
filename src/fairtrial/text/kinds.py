"""Finds and reads a target or a check by its key. Only the kind that a suite names is imported."""

import importlib
from typing import Any

from fairtrial.text.binding import At, bind_fields, fields_of, names_file, overlay, pick


class Kinds:
    """Built-in kinds, given as `module:Class`, and those that other packages add under an entry-point group."""

    def __init__(self, group: str, built_in: dict[str, str]) -> None:
        self.group = group
        self.built_in = built_in

    def all(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=self.group)} | self.built_in

    def load(self, name: str) -> Any:
        module, _, attribute = (self.built_in.get(name) or self.all()[name]).partition(":")
        return getattr(importlib.import_module(module), attribute)


def bind_kind(kind: Any, key: str, entry: dict[str, Any], at: At, also: tuple[str, ...] = ()) -> Any:
    """Reads `{key: value, option: ...}`, in which the value is the kind's first field.

    If the kind has a `long_form`, a mapping as the value holds its fields.
    """
    value, here = entry[key], at.within(entry, key)
    options = pick(entry, lambda name: name != key)
    if kind.long_form and isinstance(value, dict) and not names_file(value):
        own = value
    else:
        own = {next(iter(fields_of(kind))): value}
    if twice := own.keys() & options.keys():
        raise here.error(f"`{min(twice)}` is given twice for `{key}`. Keep one.")
    return bind_fields(overlay(own, options), kind, here, also)
