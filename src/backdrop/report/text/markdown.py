"""A report, as Markdown for a pull request."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from backdrop.report.text.blocks import Block, Item, Section, Table
from backdrop.report.text.escape import one_line

_MARKUP = re.compile(
    r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])"  # Anywhere, but for an underscore inside a word.
    r"|:(?=//)|(?<=www)\."  # What makes a bare address a link.
    r"|^[+=-](?![\d.])",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub notifies @name and links #1 even after a backslash. A word joiner stops it, and is unseen.
_REFERENCE = re.compile(r"(?<!pass)@|#")


def _break_links(text: str) -> str:
    escaped = html.escape(text, quote=False)
    return _REFERENCE.sub(lambda found: f"&#{ord(found[0])};&#8288;", escaped)


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text).strip())
    return _break_links(_NUMBERED.sub(r"\1\\\2", escaped))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _parts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Section):
            yield f"<details><summary>{_break_links(one_line(block.title))}</summary>"
            yield from _parts(block.blocks)
            yield "</details>"
        elif isinstance(block, Table):
            header = [each.replace("\n", " ") for each in block.header]
            rule = "|---" * block.labels + "|--:" * (len(header) - block.labels) + "|"
            yield "\n".join([_row(header), rule, *map(_row, block.rows)])
        elif isinstance(block, Item):
            yield _text(f"{block.number}. {block.text}" if block.number else block.text)
            if block.commands:  # Indented code, since no text can close it as it could a fence.
                yield "\n".join(f"    {one_line(command)}" for command in block.commands)
        else:
            frame = {"plain": "{}", "finding": "**{}**", "warning": "> {}", "aside": "*{}*"}
            yield frame[block.tone].format(_text(block.text))


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_parts(blocks))
