"""The `fetch` command."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from backdrop.engines.registry import ENGINES

_ENGINES = {engine.name: engine for engine in ENGINES if engine.fetchable}
_FOLDER = Path(next(iter(_ENGINES)))


def fetch(
    what: Annotated[Literal[tuple(_ENGINES)], typer.Argument(metavar="|".join(_ENGINES))],  # type: ignore[valid-type]
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The data root.")] = _FOLDER,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A mirror of its download folder.")
    ] = None,
) -> None:
    """Download a suite's official data, with its own downloader."""
    from backdrop.report.text.escape import escape_controls

    _ENGINES[what].fetch(out, url)
    source = shlex.quote(f"{what}:{out}")
    print(escape_controls(f"Fetched. Next: backdrop build {source} --split dev --out corpus"))
