import click

from fairtrial.cli.options import print_json
from fairtrial.interop.reference import reference_page
from fairtrial.interop.schema import suite_schema


@click.command()
@click.option("--markdown", is_flag=True, help="Print the reference page instead.")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def command(markdown: bool) -> None:
    """Print the suite's JSON Schema, with the targets and checks of installed plugins."""
    if markdown:
        click.echo(reference_page(), nl=False)
    else:
        print_json(suite_schema())
