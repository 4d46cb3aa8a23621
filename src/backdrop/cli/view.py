"""The `view` command."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from backdrop.cli.options import StudyFolder


def view(
    study: StudyFolder,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="8765, or a free one if that is taken.")
    ] = None,
) -> None:
    """Open the report, and go from any figure to its runs. Works while they are being run."""
    # On a busy machine BLAS's threads spin, waiting for each other. NumPy reads this at import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from backdrop.cli.display import note
    from backdrop.report.viewer.server import listen

    with listen(study, port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        note("Open that address in a browser on this machine. Ctrl-C stops the viewer.")
        server.serve_forever()
