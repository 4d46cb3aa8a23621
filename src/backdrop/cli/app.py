"""The list of `backdrop`'s commands."""

from typing import Annotated

import typer

from backdrop import __version__
from backdrop.cli.build import build
from backdrop.cli.check import check
from backdrop.cli.compare import compare
from backdrop.cli.demo import demo
from backdrop.cli.export import export
from backdrop.cli.fetch import fetch
from backdrop.cli.gate import gate
from backdrop.cli.init import init
from backdrop.cli.play import commands as play
from backdrop.cli.regrade import regrade
from backdrop.cli.report import report
from backdrop.cli.run import run
from backdrop.cli.serve import serve
from backdrop.cli.show import show
from backdrop.cli.status import status
from backdrop.cli.view import view

app = typer.Typer(
    help="Measure what the world around an agent costs it. Start with `backdrop demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo,
    init,
    fetch,
    build,
    check,
    show,
    run,
    status,
    serve,
    report,
    compare,
    gate,
    view,
    regrade,
    export,
):
    app.command()(command)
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
