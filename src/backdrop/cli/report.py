"""The `report` command."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backdrop.cli.figures import prepare_for_figures, print_figures
from backdrop.cli.options import Agents, AsJson, AsMarkdown, ClusterBy

if TYPE_CHECKING:
    from backdrop.analysis.results import Report


def report(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="STUDY|FILE", help="A study, or outcome rows as CSV, TSV or JSON Lines."
        ),
    ],
    json: AsJson = False,
    markdown: AsMarkdown = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write one self-contained page.")
    ] = None,
    cluster: ClusterBy = "scenario",
    agent: Agents = None,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT=IN,OUT", help="Dollars per million tokens. May repeat."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Every finding and every table, for each agent.")
    ] = False,
) -> None:
    """Say what the agent did wrong, what each hazard cost, and what to try."""
    prepare_for_figures(json, markdown)
    from backdrop.api.reporting import NoRuns, make_report
    from backdrop.cli import display
    from backdrop.report.text.summary import outline

    try:
        found = make_report(source, cluster, agents=agent or (), prices=price or (), html=html)
    except NoRuns as nothing:
        if json or markdown or html:
            raise
        display.note(str(nothing))
        return
    if html:
        display.note(f"Wrote {html}")
    if json or markdown or full:
        print_figures(found, lambda: outline(found, full=full), json, markdown)
        return
    options = [] if cluster == "scenario" else ["--cluster", cluster]
    for flag, values in (("--agent", agent), ("--price", price)):
        options += [word for value in values or () for word in (flag, value)]
    print_screen(found, source, options)


def print_screen(found: "Report", source: Path, options: Sequence[str] = ()) -> None:
    from backdrop.cli.display import print_blocks
    from backdrop.report.text import screen

    name = f"./{source}" if str(source).startswith("-") else str(source)
    full = shlex.join(["backdrop", "report", name, *options, "--full"])
    print_blocks(screen.outline(found, full), compact=True)
