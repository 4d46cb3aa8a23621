"""Telling whether any of many objects has been changed, without visiting the objects.

A user's state keeps its own dictionaries and lists, since a subclass or a proxy would miss what C
code such as `heapq` does, and a tool could tell the difference. Visiting the objects is slow in a
fork, where a reference count that moves copies its page. So a `Watch` notes the few words of
CPython's memory that every change moves, and compares them in one C loop: a dictionary's version,
a list's length and items, and an instance's slots. Other objects, and all objects on an interpreter
whose layout is not known here, are compared by the identity of what they hold.
"""

import ctypes
import gc
import sys
import sysconfig
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from functools import cache
from itertools import chain, repeat
from operator import is_
from typing import Any

_WORD = 8
_TYPE, _LENGTH, _ITEMS, _VERSION = 8, 16, 24, 24
_MANAGED_DICT_AT = -24
_INLINE_VALUES, _MANAGED_DICT = 1 << 2, 1 << 4
_BOUNDARY = (object(),)

KNOWN_LAYOUT = (
    sys.implementation.name == "cpython"
    and sys.version_info < (3, 14)  # Its dictionaries have no version.
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
    and (object.__basicsize__, list.__basicsize__, dict.__basicsize__) == (16, 40, 48)
)


class _Buffer(ctypes.Structure):
    """The C API's `Py_buffer`."""

    _fields_ = (
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("suboffsets", ctypes.POINTER(ctypes.c_ssize_t)),
        ("internal", ctypes.c_void_p),
    )


_FORMAT = b"Q"
_make_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_Buffer))(
    ("PyMemoryView_FromBuffer", ctypes.pythonapi)
)


def _view_words(addresses: "array[int]") -> memoryview:
    """A live view of the word at each address. It is valid for as long as `addresses` is."""
    start, count = addresses.buffer_info()
    layout = (ctypes.pointer(ctypes.c_ssize_t(each)) for each in (count, _WORD, 0))
    view: memoryview = _make_view(
        _Buffer(start, None, count * _WORD, _WORD, 1, 1, _FORMAT, *layout)
    )
    return view


@cache
def _find_slots(kind: Any) -> tuple[int, ...] | None:
    """Where an instance keeps its class, its slots and its `__dict__`, if that is known."""
    if kind.__itemsize__ or kind.__flags__ & _INLINE_VALUES:
        return None
    managed = (_MANAGED_DICT_AT,) if kind.__flags__ & _MANAGED_DICT else ()
    return (*managed, *range(_TYPE, kind.__basicsize__, _WORD))


def _list_contents(objects: list[Any]) -> list[Any]:
    dicts = [each for each in objects if isinstance(each, dict)]
    # The collector does not list keys that are text, nor values that an instance holds inline.
    listed = chain.from_iterable(chain(map(iter, dicts), map(dict.values, dicts)))
    return [*gc.get_referents(*chain.from_iterable(zip(objects, repeat(_BOUNDARY)))), *listed]


class Watch:
    """Objects that are added one by one, and are watched from `begin` on."""

    def __init__(self) -> None:
        self.dicts: list[Any] = []
        self.lists: list[Any] = []
        self._instances: list[Any] = []
        self._others: list[Any] = []
        self.opaque = ""
        """The type of an object that can change unseen, so that the watch always says it has."""

    def add_container(self, value: Any) -> None:
        kind = type(value)
        if kind in (dict, defaultdict, Counter):
            self.dicts.append(value)
        elif kind is list:
            self.lists.append(value)
        elif kind in (set, deque):
            self._others.append(value)
        elif not isinstance(value, tuple | frozenset):
            self.opaque = kind.__name__

    def add_instance(self, value: Any) -> None:
        dicts = [vars(value)] if hasattr(value, "__dict__") else []
        kind: Any = type(value)
        if _find_slots(kind) is None:
            self._others += [value, *dicts]
        else:
            self._instances.append(value)
            self.dicts += dicts

    def begin(self) -> None:
        if not KNOWN_LAYOUT:
            self._others += chain(self.dicts, self.lists, self._instances)
            self.dicts, self.lists, self._instances = [], [], []
        lists = list(map(id, self.lists))
        # A comparison stops at the first difference. So a list's items come after the word that
        # says where they are, and are not read once they have moved.
        addresses = array("Q", [at + _ITEMS for at in lists])
        starts = _view_words(addresses).tolist() if lists else []
        addresses.extend([at + _LENGTH for at in lists])
        addresses.extend([at + _VERSION for at in map(id, self.dicts)])
        addresses.extend(self._list_slots())
        for start, length in zip(starts, map(len, self.lists), strict=True):
            addresses.extend(range(start, start + length * _WORD, _WORD))
        self._addresses = addresses
        self._words = _view_words(addresses) if addresses else memoryview(addresses)
        self._were = array("Q", self._words.tobytes())
        # While these live, no other object can take the address of one.
        self._held = gc.get_referents(*self.lists, *self._instances)
        self._contents = _list_contents(self._others)

    def _list_slots(self) -> Iterable[int]:
        slots = zip(self._instances, map(_find_slots, map(type, self._instances)), strict=True)
        return [id(each) + at for each, found in slots for at in found or ()]

    def saw_change(self) -> bool:
        if self.opaque or self._words != self._were:
            return True
        return bool(self._others) and not are_same(_list_contents(self._others), self._contents)


def are_same(one: list[Any], other: list[Any]) -> bool:
    """Whether two lists hold the very same objects."""
    return len(one) == len(other) and all(map(is_, one, other))
