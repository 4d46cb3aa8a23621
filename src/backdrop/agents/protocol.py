"""What a study needs of an agent."""

from typing import Protocol

from backdrop.episode.seam import Seam
from backdrop.episode.trace import Ending
from backdrop.errors import BackdropError


class Outage(BackdropError):
    """Something other than the agent failed. The run has no verdict, and resuming redoes it."""


class Halt(Outage):
    """An outage that every other run would meet too, such as a spent quota."""


class Misconfigured(Halt):
    """A halt that the user's own settings caused, such as a wrong key or model name."""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> dict[str, object]:
        """All that could change its results, and nothing secret. A resume must match it."""

    def act(self, seam: Seam) -> Ending:
        """Play one episode. Called from several threads at once."""

    def close(self) -> None: ...
