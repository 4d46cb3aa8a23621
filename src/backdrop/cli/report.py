"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from backdrop.cli.figures import prepare_for_figures, print_figures
from backdrop.cli.options import Agents, AsJson, AsMarkdown, ClusterBy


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
        bool, typer.Option("--full", help="Every agent's own tables, and cost by wording.")
    ] = False,
) -> None:
    """Say what each hazard cost, how sure that is, and how the agent failed."""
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
    print_figures(found, lambda: outline(found, full=full), json, markdown)
