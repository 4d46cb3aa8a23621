"""Writes outcome rows as CSV that is safe in a spreadsheet and reads back unchanged."""

import csv
import io
from collections.abc import Iterable
from dataclasses import fields
from operator import attrgetter

from backdrop.outcomes import COLUMNS, Outcome

LABELS = {each.name for each in fields(Outcome) if each.type is str} - {"agent", "task", "variant"}
"""The columns of free text that may be empty."""
BLANKS = frozenset({"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"})
"""What R, pandas, spreadsheets and databases write in an empty cell."""


def needs_guard(text: str, *, label: bool = False) -> bool:
    """Whether a spreadsheet would run `text` as a formula, or a reader would trim or blank it.

    Apostrophes in front are looked past, so that a guard can always be told from the text.
    """
    bare = text.lstrip("'")
    if label and bare in BLANKS:
        return True
    return bare.startswith(("=", "+", "-", "@")) or bare != bare.strip().strip("\u200b\ufeff")


def _cell(column: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    text = " ".join(value) if isinstance(value, tuple) else str(value)
    return f"'{text}" if needs_guard(text, label=column in LABELS) else text


def outcomes_csv(rows: Iterable[Outcome]) -> str:
    lines = []
    # The writer quotes a carriage return only if its own line ends have one.
    writer = csv.writer(line := io.StringIO(), lineterminator="\r\n")
    for values in (COLUMNS, *map(attrgetter(*COLUMNS), rows)):
        line.seek(0)
        line.truncate()
        writer.writerow(map(_cell, COLUMNS, values))
        lines.append(line.getvalue()[:-2] + "\n")
    return "".join(lines)
