"""What a chart is made of. Positions are percentages, so it narrows and its text does not."""

import math
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import count
from typing import Literal

from backdrop.analysis.results import Estimate, Summary
from backdrop.report.text import blocks

Shape = Literal["bar", "pale-bar", "dot", "ring", "span", "pale-span"]
Formatter = Callable[[float | None], str]
Runs = Mapping[str, str] | None
"""The viewer's filter for the runs behind a figure, if there are any."""

_WORDS: dict[str, dict[str, str]] = tomllib.loads(
    (files(__package__) / "charts.toml").read_text("utf-8")
)
_FARTHEST = 1.0
"""How far below zero an axis stretches for an interval. A cost's can be thousands of percent."""


def minus(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")


def points(value: float | None) -> str:
    return minus(blocks.points(value))


def percent(value: float | None) -> str:
    return minus(blocks.percent(value))


def interval(estimate: Estimate) -> str:
    text = blocks.interval(estimate)
    return "no interval" if text == blocks.UNDEFINED else minus(text)


@dataclass(frozen=True)
class Subject:
    """An agent, or the mean over agents."""

    name: str
    summary: Summary
    members: Sequence["Subject"] = ()
    """The agents of a mean."""
    suite: str = ""
    """The suite to which the figures are confined, if any."""

    @property
    def is_mean(self) -> bool:
        return bool(self.members)

    def rate(self, variant: str) -> Estimate:
        return self.summary.pass_rate.get(variant, Estimate())


@dataclass(frozen=True)
class Segment:
    name: str
    start: float
    share: float
    runs: Runs


@dataclass(frozen=True)
class Marker:
    """One mark on the axis, with its figure in words. A span runs from `low` to `high`."""

    name: str
    shape: Shape
    estimate: Estimate
    text: str
    aside: str
    runs: Runs
    segments: tuple[Segment, ...] = ()


def marker(
    name: str, shape: Shape, estimate: Estimate, runs: Runs, shown: Formatter = percent
) -> Marker:
    runs = None if estimate.value is None else runs
    return Marker(name, shape, estimate, shown(estimate.value), interval(estimate), runs)


@dataclass(frozen=True)
class ChartRow:
    label: str
    markers: Sequence[Marker]
    tone: str = ""
    subject: Subject | None = None
    note: str = ""
    runs: Runs = None
    """The runs behind the note."""


def row_of(subject: Subject, *markers: Marker, note: str = "", runs: Runs = None) -> ChartRow:
    return ChartRow(subject.name, markers, subject=subject, note=note, runs=runs)


def difference(name: str, estimate: Estimate) -> str:
    """Such as "gap 12.0 (8.1 to 15.9)", or nothing if it is undefined."""
    if estimate.value is None:
        return ""
    return f"{name} {points(estimate.value)} ({interval(estimate)})"


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def fit(cls, panels: Sequence["Panel"]) -> "Axis":
        """From 0 to 100%, or further if need be. Only an interval may run off an end."""
        known = [each for panel in panels for each in panel.estimates if each.value is not None]
        values = [each.value or 0 for each in known]
        # Points have no natural end, so their axis follows the data.
        least = 1 if any(panel.unit for panel in panels) else 0.25
        low = min([0, *values, *(max(each.low or 0, -_FARTHEST) for each in known)])
        high = max([least, *values, *(min(each.high or 0, 2 * _FARTHEST) for each in known)])
        steps = (size * 10**power for power in count() for size in (0.1, 0.25, 0.5))
        return cls(low, high, next(each for each in steps if (high - low) / each <= 5.5))

    def __call__(self, value: float) -> float:
        return round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 2)

    @property
    def ticks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step - 1e-9), int(self.high / self.step + 1e-9)
        return [each * self.step for each in range(first, last + 1)]


@dataclass(frozen=True)
class Panel:
    rows: Sequence[ChartRow]
    title: str = ""
    tone: str = ""
    unit: str = "%"
    note: str = ""

    @property
    def estimates(self) -> list[Estimate]:
        return [each.estimate for row in self.rows for each in row.markers]


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    runs: Runs = None
    heat: float = 0
    own: bool = False


@dataclass(frozen=True)
class ChartTable:
    """Rows are a label, a tone and cells."""

    columns: Sequence[str]
    rows: Sequence[tuple[str, str, Sequence[Cell]]]
    heated: bool = False


@dataclass(frozen=True)
class Curve:
    """A rate for k = 1, 2 and so on."""

    name: str
    kind: str
    values: Sequence[float]
    runs: Runs


@dataclass(frozen=True)
class Chart:
    """`name` finds its words in charts.toml. With nothing to draw, it says what it lacks."""

    name: str
    panels: Sequence[Panel] = ()
    table: ChartTable | None = None
    curves: Sequence[Curve] = ()
    shared_axis: bool = True

    @property
    def words(self) -> dict[str, str]:
        return _WORDS[self.name]

    @property
    def empty(self) -> bool:
        drawn = any(each.value is not None for panel in self.panels for each in panel.estimates)
        return not (drawn or self.table)

    @cached_property
    def _axis(self) -> Axis:
        return Axis.fit(self.panels)

    def axis(self, panel: Panel) -> Axis:
        return self._axis if self.shared_axis else Axis.fit([panel])

    def legend(self, panels: Sequence[Panel]) -> dict[str, Shape]:
        markers = (each for panel in panels for row in panel.rows for each in row.markers)
        return {each.name: each.shape for each in markers if each.name and not each.segments}
