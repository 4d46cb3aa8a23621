"""What `report`, `compare` and `gate` share."""

import gc
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from backdrop.errors import BadInput

if TYPE_CHECKING:
    from backdrop.report.text.blocks import Block


def prepare_for_figures(json: bool, markdown: bool) -> None:
    """Check the output's format, and tune the process. Call this before NumPy is imported."""
    if json and markdown:
        raise BadInput("--json and --markdown both print to standard output. Give one of them.")
    # On a busy machine BLAS's threads spin, waiting for each other. NumPy reads this at import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Rows hold no cycles and live until the command ends, so collecting would only rescan them.
    gc.disable()


def print_figures(
    figures: object, outline: Callable[[], Iterable["Block"]], json: bool, markdown: bool
) -> None:
    from backdrop.cli.display import print_blocks
    from backdrop.report.export.rows import as_json
    from backdrop.report.text.markdown import render

    if json:
        print(as_json(figures))
    elif markdown:
        print(render(outline()))
    else:
        print_blocks(outline())
