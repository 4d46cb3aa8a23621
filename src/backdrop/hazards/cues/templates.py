"""Turning templates into text that people and services would write."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, Self


class Slot(str):
    """How a person or an item is spoken of. Templates can also use its attributes."""

    id: str
    text: str
    addresses: Mapping[str, str]

    def __new__(
        cls, spoken: str, id: str = "", text: str = "", addresses: Mapping[str, str] | None = None
    ) -> Self:
        slot = super().__new__(cls, spoken)
        slot.id, slot.text, slot.addresses = id, text, addresses or {}
        return slot


@cache
def load_wordings(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "wordings" / f"{name}.toml").read_text("utf-8"))


def slots_of(template: str) -> set[str]:
    return {field.split(".")[0] for _, field, _, _ in Formatter().parse(template) if field}


def fill_those_possible(templates: Iterable[str], slots: Mapping[str, object]) -> list[str]:
    """The templates whose slots are all at hand, filled."""
    return [each.format_map(slots) for each in templates if slots_of(each) <= slots.keys()]


def fill(value: Any, slots: Mapping[str, object]) -> Any:
    """Fill every template in a call's arguments."""
    if isinstance(value, str):
        return value.format_map(slots)
    if isinstance(value, list):
        return [fill(each, slots) for each in value]
    if isinstance(value, dict):
        return {name: fill(each, slots) for name, each in value.items()}
    return value
