"""What `report` and `compare` do, with no printing."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from backdrop.analysis import comparison
from backdrop.analysis.results import ClusterBy, Report
from backdrop.analysis.summary import analyse
from backdrop.api import outcome_sources
from backdrop.errors import BadInput
from backdrop.files import write_whole

_OUR_PAGE = re.compile(rb"\s*<!doctype html>.*<title>Backdrop report: ", re.DOTALL)


class NoRuns(BadInput):
    """There is nothing to report yet."""


def make_report(
    source: Path,
    cluster: ClusterBy,
    *,
    agents: Sequence[str] = (),
    prices: Sequence[str] = (),
    html: Path | None = None,
) -> Report:
    _require_cluster(cluster)
    if html:
        _require_room_for_page(html)
    loaded = outcome_sources.apply_prices(outcome_sources.load(source), prices)
    table = loaded.table
    rows = loaded.rows_of(agents) if agents else table.rows
    if not rows:
        raise NoRuns(f"{source} has no runs yet. Add some with `backdrop run` or `backdrop play`.")
    found = analyse(rows, cluster, absent=table.absent, notes=table.notes, origin=loaded.origin)
    if html:
        from backdrop.report.page import render

        write_whole(html, render(found).encode())
    return found


def make_comparison(a: str, b: str | None, cluster: ClusterBy) -> comparison.Comparison:
    _require_cluster(cluster)
    both = outcome_sources.pair(a, b)
    return comparison.compare(
        both.a, both.b, cluster, names=both.names, notes=both.notes, absent=both.absent
    )


def _require_cluster(cluster: str) -> None:
    if cluster not in get_args(ClusterBy):
        raise BadInput(f"cluster is {cluster!r}. Choose {' or '.join(get_args(ClusterBy))}.")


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
