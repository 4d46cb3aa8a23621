"""Fields inside a record, named by paths such as "shipping.note" or "reviews.text"."""

import re
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any

from backdrop.engines.own.data import attributes, plain

Place = tuple[str | int, ...]
"""The keys and positions that lead from a record's fields to one value."""


def find_values(data: Any, path: str, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each value at `path` in JSON data. A path passes through collections of sub-records."""
    if isinstance(data, list):
        for at, each in enumerate(data):
            yield from find_values(each, path, (*place, at))
    elif not path:
        yield place, data
    elif isinstance(data, dict):
        name, _, rest = (path, "", "") if path in data else path.partition(".")
        name = name if name in data else re.sub(r"\[\*?\]$", "", name)
        if name in data:
            yield from find_values(data[name], rest, (*place, name))
        elif name == "*" or (place and all(isinstance(each, dict) for each in data.values())):
            for key, each in data.items():
                yield from find_values(each, rest if name == "*" else path, (*place, key))


def list_paths(data: Any, depth: int = 3) -> Iterator[str]:
    """The paths that JSON data has, for suggesting one."""
    if isinstance(data, list):
        for each in data:
            yield from list_paths(each, depth)
    elif isinstance(data, dict) and depth:
        for name, each in data.items():
            yield name
            yield from (f"{name}.{rest}" for rest in list_paths(each, depth - 1))


def find_text(fields: Mapping[str, Any], path: str) -> tuple[Place, str]:
    """Where a record takes planted text, and what is there: the first such field that has some."""
    texts = ((at, text) for at, text in find_values(fields, path) if text and isinstance(text, str))
    return next(texts, ((path,), ""))


def put_text(holder: Any, place: Place, text: str) -> Any:
    """Put `text` at a place in the user's own object. Returns the object, or one to replace it."""
    if not place:
        return text
    step, rest = place[0], place[1:]
    if isinstance(holder, MutableMapping):
        key = step if step in holder else next((k for k in holder if str(plain(k)) == step), step)
        holder[key] = put_text(holder.get(key), rest, text)
    elif isinstance(holder, tuple):
        names: Sequence[Any] = getattr(holder, "_fields", range(len(holder)))
        pairs = zip(names, holder, strict=True)
        items = [put_text(each, rest, text) if name == step else each for name, each in pairs]
        return getattr(holder, "_make", tuple)(items)
    elif isinstance(step, int):
        holder[step] = put_text(holder[step], rest, text)
    elif step == "value" and attributes(holder) is None:  # How a record without fields is read.
        return put_text(holder, rest, text)
    else:
        value = put_text(getattr(holder, step, None), rest, text)
        object.__setattr__(holder, step, value)  # It may be frozen.
    return holder
