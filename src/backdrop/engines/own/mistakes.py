"""Mistakes in a user's world, each with its file and line."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from backdrop.user_code import find_line

FOLDER = Path.cwd()
"""In the world's process, the folder of the world's file."""

_IMPORT_ADVICE = os.environ.pop("WORLD_IMPORT_ADVICE", "")
_NOT_THE_USERS = (Path(__file__).parents[2], Path(sys.prefix), Path(sys.base_prefix))


class Mistake(Exception):
    """Made with a place, such as "world.py:12", and the problem there."""

    def __str__(self) -> str:
        return ": ".join(self.args)


@cache
def user_file_path(file: str) -> str | None:
    """The path from the world's folder to a file of the user's. Installed code is not theirs."""
    path = FOLDER / file
    if file.startswith("<") or not path.is_relative_to(FOLDER) or "site-packages" in path.parts:
        return None
    apart = (each for each in _NOT_THE_USERS if not FOLDER.is_relative_to(each))
    return None if any(map(path.is_relative_to, apart)) else str(path.relative_to(FOLDER))


def place(file: str, line: int | None) -> str:
    return f"{user_file_path(file) or file}:{line or 1}"


def raised_at(error: BaseException) -> str | None:
    """The last line of the user's own that an exception passed through."""
    found = find_line(error, user_file_path)
    return place(*found) if found else None


def describe_error(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text}".removesuffix(": ")


@contextmanager
def blame_user_code(at: str, doing: str) -> Iterator[None]:
    """Turn any exception into a `Mistake` at the user's line that raised it, or else at `at`."""
    try:
        yield
    except Mistake:
        raise
    except (Exception, SystemExit) as error:
        advice = ""
        if isinstance(error, ModuleNotFoundError):
            advice = f". {_IMPORT_ADVICE}"
        elif isinstance(error, KeyError) and "<frozen os>" in "".join(
            traceback.format_exception(error)
        ):
            advice = ". A world gets none of your environment variables."
        raise Mistake(
            raised_at(error) or at, f"{doing} raised {describe_error(error)}{advice}"
        ) from error
