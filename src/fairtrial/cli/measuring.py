"""What `calibrate`, `drift` and `rate` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fairtrial.cli.options import html_option, json_option, print_json, together
from fairtrial.cli.output import open_output

table_options = together(
    click.option("--sheet", help="Which sheet of a workbook."),
    click.option("--encoding", help="Of a table that is not UTF-8 or UTF-16, such as cp1252."),
)
output_options = together(html_option, json_option)


def present(data: Any, text: Callable[[], str], page: Callable[[], str], html: Path | None, as_json: bool) -> None:
    if html:
        with open_output(html) as out:
            out.write(page())
    if as_json:
        print_json(data)
    else:
        click.echo(text())
