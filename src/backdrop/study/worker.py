"""One episode, from its job to its result. This machine and a cluster's workers run it alike."""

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
from backdrop.episode.trace import Trace
from backdrop.errors import BadInput, EngineError, Killed
from backdrop.families import Family
from backdrop.grading.modes import Grade, grade
from backdrop.grading.verdict import conclude
from backdrop.records import Record, storable
from backdrop.study.store.schema import RunKey

Turn = Literal["go", "wait", "stop"]
FailureKind = Literal["paused", "killed", "outage", "halt", "misconfigured", "bug"]

_TROUBLES: dict[type[Exception], FailureKind] = {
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
    """A run to make. `lease` names this go at it, and ends when another begins."""

    lease: str
    key: RunKey
    family: Family
    replies: tuple[StoredReply, ...]


class FinishedRun(Record):
    trace: Trace
    grade: Grade


class Failure(Record):
    trouble: FailureKind
    cause: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        for kind, trouble in _TROUBLES.items():
            if isinstance(error, kind):
                return cls(trouble=trouble, cause=storable(str(error)))
        return cls(trouble="bug", cause=storable("".join(traceback.format_exception(error))))


class CoordinatorClient(Protocol):
    """What an episode can ask of the coordinator. Every answer comes at once."""

    def begin(self, ticket: int) -> Job | None: ...

    def turn(self, lease: str) -> Turn: ...

    def bought(self, lease: str, reply: StoredReply) -> None: ...

    def failed(self, lease: str, cause: str, slow_down: float | None) -> None: ...

    def restarted(self, lease: str, why: str) -> None: ...

    def ended(self, lease: str, result: FinishedRun | Failure) -> None: ...


class _Account:
    def __init__(self, line: CoordinatorClient, job: Job) -> None:
        self._line, self._lease = line, job.lease
        self.seed = int.from_bytes(hashlib.sha256(repr(tuple(job.key)).encode()).digest()[:4])
        self.replies: Sequence[StoredReply] = job.replies

    def await_turn(self) -> None:
        pause = 0.02
        while (turn := self._line.turn(self._lease)) == "wait":
            time.sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))
        if turn == "stop":
            raise Paused

    def bought(self, reply: StoredReply) -> None:
        self._line.bought(self._lease, reply)

    def failed(self, cause: str, slow_down: float | None) -> None:
        self._line.failed(self._lease, cause, slow_down)


def run_episode(
    suite: Suite, family: Family, variant: str, agent: Agent, account: RequestMeter | None = None
) -> Trace:
    account = account or Unmetered()
    with LiveEpisode(suite, family, variant) as live:
        ending = agent.act(live, account)
        if (ending.steps or 0) < len(account.replies):
            raise Diverged("The episode ended before its stored replies did.")
        return conclude(live, ending)


def perform(
    line: CoordinatorClient, ticket: int, equip: Callable[[Job], tuple[Suite, Agent]]
) -> None:
    """Make the run of a ticket, going on from its stored replies, and hand in what came of it."""
    if not (job := line.begin(ticket)):
        return
    result: FinishedRun | Failure
    try:
        (suite, agent), account = equip(job), _Account(line, job)
        try:
            trace = run_episode(suite, job.family, job.key.variant, agent, account)
        except Diverged as difference:
            line.restarted(job.lease, str(difference))
            account.replies = ()
            trace = run_episode(suite, job.family, job.key.variant, agent, account)
        result = FinishedRun(trace=trace, grade=grade(job.family, suite.table.writes, trace))
    except Exception as error:
        result = Failure.of(error)
    line.ended(job.lease, result)
