"""The errors that reach a user as a message instead of a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class BackdropError(Exception):
    """Something went wrong; the message gives the cause and the next step."""


class BadInput(BackdropError):
    """The user's input cannot be used."""

    def __init__(self, message: str = "", *options: str) -> None:
        super().__init__(message)
        self.options = options
        """The options that may be at fault, so that a settings file's lines can be named."""


class EngineError(BackdropError):
    """A world's engine could not be set up, or stopped answering."""


class Killed(EngineError):
    """A process of the episode's was ended from outside, so trying again is likely to work."""


class DamagedTask(EngineError):
    """The engine works, and cannot load this one task."""


@contextmanager
def blame(*options: str) -> Iterator[None]:
    """Put any `BadInput` down to these options, unless it already names some."""
    try:
        yield
    except BadInput as error:
        error.options = error.options or options
        raise


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence naming the closest known word, or nothing."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def short(name: str, most: int = 120) -> str:
    """Cut a name in the middle if it is too long for a message or a report."""
    return name if len(name) <= most else f"{name[: most // 2]}...{name[3 - most // 2 :]}"
