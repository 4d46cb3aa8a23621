"""The commands that turn runs into figures."""

import gc
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from backdrop.cli.options import AsJson
from backdrop.errors import BadInput

if TYPE_CHECKING:
    from backdrop.report.text.blocks import Block

AsMarkdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]
ClusterBy = Annotated[
    Literal["scenario", "task"],
    typer.Option(help="What intervals treat as independent. With task, the paper's bootstrap."),
]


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
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this agent. May repeat.")
    ] = None,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT=IN,OUT", help="Dollars per million tokens. May repeat."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Every agent's own tables, and cost by wording.")
    ] = False,
) -> None:
    """Say what each hazard cost, how sure that is, and how the agent failed."""
    _tune_process()
    from backdrop.api.reporting import NoRuns, report_on
    from backdrop.cli import display
    from backdrop.report.export.rows import as_json
    from backdrop.report.text.summary import outline

    _require_one_format(json, markdown)
    try:
        found = report_on(source, cluster, agents=agent or (), prices=price or (), html=html)
    except NoRuns as nothing:
        if json or markdown or html:
            raise
        display.note(str(nothing))
        return
    if html:
        display.note(f"Wrote {html}")
    if json:
        print(as_json(found))
    else:
        _print(outline(found, full=full), markdown)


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
    _tune_process()
    from backdrop.api.reporting import comparison_of
    from backdrop.report.export.rows import as_json
    from backdrop.report.text.comparison import outline

    _require_one_format(json, markdown)
    found = comparison_of(a, b, cluster)
    if json:
        print(as_json(found))
    else:
        _print(outline(found, full=full), markdown)


def _tune_process() -> None:
    # On a busy machine BLAS's threads spin, waiting for each other. NumPy reads this at import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Rows hold no cycles and live until the command ends, so collecting would only rescan them.
    gc.disable()


def _require_one_format(json: bool, markdown: bool) -> None:
    if json and markdown:
        raise BadInput("--json and --markdown both print to standard output. Give one of them.")


def _print(blocks: Iterable["Block"], as_markdown: bool) -> None:
    from backdrop.cli import display
    from backdrop.report.text import markdown, terminal

    if as_markdown:
        print(markdown.render(blocks))
    else:
        display.show(terminal.render(blocks))
