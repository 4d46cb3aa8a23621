"""A report, for a terminal."""

from collections.abc import Iterable, Iterator

from rich import box, table
from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from backdrop.report.text.blocks import Block, Section, Sentence, Table
from backdrop.report.text.escape import console, one_line

_STYLES = {"plain": "", "finding": "bold", "warning": "yellow", "aside": "dim"}


def render(blocks: Iterable[Block]) -> Iterator[RenderableType]:
    before: Block | None = None
    for block in blocks:
        alike = isinstance(before, Sentence) and isinstance(block, Sentence)
        if before and not (alike and vars(before)["tone"] == vars(block)["tone"]):
            yield ""
        if isinstance(block, Section):
            yield Text(one_line(block.title), "bold underline")
            yield ""
            yield from render(block.blocks)
        elif isinstance(block, Table):
            yield _table(block)
        else:
            yield Text(one_line(block.text), _STYLES[block.tone])
        before = block


def _table(block: Table) -> table.Table:
    rows = [[one_line(cell) for cell in row] for row in block.rows]
    widths = [
        max(map(cell_len, (*header.split("\n"), *(row[index] for row in rows))))
        for index, header in enumerate(block.header)
    ]
    # Names fold, so that no number is ever broken or cut.
    folding = max(range(block.labels), key=widths.__getitem__)
    room = console().width - (sum(widths) - widths[folding]) - 2 * (len(widths) - 1)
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
