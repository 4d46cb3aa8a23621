"""Data goes to standard output, and progress to standard error."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from rich.console import RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from backdrop.report.text import terminal
from backdrop.report.text.blocks import Block
from backdrop.report.text.escape import console, escape_controls
from backdrop.report.text.time_left import TimeLeft
from backdrop.study.observer import Observer

if TYPE_CHECKING:
    from backdrop.study.text_models import TextCost

_LOG_EVERY_SECONDS = 10.0


def show(renderables: Iterable[RenderableType]) -> None:
    out = console()
    for renderable in renderables:
        out.print(renderable)


def print_blocks(blocks: Iterable[Block], *, compact: bool = False) -> None:
    terminal.print_to(console(), blocks, compact=compact)


def note(text: str) -> None:
    console(stderr=True).print(escape_controls(text), soft_wrap=True)


class ProgressBar:
    """A live bar on a terminal, and a line every few seconds in a log.

    Both give the time left, unless the caller has a detail of its own to show.
    """

    def __init__(self, title: str) -> None:
        self._title = escape_controls(title)
        self._console = console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(self._title, total=None, detail="")
        self._logged = time.monotonic()
        self._left = TimeLeft(self._logged)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def note(self, text: str) -> None:
        """Print a remark above the bar."""
        self._console.print(escape_controls(text), soft_wrap=True)

    def __call__(self, done: int, total: int, detail: str | None = None) -> None:
        if detail is None:
            detail = self._left.describe(done, total, time.monotonic())
        if self._console.is_terminal:
            self._bar.update(self._task, completed=done, total=total, detail=detail)
            self._bar.start()
        elif time.monotonic() - self._logged >= _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            note(f"{self._title}: {done}/{total} {detail}".strip())


class TerminalObserver(Observer):
    def stage(self, title: str) -> ProgressBar:
        return ProgressBar(title)

    def note(self, text: str) -> None:
        note(text)

    def on_text_cost(self, cost: "TextCost") -> None:
        from backdrop.report.text.progress import describe_text_cost

        # A dry run's estimate is its result, and so is data.
        (print if cost.requests else note)(describe_text_cost(cost))
