"""A file's rows as cells of text, whatever its encoding, delimiter or format."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from backdrop.analysis.outcome_files.cells import trim
from backdrop.errors import BadInput, suggestion
from backdrop.files import decode_lines
from backdrop.outcomes import COLUMNS

MOST_BYTES = 500_000_000
MOST_LINES = 3_000_000
REQUIRED = ("agent", "task", "variant", "attempt", "passed")

_LINES_ABOVE_HEADER = 100
_ENOUGH_TO_COMPARE = 5
_ASIDE = re.compile(r"\s*(#|//|```|$)")
"""A comment, the fence around a pasted table, or a blank line."""
_OTHER_FILES = {
    b"PK\x03\x04": "a workbook or a zip archive. Save its table as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook. Save its table as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"PAR1": "Parquet. Save its table as CSV",
    b"SQLite format": "a database. If it is a study's, name the study's folder",
}

NumberedRow = tuple[int, Sequence[str]]
"""A row's number in the file, and its cells in the order of COLUMNS."""


def column_name(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", trim(title).strip("'\"# ").casefold())


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs) and (twice := [k for k, value in pairs if found[k] != value]):
        raise KeyError(twice[0])
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


class Sheet:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.columns: set[str] = set()
        """Those of ours that the file has. For JSON, that is known once every row is read."""
        self._ends_its_line = True

    def rows(self) -> Iterator[NumberedRow]:
        lines = self._open()
        top = list(islice(lines, _LINES_ABOVE_HEADER))
        start = "".join(line[:100] for line in top if not _ASIDE.match(line)).lstrip()
        if not any(map(str.strip, top)):
            raise BadInput(f"{self._path} is empty. It needs {', '.join(REQUIRED)}.")
        if re.match(r"\[\s*\{", start):
            listed = self._parse_json("".join(filterfalse(_ASIDE.match, chain(top, lines))), "")
            return self._read_records(enumerate(listed, 1))
        if re.match(r'\{\s*["\'}]', start):
            numbered = (
                each for each in enumerate(chain(top, lines), 1) if not _ASIDE.match(each[1])
            )
            return self._read_records(
                (n, self._parse_json(line, f", row {n}")) for n, line in numbered
            )
        return self._read_delimited(top, lines)

    def _open(self) -> Iterator[str]:
        too_large = BadInput(
            f"{self._path} is over the limit of {MOST_BYTES // 10**6} MB and {MOST_LINES:,} lines. "
            "Drop the columns that a report does not read, or split it by agent."
        )
        if self._path.stat().st_size > MOST_BYTES:
            raise too_large
        with self._path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)  # A pipe has no size to ask for.
        if len(raw) > MOST_BYTES or max(raw.count(b"\n"), raw.count(b"\r")) > MOST_LINES:
            raise too_large
        for mark, what in _OTHER_FILES.items():
            if raw.startswith(mark):
                raise BadInput(f"{self._path} is {what}.")
        self._ends_its_line = raw[-4:].rstrip(b"\0").endswith((b"\n", b"\r"))
        try:
            yield from decode_lines(raw)
        except UnicodeError as error:
            raise BadInput(f"{self._path} cannot be read: {error}. Save it as UTF-8.") from error

    def _header(self, top: Sequence[str]) -> tuple[int, str]:
        """The line and the delimiter that give the most of our columns."""
        best: tuple[tuple[int, int], int, str, list[str]] = (-1, -1), 0, ",", []
        for index, line in enumerate(top):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line[:100_000]], delimiter=delimiter), [])
                titles = list(map(column_name, cells[:1000]))
                score = len(set(REQUIRED) & set(titles)), len(set(COLUMNS) & set(titles))
                if score > best[0]:
                    best = score, index, delimiter, titles
            if best[0][0] == len(REQUIRED):
                break
        self._require(best[3] if best[0][0] else [])
        return best[1], best[2]

    def _require(self, titles: Iterable[str], where: str = "") -> None:
        titles = list(titles)
        if lacking := [name for name in REQUIRED if name not in titles]:
            others = [title[:50] for title in titles if title not in COLUMNS]
            raise BadInput(
                f"{self._path}{where} has no column named {', '.join(lacking)}."
                f"{suggestion(lacking[0], others)} A table of outcomes is CSV, TSV or JSON Lines "
                f"with the columns {', '.join(REQUIRED)}."
            )

    def _positions(self, titles: Sequence[str], number: int) -> list[int]:
        """Where each of our columns is. One that is absent is just past the last."""
        for name in COLUMNS:
            if titles.count(name) > 1:
                raise BadInput(
                    f"{self._path}, row {number}: two columns are named {name}. Rename one."
                )
        self.columns |= set(COLUMNS) & set(titles)
        return [titles.index(name) if name in titles else len(titles) for name in COLUMNS]

    def _read_delimited(self, top: Sequence[str], rest: Iterable[str]) -> Iterator[NumberedRow]:
        csv.field_size_limit(MOST_BYTES)  # An extra column may hold whole transcripts.
        number, delimiter = self._header(top)
        # Unless it is strict, a quote that is never closed swallows the rows after it.
        reader = csv.reader(
            chain(top[number:], rest), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            titles = list(map(column_name, next(reader)))
            number += 1
            self._require(titles)
            pick, width = itemgetter(*self._positions(titles, number)), len(titles)
            variant = titles.index("variant")
            # By the number of cells in a row, how often each text was its last cell.
            endings: dict[int, Counter[str]] = defaultdict(Counter)
            last: tuple[int, str] | None = None
            for cells in reader:
                number += 1
                size, last = min(len(cells), width), None
                if len(cells) > width and trim("".join(cells[width:])):
                    raise BadInput(
                        f"{self._path}, row {number}: it has {len(cells)} cells and the header has "
                        f"{width}. Put quotes around any cell that holds {delimiter!r}."
                    )
                cells[width:] = [""] * (max(width - len(cells), 0) + 1)
                said = cells[variant].strip().casefold()
                if said in ("", "variant") and self._is_filler(cells, titles, number):
                    continue
                if not self._ends_its_line:
                    last = size, cells[size - 1] if titles[size - 1] in COLUMNS else ""
                    endings[size][last[1]] += 1
                yield number, pick(cells)
            if last and _looks_cut(*last, endings, width):
                raise BadInput(
                    f"{self._path}, row {number}: the file seems to be cut off in this row's "
                    f"{titles[last[0] - 1]} cell. Copy the file again. If the row is whole, end "
                    "it with a line break."
                )
        except csv.Error as error:
            raise BadInput(
                f"{self._path}, row {number + 1}: its quotes do not pair up ({error}). "
                'Close the quote, and write a quote inside a cell as "".'
            ) from error

    def _is_filler(self, cells: Sequence[str], titles: Sequence[str], number: int) -> bool:
        """A blank row, a comment, or the header again where files were joined."""
        filled = [cell for cell in map(trim, cells) if cell]
        if not filled or (len(filled) == 1 and _ASIDE.match(filled[0])):
            return True
        again = list(map(column_name, cells[:-1]))
        if again != titles and set(REQUIRED) <= set(again):
            raise BadInput(
                f"{self._path}, row {number}: a second header has other columns than the first. "
                "Give the joined tables the same columns in the same order."
            )
        return again == titles

    def _parse_json(self, text: str, where: str) -> Any:
        try:
            return _DECODER.decode(text.lstrip("\ufeff"))
        except KeyError as error:
            raise BadInput(
                f"{self._path}{where}: the key {error.args[0]!r} has two values. Keep one of them."
            ) from error
        except (ValueError, RecursionError) as error:
            raise BadInput(
                f"{self._path}{where}: this is not JSON ({getattr(error, 'msg', 'too deep')}). "
                "Write one whole object on each line."
            ) from error

    def _read_records(self, records: Iterable[tuple[int, Any]]) -> Iterator[NumberedRow]:
        layouts: dict[tuple[str, ...], itemgetter[tuple[int, ...]]] = {}
        for number, record in records:
            if not isinstance(record, dict):
                raise BadInput(f"{self._path}, row {number}: write each run as a JSON object.")
            if not record:
                continue
            if (keys := tuple(record)) not in layouts:
                titles = list(map(column_name, keys))
                if not layouts:  # A run with no verdict may lack its key.
                    self._require([*titles, "passed"], f", row {number},")
                layouts[keys] = itemgetter(*self._positions(titles, number))
            yield number, layouts[keys]([*map(_as_text, record.values()), ""])
        self._require(self.columns)


def _looks_cut(size: int, cell: str, endings: dict[int, Counter[str]], width: int) -> bool:
    """Say whether a last row with no line break ends as no other row does, and sooner.

    Many whole files lack their last line break, so that alone shows nothing.
    """
    if endings[size][cell] > 1:
        return False
    others = endings[size].keys() - {cell}
    if not others:
        return size < width
    is_shortest = len(others) >= _ENOUGH_TO_COMPARE and len(cell) < min(map(len, others))
    return is_shortest or any(other.startswith(cell) for other in others)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else str(value)
