"""A report, for a terminal."""

import math
from collections.abc import Iterable, Iterator

from rich import box, table
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from backdrop.report.text.blocks import Block, Item, Section, Sentence, Table
from backdrop.report.text.escape import console, one_line

SCREEN_WIDTH = 80
_STYLES = {"plain": "", "finding": "bold", "warning": "yellow", "aside": "dim"}


def print_to(out: Console, blocks: Iterable[Block], *, compact: bool = False) -> None:
    """A `compact` report has fewer blank lines, and is no wider than the narrowest usual screen."""
    if compact:
        out.width = min(out.width, SCREEN_WIDTH)
    for each in _render(blocks, out, compact):
        out.print(each, crop=False)  # A command may be wider than the screen.


def _render(blocks: Iterable[Block], out: Console, compact: bool) -> Iterator[RenderableType]:
    before: Block | None = None
    for block in blocks:
        if before and not _belong_together(before, block, compact):
            yield ""
        if isinstance(block, Section):
            yield Text(one_line(block.title), "bold underline")
            yield ""
            yield from _render(block.blocks, out, compact)
        elif isinstance(block, Table):
            yield _table(block, out.width)
        elif isinstance(block, Item):
            yield Segments([Segment(f"{line}\n") for line in _lay_out(block, out)])
        else:
            text = "\n".join(_wrap(one_line(block.text), out, out.width))
            yield Text(text, _STYLES[block.tone])
        before = block


def count_rows(blocks: Iterable[Block]) -> int:
    """Count the rows that a compact report fills, where a long command takes several."""
    out = console()
    with out.capture() as captured:
        print_to(out, blocks, compact=True)
    lines = Text.from_ansi(captured.get()).plain.splitlines()
    return sum(max(1, math.ceil(cell_len(line) / out.width)) for line in lines)


def _belong_together(one: Block, other: Block, compact: bool) -> bool:
    if compact and isinstance(other, Sentence) and not isinstance(one, Item):
        return True
    if isinstance(one, Sentence) and isinstance(other, Sentence):
        return one.tone == other.tone
    return isinstance(one, Item) and isinstance(other, Item)


def _lay_out(item: Item, out: Console) -> list[str]:
    text, commands = one_line(item.text), list(map(one_line, item.commands))
    if item.inline:
        return [" ".join([text, *commands])]
    label = f"{item.number}. " if item.number else ""
    indent = " " * len(label)
    wrapped = _wrap(text, out, max(8, out.width - len(label)))
    lines = [(indent if i else label) + line for i, line in enumerate(wrapped)]
    return lines + [f"{indent}  {command}" for command in commands]


def _wrap(text: str, out: Console, width: int) -> list[str]:
    return [line.plain.rstrip() for line in Text(text).wrap(out, width)]


def _table(block: Table, width: int) -> table.Table:
    rows = [[one_line(cell) for cell in row] for row in block.rows]
    widths = [
        max(map(cell_len, (*header.split("\n"), *(row[index] for row in rows))))
        for index, header in enumerate(block.header)
    ]
    # Names fold, so that no number is ever broken or cut.
    folding = max(range(block.labels), key=widths.__getitem__)
    room = width - (sum(widths) - widths[folding]) - 2 * (len(widths) - 1)
    made = table.Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for index, header in enumerate(block.header):
        made.add_column(
            Text(header),
            justify="left" if index < block.labels else "right",
            overflow="fold",
            max_width=max(room, 8) if index == folding else None,
        )
    for row in rows:
        made.add_row(*map(Text, row))
    return made
