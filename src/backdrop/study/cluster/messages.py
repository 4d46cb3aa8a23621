"""What a worker asks the coordinator, by way of the scheduler's queues."""

from typing import Any, get_args

from backdrop import __version__
from backdrop.agents.base import StoredReply
from backdrop.agents.spec import AgentSpec
from backdrop.digests import package_digest
from backdrop.records import Record
from backdrop.study.worker import Failure, FinishedRun


class Setup(Record):
    """What a worker needs in order to open the suites and make the agents. It holds no key."""

    seed: int
    suites: dict[str, tuple[str, str | None]]
    """Each suite's source, and the name of the archive of its files if it has any."""
    agents: dict[str, tuple[AgentSpec, str | None, dict[str, Any]]]
    """Each agent, the name of its archive, and the settings that it has at the coordinator."""


class GetSetup(Record):
    pass


class GetPiece(Record):
    archive: str
    start: int


# The rest are the methods of `CoordinatorClient`.


class Begin(Record):
    ticket: int


class AskToSend(Record):
    lease: str


class StoreReply(Record):
    lease: str
    reply: StoredReply


class RecordRetry(Record):
    lease: str
    cause: str
    slow_down: float | None
    dollars: float


class DiscardReplies(Record):
    lease: str
    why: str


class End(Record):
    lease: str
    result: FinishedRun | Failure


Request = GetSetup | GetPiece | Begin | AskToSend | StoreReply | RecordRetry | DiscardReplies | End
_TYPES: dict[str, type[Request]] = {kind.__name__: kind for kind in get_args(Request)}


def encode(request: Request) -> tuple[str, str]:
    return type(request).__name__, request.model_dump_json()


def decode(kind: str, fields: str) -> Request:
    return _TYPES[kind].model_validate_json(fields)


def put(client: Any, queue: str, message: list[Any]) -> None:
    """Raises KeyError if the queue is gone. A `Queue` of our own would make it again."""
    client.sync(client.scheduler.queue_put, name=queue, data=message)


def code_version() -> str:
    """A worker's must equal the coordinator's."""
    return f"{__version__} ({package_digest()})"
