"""The `compare` command."""

from typing import Annotated

import typer

from backdrop.cli.figures import prepare_for_figures, print_figures
from backdrop.cli.options import AsJson, AsMarkdown, ClusterBy


def compare(
    a: Annotated[
        str, typer.Argument(metavar="A", help="The baseline: STUDY, FILE, or either with :AGENT.")
    ],
    b: Annotated[
        str | None,
        typer.Argument(metavar="B", help="The change. Leave it out if A has exactly two agents."),
    ] = None,
    json: AsJson = False,
    markdown: AsMarkdown = False,
    cluster: ClusterBy = "scenario",
    full: Annotated[bool, typer.Option("--full", help="List every task that flipped.")] = False,
) -> None:
    """Say whether B is more robust than A, and whether it hurts the twin."""
    prepare_for_figures(json, markdown)
    from backdrop.api.reporting import make_comparison
    from backdrop.report.text.comparison import outline

    found = make_comparison(a, b, cluster)
    print_figures(found, lambda: outline(found, full=full), json, markdown)
