"""How suites of one kind are named, opened and found again.

The command line reads the engines' attributes to write its help. So this module and each engine's
`__init__.py` import the rest of the engine only when a method needs it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from backdrop.errors import BadInput

if TYPE_CHECKING:
    from backdrop.engines.base import Suite
    from backdrop.engines.tool_table import WriteSpec

Option = Literal["splits", "instances"]


@dataclass(frozen=True)
class SuiteOptions:
    seed: int = 0
    splits: Sequence[str] = ()
    instances: int | None = None


class Engine(ABC):
    """A kind of suite. A source is the text that names one suite, such as `appworld:data`.

    The defaults suit an engine that has one suite, whose source is the engine's name.
    """

    name: str
    options: tuple[Option, ...] = ()
    """The options that it takes, besides the seed. The others are refused."""
    demo_tasks: tuple[str, ...] = ()
    """Patterns of the tasks that `demo` runs."""
    experiments = ""
    """The benchmark whose experiment folders its suites read and write. See `KeepsExperiments`."""
    licensed = False
    """Whether its text may be published only encrypted, which exports must say."""
    fetchable = False
    is_users = False
    """Whether users write its suites themselves."""
    table_folder: Path | None = None
    """Where its tool table is, if that comes with Backdrop."""

    @abstractmethod
    def open(self, source: str, options: SuiteOptions) -> "Suite": ...

    @property
    def usage(self) -> str:
        """The form of its sources, for help and error messages."""
        return self.name

    def accepts(self, source: str) -> bool:
        return source == self.name

    def read_writes(self) -> "dict[str, WriteSpec]":
        """What its write tools mean, without starting it. A user's world has no such table."""
        from backdrop.engines.tool_table import read_table

        return read_table(self.table_folder).writes if self.table_folder else {}

    def suite_name(self, source: str) -> str:
        """The `name` of the suite that `source` opens."""
        return self.name

    def map_path(self, source: str, change: Callable[[str], str]) -> str:
        """Apply `change` to the path in `source`, if there is one."""
        return source

    def find_again(self, source: str) -> str:
        """The source of a corpus's suite today, since its files may have moved."""
        return source

    def source_on_worker(self, source: str, download: Callable[[], Path]) -> str:
        """The source on a cluster's worker. `download` copies the suite's `files_to_ship` there."""
        return source

    def draft(self, file: Path, servers: Path | None) -> tuple[str, list[str]] | None:
        """If users write its suites: the text for a new `file`, and what its author must do first.

        `servers` is a config of MCP servers, which the suite is to be made of.
        """
        return None

    def fetch(self, folder: Path, url: str | None) -> None:
        """Download its data into `folder`, if it is `fetchable`. `url` names a mirror."""
        raise BadInput(f"{self.name} has nothing to fetch. Use it as {self.usage}.")
