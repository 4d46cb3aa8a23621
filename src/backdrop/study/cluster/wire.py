"""What passes between the coordinator and a worker, by way of the scheduler's queues."""

from typing import Any

from backdrop import __version__
from backdrop.agents.spec import AgentSpec
from backdrop.corpus.cache import code_digest
from backdrop.records import Record


class Stock(Record):
    """A suite, with the parcel of its files if it has any."""

    source: str
    parcel: str | None = None


class Brief(Record):
    """What a worker must know to equip itself. It holds no key."""

    seed: int
    suites: dict[str, Stock]
    agents: dict[str, tuple[AgentSpec, str | None, dict[str, Any]]]
    """Each with the parcel of its files, and the settings that it has at the coordinator."""


def put(client: Any, queue: str, message: list[Any]) -> None:
    """KeyError if the queue is gone. A `Queue` of our own would make it, and keep it alive."""
    client.sync(client.scheduler.queue_put, name=queue, data=message)


def edition() -> str:
    return f"{__version__} ({code_digest().hex()[:12]})"
