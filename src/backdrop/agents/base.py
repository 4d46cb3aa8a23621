"""What a study needs of an agent."""

from collections.abc import Sequence
from typing import Protocol

from backdrop.episode.live import LiveEpisode
from backdrop.errors import BackdropError
from backdrop.records import Record
from backdrop.trace import Ending


class Outage(BackdropError):
    """Something other than the agent failed. The run has no verdict, and resuming redoes it."""


class Halt(Outage):
    """An outage that every other run would meet too, such as a spent quota."""


class Misconfigured(Halt):
    """A halt that the user's own settings caused, such as a wrong key or model name."""


class Paused(BackdropError):
    """The study wants no more of this episode for now. Its stored replies are kept."""


class Diverged(BackdropError):
    """Replaying an episode's stored replies did not give the outputs that they answered."""


class StoredReply(Record):
    """A model's reply, with a digest of all that it had been sent."""

    asked: str
    reply: str
    dollars: float | None


class RequestMeter(Protocol):
    """An episode asks its meter before each request to a model, and tells it of each reply."""

    @property
    def seed(self) -> int:
        """A number made from the run's key, for whatever should vary between attempts."""

    @property
    def replies(self) -> Sequence[StoredReply]:
        """The replies that were paid for before an interruption."""

    def wait_to_send(self) -> None:
        """Wait until a request may be sent, or raise `Paused`."""

    def store_reply(self, reply: StoredReply) -> None:
        """Store a reply before it is acted on."""

    def record_retry(self, cause: str, slow_down: float | None, dollars: float) -> None:
        """Note a failed request and its cost. For a rate limit, give the wait that it asked."""


class Unmetered:
    """The meter of an episode that belongs to no study."""

    seed = 0
    replies: Sequence[StoredReply] = ()

    def wait_to_send(self) -> None:
        """Nothing limits its requests."""

    def store_reply(self, reply: StoredReply) -> None:
        """Nothing is stored."""

    def record_retry(self, cause: str, slow_down: float | None, dollars: float) -> None:
        """Nothing is counted."""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> dict[str, object]:
        """All that could change its results, and nothing secret. A resume must match it."""

    def start(self) -> None:
        """Get ready to act on this machine, or raise `BadInput`. Nothing before needs a key."""

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        """Play one episode. Called from several threads at once."""

    def close(self) -> None: ...
