"""A TOML file whose every mistake can be given a line."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from backdrop.errors import BadInput
from backdrop.files import read_text


class TomlFile:
    def __init__(self, path: Path, most: int, advice: str) -> None:
        """Read a file of up to `most` bytes. `advice` says how to write one that is TOML."""
        self.path = path
        text = read_text(path, most)
        self._lines = text.split("\n")
        try:
            self.content = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            cause = str(error) if isinstance(error, tomllib.TOMLDecodeError) else "It is too large"
            placed = re.search(r" \(at line (\d+), column \d+\)$", cause)
            line = int(placed[1]) if placed else self._find_unfinished_line()
            if pasted := re.search("[\xa0\u200b\u2018\u2019\u201c\u201d]", self._lines[line - 1]):
                advice = f"It holds a {unicodedata.name(pasted[0]).lower()}. Type the line again."
            raise BadInput(
                f"{path}, line {line}: this is not TOML. {cause.rsplit(' (at ', 1)[0][:100]}. "
                + advice
            ) from error

    def place(self, keys: Sequence[str]) -> str:
        """Name the file and the line that sets `keys`.

        tomllib keeps no positions, so this is the last line before which the file lacks them.
        """
        header = re.compile(r"\s*\[\W*" + r"\W+".join(map(re.escape, keys)) + r"[\"'\s]*[].]")
        for index, line in enumerate(self._lines):
            if header.match(line):  # Parsing a long file again and again would be slow.
                return f"{self.path}, line {index + 1}"
        found = 0
        named = [index for index, line in enumerate(self._lines) if keys[-1] in line]
        for index in named or range(len(self._lines)):
            if (table := self._parse_before(index)) is None:
                continue
            for key in keys:
                table = table.get(key) if isinstance(table, dict) else None
            if table is not None:
                break
            found = index
        return f"{self.path}, line {found + 1}"

    @contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Give any `BadInput` the file and the line that sets `keys`."""
        try:
            yield
        except BadInput as error:
            raise BadInput(f"{self.place(keys)}: {error}") from error

    def _parse_before(self, index: int) -> Any:
        try:
            return tomllib.loads("\n".join(self._lines[:index]))
        except (ValueError, RecursionError):
            return None

    def _find_unfinished_line(self) -> int:
        lines = reversed(range(len(self._lines)))
        return next(index for index in lines if self._parse_before(index) is not None) + 1
