"""Runs one episode and grades it, in the same way on this machine and on a cluster."""

import hashlib
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from backdrop.agents.base import (
    Agent,
    Diverged,
    Halt,
    Misconfigured,
    Outage,
    Paused,
    RequestMeter,
    StoredReply,
    Unmetered,
)
from backdrop.engines.base import Suite
from backdrop.episode.live import LiveEpisode
from backdrop.errors import BadInput, EngineError, Killed
from backdrop.families import Family
from backdrop.grading.modes import Grade, grade
from backdrop.grading.verdict import conclude
from backdrop.records import Record, storable
from backdrop.study.store.schema import RunKey
from backdrop.trace import Trace

Permission = Literal["go", "wait", "stop"]
FailureKind = Literal["paused", "killed", "outage", "halt", "misconfigured", "bug"]

_FAILURE_KINDS: dict[type[Exception], FailureKind] = {
    Paused: "paused",
    Killed: "killed",
    Misconfigured: "misconfigured",
    BadInput: "misconfigured",
    Halt: "halt",
    Outage: "outage",
    EngineError: "outage",
    OSError: "outage",
}
_LONGEST_PAUSE_SECONDS = 0.5


class Job(Record):
    """A run to make. `lease` identifies this try, and expires when another try begins."""

    lease: str
    key: RunKey
    family: Family
    replies: tuple[StoredReply, ...]


class FinishedRun(Record):
    trace: Trace
    grade: Grade


class Failure(Record):
    kind: FailureKind
    cause: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        for error_type, kind in _FAILURE_KINDS.items():
            if isinstance(error, error_type):
                return cls(kind=kind, cause=storable(str(error)))
        return cls(kind="bug", cause=storable("".join(traceback.format_exception(error))))


class CoordinatorClient(Protocol):
    """What an episode can ask of the coordinator. Every answer comes at once."""

    def begin(self, ticket: int) -> Job | None: ...

    def ask_to_send(self, lease: str) -> Permission: ...

    def store_reply(self, lease: str, reply: StoredReply) -> None: ...

    def record_retry(
        self, lease: str, cause: str, slow_down: float | None, dollars: float
    ) -> None: ...

    def discard_replies(self, lease: str, why: str) -> None: ...

    def end(self, lease: str, result: FinishedRun | Failure) -> None: ...


class _LeaseMeter:
    def __init__(self, coordinator: CoordinatorClient, job: Job) -> None:
        self._coordinator, self._lease = coordinator, job.lease
        self.seed = int.from_bytes(hashlib.sha256(repr(tuple(job.key)).encode()).digest()[:4])
        self.replies: Sequence[StoredReply] = job.replies

    def wait_to_send(self) -> None:
        pause = 0.02
        while (permission := self._coordinator.ask_to_send(self._lease)) == "wait":
            time.sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))
        if permission == "stop":
            raise Paused

    def store_reply(self, reply: StoredReply) -> None:
        self._coordinator.store_reply(self._lease, reply)

    def record_retry(self, cause: str, slow_down: float | None, dollars: float) -> None:
        self._coordinator.record_retry(self._lease, cause, slow_down, dollars)


def run_episode(
    suite: Suite, family: Family, variant: str, agent: Agent, meter: RequestMeter | None = None
) -> Trace:
    meter = meter or Unmetered()
    with LiveEpisode(suite, family, variant) as live:
        ending = agent.act(live, meter)
        if (ending.steps or 0) < len(meter.replies):
            raise Diverged("The episode ended before its stored replies did.")
        return conclude(live, ending)


def run_ticket(
    coordinator: CoordinatorClient, ticket: int, equip: Callable[[Job], tuple[Suite, Agent]]
) -> None:
    """Make a ticket's run, continuing from any stored replies, and report the result."""
    if not (job := coordinator.begin(ticket)):
        return
    result: FinishedRun | Failure
    try:
        (suite, agent), meter = equip(job), _LeaseMeter(coordinator, job)
        try:
            trace = run_episode(suite, job.family, job.key.variant, agent, meter)
        except Diverged as difference:
            coordinator.discard_replies(job.lease, str(difference))
            meter.replies = ()
            trace = run_episode(suite, job.family, job.key.variant, agent, meter)
        result = FinishedRun(trace=trace, grade=grade(job.family, suite.table.writes, trace))
    except Exception as error:
        result = Failure.of(error)
    coordinator.end(job.lease, result)
