"""Arms: the suite with one overlay each, from `arms` or from the product of a `matrix`."""

import itertools
import math
from functools import reduce
from typing import Any

from msgspec import Struct

from fairtrial.errors import BadInput, Problems, suggest
from fairtrial.suite.spec import ArmSpec, Raw, SuiteSpec
from fairtrial.targets import KINDS
from fairtrial.targets.base import Target
from fairtrial.text.binding import At, bind_fields, mapping, overlay, plain

MAX_ARMS = 1000


class Arm(Struct, frozen=True):
    name: str
    target: Target
    spec: ArmSpec
    written: dict[str, Any]
    """The overlay, with the suite's target merged in, as plain data."""


def read_arms(spec: SuiteSpec, at: At) -> list[Arm]:
    problems, arms = Problems(), []
    base = {} if spec.target is None else {"target": spec.target.value}
    for name, layers in _layers(spec, at).items():
        with problems:
            here = layers[-1].at if layers else spec.target.at if spec.target else at
            merged = reduce(_merged, [mapping(raw.value or {}, raw.at) for raw in layers], base)
            arm = bind_fields(merged, ArmSpec, here)
            if arm.target is None:
                raise here.error("there is no `target`. Add one, such as `target: {command: [python3, app.py]}`.")
            arms.append(Arm(name, arm.target, arm, plain(merged)))
    problems.stop()
    return arms


def _layers(spec: SuiteSpec, at: At) -> dict[str, list[Raw]]:
    axes = [axis for axis in (spec.arms, *(spec.matrix or {}).values()) if axis is not None]
    if not all(axes):
        raise at.error("`arms`, and each axis of `matrix`, must name at least one overlay.")
    if math.prod(map(len, axes)) > MAX_ARMS:
        raise at.error(f"there are more than {MAX_ARMS} arms.")
    combinations = itertools.product(*(axis.items() for axis in axes))
    return {"+".join(name for name, _ in chosen) or "default": [raw for _, raw in chosen] for chosen in combinations}


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = overlay(base, over)
    for key in ("vars", "env", "files", "budget"):
        if isinstance(base.get(key), dict) and isinstance(over.get(key), dict):
            merged[key] = overlay(base[key], over[key])
    if isinstance(base.get("requires"), list) and isinstance(over.get("requires"), list):
        merged["requires"] = base["requires"] + over["requires"]
    if isinstance(base.get("target"), dict) and isinstance(over.get("target"), dict):
        merged["target"] = _merged_target(base["target"], over["target"])
    return merged


def _merged_target(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    kind = next((key for key in over if key in KINDS.built_in), None)
    if kind is None:
        return overlay(base, over, deep=True)
    if kind not in base:
        return over
    target = KINDS.load(kind)
    if not target.long_form:
        return overlay(base, over)

    def long(entry: dict[str, Any]) -> dict[str, Any]:
        """So that `model: small` changes only the name of a model given in full."""
        value = entry[kind]
        return entry if isinstance(value, dict) else overlay(entry, {kind: {target.__struct_fields__[0]: value}})

    return overlay(long(base), long(over), deep=True)


def chosen_arms(arms: list[Arm], wanted: tuple[str, ...]) -> list[Arm]:
    names = [arm.name for arm in arms]
    if unknown := [name for name in wanted if name not in names]:
        raise BadInput(*(f"--arm: there is no arm `{name}`. {suggest(name, names)}" for name in unknown))
    return [arm for arm in arms if arm.name in wanted or not wanted]
