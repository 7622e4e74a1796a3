"""Options that several commands share, and how their results are printed."""

import io
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from fairtrial.text.files import read_text
from fairtrial.text.values import to_json

_F = TypeVar("_F", bound=Callable[..., Any])


class _Positive(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a number above 0.", param, ctx)
        return number


POSITIVE = _Positive()
FILE = click.Path(dir_okay=False, path_type=Path)


def together(*decorators: Callable[[Any], Any]) -> Callable[[_F], _F]:
    def apply(function: _F) -> _F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    if bad := [text for text in given if "=" not in text or text.startswith("=")]:
        raise click.BadParameter(f"`{bad[0]}` must be NAME=VALUE.")
    return dict(text.split("=", 1) for text in given) or None


def _environ(ctx: click.Context, param: click.Parameter, path: Path | None) -> Mapping[str, str]:
    if path is None:
        return os.environ
    from dotenv import dotenv_values

    listed = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: value for source in (listed, os.environ) for name, value in source.items() if value}


suite_argument = click.argument("suite", default="suite.yaml")
runs_option = click.option(
    "--runs", type=click.Path(file_okay=False, path_type=Path), help="The folder of runs. Default: .fairtrial/runs."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
var_option = click.option(
    "--var", "vars", multiple=True, callback=_pairs, metavar="NAME=VALUE", help="Set a variable in every case."
)
env_file_option = click.option(
    "--env-file",
    "environ",
    type=click.Path(path_type=Path),
    callback=_environ,
    help="Read secrets from this file too. The environment wins.",
)
case_option = click.option("--case", "cases", multiple=True, metavar="ID", help="Only this case; * matches any text.")
tag_option = click.option("--tag", "tags", multiple=True, metavar="NAME=VALUE", help="Only cases with this tag.")
sandbox_option = click.option("--sandbox", metavar="KIND", help="bubblewrap, container or none.")
html_option = click.option("--html", type=FILE, help="Also write it as a page, to this file.")
selection_options = together(
    case_option,
    tag_option,
    click.option("--arm", "arms", multiple=True, metavar="NAME", help="Only this arm."),
    click.option(
        "--limit", "--count", "limit", type=click.IntRange(1), help="Only the first N cases of a seeded order."
    ),
    var_option,
    click.option("--repeats", type=click.IntRange(1, 10_000), help="Trials for each case on each arm."),
    click.option("--seed", type=int, help="For the order of cases and arms."),
    sandbox_option,
)
limit_options = together(
    click.option("--timeout", type=POSITIVE, metavar="SECONDS", help="How long to wait for a trial."),
    click.option("--max-cost", type=POSITIVE, metavar="DOLLARS", help="Start no case that would go over this."),
)


def print_json(value: Any) -> None:
    click.echo(msgspec.json.format(to_json(value), indent=2).decode())
