"""Any value of a user's as JSON data."""

import dataclasses
import inspect
import json
import math
import sqlite3
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import PurePath
from types import MemberDescriptorType, SimpleNamespace
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel

from backdrop.digests import short_digest
from backdrop.engines.own.frames import has_labels, list_cells, list_columns, list_rows
from backdrop.engines.own.memory import Watch
from backdrop.records import storable

Fields = dict[str, Any]

COLLECTIONS = (list, tuple, deque, Set, Mapping)
_STDLIB = sysconfig.get_path("stdlib")
_AS_THEY_ARE = frozenset({int, bool, type(None)})
_AS_TEXT = (str, Decimal, UUID, PurePath, timedelta, AnyUrl)
_NESTED = (list, dict)
_identify = object.__hash__  # Unlike `id`, it calls no audit hook, which is slow.
_VALUES: Any = type({}.values())


def digest(value: object) -> str:
    return short_digest(json.dumps(value, sort_keys=True, default=dict), 16)


def list_leaves(data: Any) -> list[Any]:
    """The numbers, texts and other single values in JSON data."""
    if not isinstance(data, _NESTED):
        return [data]
    leaves = []
    for each in data.values() if isinstance(data, dict) else data:
        if isinstance(each, _NESTED):
            leaves += list_leaves(each)
        else:
            leaves.append(each)
    return leaves


def is_from(library: str, name: str, value: object) -> bool:
    """Whether `value` is of a library's class. If the user has not imported it, nothing is."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


@cache
def _is_machinery(kind: Any) -> bool:
    """A library's own object, such as a logger or a client, is machinery and not state."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    is_library = "site-packages" in file or file.startswith(_STDLIB)
    return is_library and not issubclass(kind, SimpleNamespace)


@cache
def _list_fields(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


def attributes(value: Any) -> dict[str, Any] | None:
    kind: Any = type(value)
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, type | Enum) or callable(value):
        return None
    if hasattr(kind, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in _list_fields(kind)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, (*COLLECTIONS, sqlite3.Connection)) or not hasattr(value, "__dict__"):
        return None
    return None if _is_machinery(kind) else dict(vars(value))


@cache
def _find_stored_names(kind: Any) -> frozenset[str] | None:
    """The fields that must be in an instance's `__dict__`, or None if code works any field out."""
    if issubclass(kind, BaseModel):
        return frozenset() if kind.__iter__.__module__.startswith("pydantic.") else None
    names = _list_fields(kind) if hasattr(kind, "__dataclass_fields__") else ()
    found = {name: inspect.getattr_static(kind, name, None) for name in names}
    stored = {name for name in names if not isinstance(found[name], MemberDescriptorType)}
    computes = inspect.isfunction(kind.__getattribute__) or hasattr(kind, "__getattr__")
    if (names and computes) or any(hasattr(found[name], "__set__") for name in stored):
        return None
    return frozenset(stored)


class Reader:
    """Reads values as JSON data, and adds to `watch` each object on which that data depends.

    A `reply` has its iterators drained, and its private fields dropped.
    """

    def __init__(self, *, reply: bool = False) -> None:
        self.watch = Watch()
        self._reply = reply
        self._within: list[int] = []

    def read(self, value: Any) -> Any:
        kind = type(value)
        if kind is float:
            return value if math.isfinite(value) else str(value)
        if kind is not dict and kind is not list:
            return value if kind in _AS_THEY_ARE else self._read_other(value)
        within = self._within
        if (identity := _identify(value)) in within:  # Records may point at each other.
            return f"<{kind.__name__}>"
        within.append(identity)
        if kind is dict:
            self.watch.dicts.append(value)
            data: Any = self._read_fields(value)
        else:
            self.watch.lists.append(value)
            data = [
                each if type(each) is str and each.isascii() else self.read(each) for each in value
            ]
        within.pop()
        return data

    def _read_fields(self, fields: dict[Any, Any]) -> Fields:
        data = {}
        for name, each in fields.items():
            key = name if type(name) is str and name.isascii() else str(self._read_apart(name))
            data[key] = each if type(each) is str and each.isascii() else self.read(each)
        return data

    def _read_apart(self, value: Any) -> Any:
        """Read a key or an enum's value, which is the same wherever it stands."""
        apart = type(self)()
        apart.watch = self.watch
        return apart.read(value)

    def _read_other(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self._read_apart(value.value)
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if isinstance(value, int | float):
            return value
        if isinstance(value, _AS_TEXT):
            return storable(str(value))
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, bytes | bytearray):
            if isinstance(value, bytearray):
                self.watch.add_container(value)
            return value.decode(errors="backslashreplace")
        if (identity := _identify(value)) in self._within:
            return f"<{type(value).__name__}>"
        self._within.append(identity)
        data = self._read_compound(value)
        self._within.pop()
        return data

    def _read_compound(self, value: Any) -> Any:
        if isinstance(value, Mapping | sqlite3.Row):
            self.watch.add_container(value)
            return self._read_fields(dict(value))
        if (fields := attributes(value)) is not None:
            self._watch_instance(value)
            if self._reply:
                fields = {name: each for name, each in fields.items() if not name.startswith("_")}
            return self._read_fields(fields)
        if isinstance(value, (*COLLECTIONS, _VALUES)) or (
            self._reply and isinstance(value, Iterator)
        ):
            self.watch.add_container(value)
            data = [self.read(each) for each in value]
            return sorted(data, key=repr) if isinstance(value, Set) else data
        return self._read_library_value(value)

    def _read_library_value(self, value: Any) -> Any:
        if is_from("numpy", "generic", value):
            is_time = value.dtype.kind in "mM"
            return str(value) if is_time else self.read(value.item())
        if is_from("numpy", "ndarray", value):
            unpacked = list(value) if value.ndim else value[()]
        elif is_from("pandas", "DataFrame", value):
            unpacked = list_rows(list_columns(value))
        elif is_from("pandas", "Series", value) and has_labels(value):
            unpacked = dict(zip(value.index, list_cells(value), strict=True))
        elif is_from("pandas.core.base", "IndexOpsMixin", value) or is_from(
            "pandas.api.extensions", "ExtensionArray", value
        ):
            unpacked = list_cells(value)
        else:
            is_missing = is_from("pandas._libs.missing", "NAType", value)
            return None if is_missing else f"<{type(value).__name__}>"
        self.watch.opaque = type(value).__name__
        return self.read(unpacked)

    def _watch_instance(self, value: Any) -> None:
        kind: Any = type(value)
        stored = _find_stored_names(kind)
        if stored is None or (stored and not stored <= vars(value).keys()):
            self.watch.opaque = type(value).__name__
        elif not isinstance(value, tuple):
            self.watch.add_instance(value)
        if isinstance(value, BaseModel) and value.model_extra is not None:
            self.watch.dicts.append(value.model_extra)

    def read_record(self, member: Any) -> Fields:
        fields = self.read(member)
        return fields if isinstance(fields, dict) and fields else {"value": fields}


class FirstReader(Reader):
    """Reads as the first release did, to which the values of numpy and pandas were machinery."""

    def _read_library_value(self, value: Any) -> Any:
        return f"<{type(value).__name__}>"


def plain(value: Any, *, reply: bool = False) -> Any:
    """`value` as JSON data. A `reply` has its iterators drained, and its private fields dropped."""
    return Reader(reply=reply).read(value)
