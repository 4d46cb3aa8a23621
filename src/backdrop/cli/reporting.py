"""The commands that turn runs into figures."""

import gc
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from backdrop.cli.options import AsJson
from backdrop.errors import BadInput

if TYPE_CHECKING:
    from backdrop.report.layout import Block

_OUR_PAGE = re.compile(rb"\s*<!doctype html>.*<title>Backdrop report: ", re.DOTALL)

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
    from backdrop.analysis.summary import analyse
    from backdrop.cli import display, outcome_sources
    from backdrop.report.exports import as_json
    from backdrop.report.outline import outline

    _require_one_format(json, markdown)
    if html:
        _require_room_for_page(html)
    loaded = outcome_sources.priced(outcome_sources.load(source), price or ())
    table = loaded.table
    if not table.rows and not (json or markdown or html):
        display.note(f"{source} has no runs yet. Add some with `backdrop run` or `backdrop play`.")
        return
    rows = loaded.rows_of(agent) if agent else table.rows
    found = analyse(rows, cluster, absent=table.absent, notes=table.notes)
    if html:
        from backdrop.files import write_whole
        from backdrop.report.page import render

        write_whole(html, render(found).encode())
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
    from backdrop.analysis import comparison
    from backdrop.cli.outcome_sources import pair
    from backdrop.report.comparing import outline
    from backdrop.report.exports import as_json

    _require_one_format(json, markdown)
    both = pair(a, b)
    found = comparison.compare(both.a, both.b, cluster, names=both.names, notes=both.notes)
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


def _require_room_for_page(path: Path) -> None:
    """Only a page of our own is ever replaced."""
    if path.is_file():
        with path.open("rb") as file:
            if _OUR_PAGE.match(file.read(2000)):
                return
    if path.exists() or path.is_symlink():
        raise BadInput(
            f"{path} already exists and is not a report of ours, so it was left as it is. "
            "Choose a new name for --html."
        )


def _print(blocks: Iterable["Block"], as_markdown: bool) -> None:
    from backdrop.cli import display
    from backdrop.report import markdown, terminal

    if as_markdown:
        print(markdown.render(blocks))
    else:
        display.show(terminal.render(blocks))
