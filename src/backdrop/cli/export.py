"""The `export` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from backdrop.api import Format
from backdrop.cli.options import StudyFolder


def export(
    study: StudyFolder,
    format: Annotated[
        Format,
        typer.Option(
            help="Outcome rows, the same with transcripts, Inspect logs, ATIF trajectories, or "
            "twin runs as a stock AppWorld experiment."
        ),
    ] = "csv",
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A new file or folder. csv and jsonl may go without."),
    ] = None,
) -> None:
    """Write a study's runs for other programs."""
    from backdrop.api.exporting import export_study
    from backdrop.cli.display import ProgressBar, note
    from backdrop.report.text.escape import escape_controls

    def show(content: bytes) -> None:
        if sys.stdout.isatty():
            print(escape_controls(content.decode()), end="")
        else:
            sys.stdout.buffer.write(content)
            sys.stdout.flush()

    with ProgressBar("Exporting") as bar:
        done = export_study(study, format, out or show, bar if out else None)
    if format == "appworld":
        print(*(escape_controls(str(folder)) for folder in done.paths), sep="\n")
    elif format in ("inspect", "atif"):
        note(f"Wrote {len(done.paths):,} {'file' + 's' * (len(done.paths) > 1)} in {out}")
    for remark in done.notes:
        note(remark)
