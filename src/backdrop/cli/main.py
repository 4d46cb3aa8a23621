"""The `backdrop` command, and how its errors become messages and exit codes."""

import io
import os
import sqlite3
import sys
from typing import Annotated

import typer
from typer.core import TyperCommand

from backdrop import __version__
from backdrop.cli import (
    corpora,
    exporting,
    gating,
    play,
    reporting,
    serving,
    starting,
    studies,
    viewing,
)
from backdrop.cli.settings import WithKeys, WithSettings, WithSettingsAndKeys
from backdrop.errors import BackdropError, BadInput

app = typer.Typer(
    help="Measure what the world around an agent costs it. Start with `backdrop demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_CLASSES: dict[str, type[TyperCommand]] = {
    "build": WithKeys,
    "run": WithSettingsAndKeys,
    "gate": WithSettings,
}
for command in (
    studies.demo,
    starting.init,
    corpora.fetch,
    corpora.build,
    corpora.check,
    corpora.show,
    studies.run,
    studies.status,
    serving.serve,
    reporting.report,
    reporting.compare,
    gating.gate,
    viewing.view,
    studies.regrade,
    exporting.export,
):
    app.command(cls=_CLASSES.get(command.__name__))(command)
app.add_typer(play.app, name="play")


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def _fail(message: str, code: int) -> None:
    from backdrop.report.text.escape import escape_controls

    print(f"backdrop: {escape_controls(message)}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="backdrop")
    except BackdropError as error:
        _fail(str(error), 2 if isinstance(error, BadInput) else 1)
    except BrokenPipeError:  # As in `backdrop export | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        # A path that cannot be used is bad input; a full disk is not.
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path and its permissions." if where else "Fix that and run again."
        _fail(f"{where}{error.strerror or error}. {advice}", 2 if where else 1)
    except sqlite3.Error as error:
        _fail(
            f"The study's database failed: {error}. Committed runs are kept. "
            "Check that the disk has room, then run the same command again.",
            1,
        )
