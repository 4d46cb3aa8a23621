"""Turning templates into text that people and services would write."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, Self


class Slot(str):
    """How a value is said. A template can also use its attributes, as in "{file.folder}"."""

    def __new__(cls, spoken: str, **attributes: object) -> Self:
        slot = super().__new__(cls, spoken)
        vars(slot).update(attributes)
        return slot


@cache
def load_wordings(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "wordings" / f"{name}.toml").read_text("utf-8"))


def slots_of(template: str) -> set[str]:
    return {field.split(".")[0] for _, field, _, _ in Formatter().parse(template) if field}


def try_filling(template: str, slots: Mapping[str, object]) -> str | None:
    """The filled template, or None if one of its slots is not at hand."""
    try:
        return template.format_map(slots)
    except (KeyError, AttributeError):
        return None


def fill(value: Any, slots: Mapping[str, object]) -> Any:
    """Fill every template in a call's arguments."""
    if isinstance(value, str):
        return value.format_map(slots)
    if isinstance(value, list):
        return [fill(each, slots) for each in value]
    if isinstance(value, dict):
        return {name: fill(each, slots) for name, each in value.items()}
    return value
