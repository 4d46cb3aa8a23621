"""A report as headings, sentences and tables of plain text, and how its numbers are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from backdrop.analysis.results import Estimate
from backdrop.errors import short as short

UNDEFINED = "undefined"


@dataclass(frozen=True)
class Sentence:
    text: str
    tone: Literal["plain", "finding", "warning", "aside"] = "plain"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the first columns hold words rather than numbers."""


@dataclass(frozen=True)
class Item:
    """A sentence that leads to commands. Those are never wrapped, so that they can be copied."""

    text: str
    commands: Sequence[str] = ()
    number: int | None = None
    inline: bool = False
    """Whether a terminal puts the one command on the sentence's own line."""


@dataclass(frozen=True)
class Section:
    """Detail, which Markdown folds away."""

    title: str
    blocks: Sequence[Sentence | Table | Item]


Block = Sentence | Table | Item | Section


def points(figure: Estimate | float | None, unit: str = "", sign: str = "") -> str:
    value = figure.value if isinstance(figure, Estimate) else figure
    return UNDEFINED if value is None else f"{100 * value:{sign}z.1f}{unit}"


def percent(figure: Estimate | float | None) -> str:
    return points(figure, "%")


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "" if estimate.value is None else UNDEFINED
    return f"{points(estimate.low)} to {points(estimate.high)}"


def with_interval(estimate: Estimate, unit: str = "%", sign: str = "", label: bool = False) -> str:
    if estimate.low is None:
        return points(estimate, unit, sign)
    name = "95% interval " if label else ""
    return f"{points(estimate, unit, sign)} ({name}{interval(estimate)})"


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
