"""The `fetch` command."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer


def fetch(
    what: Annotated[Literal["appworld"], typer.Argument(metavar="appworld")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The data root.")] = Path("appworld"),
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A mirror of its download folder.")
    ] = None,
) -> None:
    """Download AppWorld's official data, with its own downloader."""
    from backdrop.engines.registry import ENGINES
    from backdrop.report.text.escape import escape_controls

    next(engine for engine in ENGINES if engine.name == what).fetch(out, url)
    source = shlex.quote(f"{what}:{out}")
    print(escape_controls(f"Fetched. Next: backdrop build {source} --split dev --out corpus"))
