"""pandas DataFrames as lists of dictionaries. Nothing here runs unless the user imported pandas."""

import sys
from collections.abc import Mapping
from typing import Any


def has_labels(data: Any) -> bool:
    """Whether an index says something. One of unnamed integers only counts the rows."""
    return data.index.name is not None or (data.index.dtype.kind not in "iu" and len(data) > 0)


def list_columns(frame: Any) -> dict[str, Any]:
    """The arrays of a frame by name, with its index first if that has labels."""
    columns = {}
    if has_labels(frame):
        for level, name in enumerate(frame.index.names):
            name = str(name or "index" + "_" * level)
            columns[name] = frame.index.get_level_values(level).array
    for label, column in frame.items():
        name = str(label)
        while name in columns:
            name += "_"
        columns[name] = column.array
    return columns


def list_cells(column: Any) -> list[Any]:
    """A column's values, with None for NaN and whatever else stands for a missing one."""
    missing = sys.modules["pandas"].isna(column).tolist()
    return [None if lacks else cell for cell, lacks in zip(column.tolist(), missing, strict=True)]


def list_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    cells = map(list_cells, columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _find_bytes(column: Any) -> bytes | None:
    """A column's memory, if numpy holds it. For a column of objects, those are their addresses."""
    numpy = sys.modules["numpy"]
    is_wrapped = type(column).__name__ in ("NumpyExtensionArray", "PandasArray", "StringArray")
    if is_wrapped or isinstance(column.dtype, numpy.dtype):
        return bytes(numpy.asarray(column).tobytes())
    return None


def _is_same(old: Any, old_bytes: bytes | None, new: Any) -> bool:
    if old.dtype != new.dtype:
        return False
    return bool(old.equals(new)) if old_bytes is None else old_bytes == _find_bytes(new)


def _mark_cells(column: Any) -> Any:
    """An array with a row for each cell, in which only the same cells have equal rows."""
    numpy = sys.modules["numpy"]
    if (memory := _find_bytes(column)) is None:
        return numpy.array([[repr(cell)] for cell in column.tolist()], dtype=object)
    return numpy.frombuffer(memory, "u1").reshape(len(column), -1)


class Frame:
    """Follows a DataFrame, or the ones that take its place, as the list `rows`.

    A row that has not changed stays the same dictionary, so that it need not be read again.
    """

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []
        self._columns: dict[str, Any] = {}
        self._bytes: dict[str, bytes | None] = {}

    def update(self, frame: Any) -> None:
        columns, old = list_columns(frame), self._columns
        alike = list(columns) == list(old)
        changed = {
            name: column
            for name, column in columns.items()
            if not alike or not _is_same(old[name], self._bytes[name], column)
        }
        if alike and not changed:
            return
        retyped = not alike or any(old[name].dtype != each.dtype for name, each in changed.items())
        if retyped or not self.rows or not len(frame):
            self.rows = list_rows(columns)
        else:
            self._update_rows(columns, changed, len(frame))
        self._columns = {n: c.copy() if n in changed else old[n] for n, c in columns.items()}
        self._bytes |= {name: _find_bytes(self._columns[name]) for name in changed}

    def _update_rows(self, columns: dict[str, Any], changed: dict[str, Any], length: int) -> None:
        """Keep each row that is as far from the start as it was, or as far from the end."""
        numpy, count = sys.modules["numpy"], len(self.rows)
        shared = min(count, length)
        from_start, from_end = numpy.ones(shared, bool), numpy.ones(shared, bool)
        for name, column in changed.items():
            old, new = _mark_cells(self._columns[name]), _mark_cells(column)
            from_start &= (old[:shared] == new[:shared]).all(axis=1)
            from_end &= (old[-shared:] == new[-shared:]).all(axis=1)
        source = numpy.full(length, -1)
        source[-shared:][from_end] = numpy.arange(count - shared, count)[from_end]
        source[:shared][from_start] = numpy.arange(shared)[from_start]
        fresh = numpy.flatnonzero(source < 0)
        made = iter(list_rows({name: column.take(fresh) for name, column in columns.items()}))
        self.rows = [self.rows[at] if at >= 0 else next(made) for at in source.tolist()]
