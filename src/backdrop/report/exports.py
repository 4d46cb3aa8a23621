"""Outcome rows and figures, for other programs."""

import csv
import dataclasses
import io
import json
from collections.abc import Iterable, Mapping

from backdrop.analysis.summary import Cluster, Summary
from backdrop.outcomes import Outcome

COLUMNS = tuple(field.name for field in dataclasses.fields(Outcome))


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    text = " ".join(value) if isinstance(value, tuple) else str(value)
    # A spreadsheet would run a cell that starts like a formula.
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def outcomes_csv(rows: Iterable[Outcome]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_cell(getattr(row, column)) for column in COLUMNS] for row in rows)
    return out.getvalue()


def report_json(
    summaries: Mapping[str, Summary],
    by_suite: Mapping[str, Mapping[str, Summary]],
    cluster: Cluster,
    notes: list[str],
) -> str:
    suites = {name: {"agents": agents} for name, agents in by_suite.items()}
    report = {"cluster": cluster, "agents": summaries, "suites": suites, "notes": notes}
    return json.dumps(report, indent=1, allow_nan=False, default=dataclasses.asdict)
