"""Other people's text, made safe for a terminal."""

import re

from rich.console import Console
from rich.text import Text

# Control characters but tab and newline, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t\n\u2028\u2029]")

WIDTH = 100


def escape_controls(text: str) -> str:
    """Write each character that a terminal would act on as an escape."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Also escape line breaks, which in a name or a cell could pass for a new row."""
    return _BREAKS.sub(
        lambda match: match[0].encode("unicode_escape").decode(), escape_controls(text)
    )


def plain(text: str, style: str = "") -> Text:
    return Text(escape_controls(text), style)


def console(*, stderr: bool = False) -> Console:
    """A console that never reads markup out of a string."""
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    made.width = min(made.width, WIDTH) if made.is_terminal else WIDTH
    return made
