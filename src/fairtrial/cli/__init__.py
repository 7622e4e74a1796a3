"""The command line. Each command is a thin module, imported only when it is used."""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from fairtrial import __version__
from fairtrial.errors import BadInput, BrokenSeal, Unfinished, suggest

COMMANDS = {
    "Run": {
        "init": "Write a starting suite.",
        "check": "Validate a suite, and run nothing.",
        "run": "Run a suite and judge it.",
        "resume": "Finish an interrupted run, or try its untestable trials again.",
        "regrade": "Apply today's checks to a run's stored evidence.",
    },
    "Read": {
        "show": "Print a run's summary, or one case in full.",
        "report": "Write a run as HTML, Markdown, JUnit, CSV or JSON Lines.",
        "view": "Browse runs, and rate outputs, in a browser.",
        "diff": "Say what changed between two runs.",
        "verify": "Check that a run is as it was sealed.",
    },
    "Decide": {
        "plan": "Say what an experiment can detect, and seal its plan.",
        "compare": "Compare arms from runs, other tools' logs or a table.",
        "review": "Decide whether a piece of work may ship.",
    },
    "Trust the grader": {
        "audit": "Find out whether a suite can be fooled or is unfair.",
        "calibrate": "Hold model judges against labels.",
        "drift": "Compare two calibrations.",
        "rate": "Export outputs for blind rating, and read the ratings back.",
    },
    "Explain": {
        "triage": "Note the cause of a failure beside its run.",
        "advise": "Ask a model for proposals. They never change a verdict.",
        "handoff": "Find out whether handoffs between agents work.",
    },
    "Move in": {
        "import": "Bring in another tool's results or suite.",
        "schema": "Print the suite's JSON Schema, for editors.",
    },
}


class _OnDemand(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for group in COMMANDS.values() for name in group]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command `{cmd_name}`. {suggest(cmd_name, names)}")
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"fairtrial.cli.{module}").command
        command.name = cmd_name
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), text) for name, text in group.items()])


@click.group(cls=_OnDemand, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="fairtrial")
def cli() -> None:
    """Find out whether an agent, a model or a program works, and whether a change made it better.

    Exit codes: 0 green or measured, 1 red, 2 bad input, 3 undecided, 4 internal error, 130 interrupted.
    """


def invoke(arguments: list[str] | None = None) -> int:
    """Runs a command, and gives the exit code. A command returns its code, or None for 0."""
    try:
        code: int = cli.main(arguments, prog_name="fairtrial", standalone_mode=False) or 0
        sys.stdout.flush()
        return code
    except click.ClickException as error:
        error.show()
        return 2
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BadInput as error:
        broken = isinstance(error, BrokenSeal)
        _complain(f"The seal is broken.\n{error}" if broken else str(error))
        return 1 if broken else 3 if isinstance(error, Unfinished) else 2
    except OSError as error:
        _complain(f"{error.filename or 'fairtrial'}: {error.strerror or error}.")
        return 2
    except Exception as error:
        if os.environ.get("FAIRTRIAL_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        _complain(f"Internal error: {type(error).__name__}: {error}\nFor a bug report, set FAIRTRIAL_DEBUG=1.")
        return 4


def _complain(message: str) -> None:
    from fairtrial.text.masking import Masker
    from fairtrial.text.printable import printable

    click.echo(printable(Masker({}).text(message, None)), err=True)


def main() -> NoReturn:
    # Imports make nothing that needs collecting, and trials make little.
    gc.disable()
    gc.set_threshold(50_000, 20, 100)
    # Every way of being asked to stop is Ctrl-C, which cleans up. A script's `&` would have it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    code = invoke()
    gc.freeze()
    sys.exit(code)
