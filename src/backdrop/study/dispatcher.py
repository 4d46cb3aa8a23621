"""Answers the episodes in flight: it grants their requests and stores their replies and runs."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from queue import SimpleQueue
from typing import Any

from backdrop.agents.base import StoredReply
from backdrop.study.agent_queue import AgentQueue
from backdrop.study.budget import Budget
from backdrop.study.store.schema import RunKey
from backdrop.study.store.study import Study
from backdrop.study.worker import Failure, FinishedRun, Job, Permission

_UNPRICED = (
    "A reply came with no count of tokens, so --max-cost cannot be kept. "
    "Have the server report usage, or leave out that option."
)


class Dispatcher:
    """The only writer of a study during an invocation. Any thread may call it.

    A ticket is an order to make one run. A cluster can start a ticket twice, so each start gets a
    lease, and calls that carry an earlier lease are ignored.
    """

    def __init__(
        self, study: Study, queues: Mapping[str, AgentQueue], budget: Budget | None
    ) -> None:
        self._study, self._lanes, self._budget = study, queues, budget
        self.corpus = study.corpus
        self._numbers = count(1)
        self._tickets: dict[int, tuple[RunKey, str | None]] = {}
        self._leases: dict[str, tuple[int, RunKey]] = {}
        self.paid = {key: each.dollars for key, each in study.events.unfinished().items()}
        """What each unfinished run has cost so far."""
        self.lock = threading.RLock()
        self.wakeups: SimpleQueue[None] = SimpleQueue()
        """Gets an item whenever a ticket is settled."""
        self.write_error: Exception | None = None
        """Why the study cannot be written to. No more requests are granted then."""
        self.out_of_money = False

    @property
    def in_flight(self) -> list[RunKey]:
        return [key for key, _ in self._tickets.values()]

    def issue(self, key: RunKey) -> int:
        ticket = next(self._numbers)
        self._tickets[ticket] = key, None
        self._lanes[key.agent].record_start(key)
        return ticket

    def close(self) -> None:
        """End every lease, so that nothing touches the study afterwards."""
        with self.lock:
            self._tickets.clear()
            self._leases.clear()

    def begin(self, ticket: int) -> Job | None:
        with self._writing():
            if ticket not in self._tickets:
                return None
            key, earlier = self._tickets[ticket]
            if earlier:
                self._release(earlier)
                self._study.events.note_outage(key, "Its worker was lost.")
            lease = f"{ticket}.{next(self._numbers)}"
            self._tickets[ticket], self._leases[lease] = (key, lease), (ticket, key)
            if replies := self._study.events.replies(key):
                self._study.events.note_retry(
                    key, "continued", f"from {len(replies)} stored replies"
                )
            return Job(
                lease=lease, key=key, family=self._study.families[key.task], replies=(*replies,)
            )
        self.settle(ticket, Failure(kind="paused", cause=""))
        return None

    def ask_to_send(self, lease: str) -> Permission:
        with self.lock:
            if lease not in self._leases or self.write_error:
                return "stop"
            queue, budget = self._lanes[self._leases[lease][1].agent], self._budget
            if queue.halt:
                return "stop"
            if budget and budget.is_spent_for(queue.name):
                self.out_of_money = True
                return "stop"
            now = time.monotonic()
            if not queue.throttle.allows(now) or (budget and not budget.allows(lease, queue.name)):
                return "wait"
            queue.throttle.record_request(lease, now)
            if budget:
                budget.record_request(lease, queue.name)
            return "go"

    def store_reply(self, lease: str, reply: StoredReply) -> None:
        with self._writing():
            if lease not in self._leases:
                return
            key, dollars = self._leases[lease][1], reply.dollars or 0.0
            queue = self._lanes[key.agent]
            queue.throttle.record_reply(lease)
            queue.totals.dollars_outside_runs += dollars
            queue.totals.unpriced_replies |= reply.dollars is None
            self.paid[key] = self.paid.get(key, 0.0) + dollars
            if self._budget:
                self._budget.record_reply(lease, key.agent, dollars)
                if reply.dollars is None:
                    queue.halt = queue.halt or Failure(kind="halt", cause=_UNPRICED)
            self._study.events.add_reply(key, reply)

    def record_retry(self, lease: str, cause: str, slow_down: float | None, dollars: float) -> None:
        with self._writing():
            if lease not in self._leases:
                return
            key = self._leases[lease][1]
            queue = self._lanes[key.agent]
            if slow_down is not None:
                queue.throttle.record_rate_limit(lease, slow_down, time.monotonic())
            self._close_request(lease, queue)
            queue.totals.retries["retried_requests"] += 1
            queue.totals.dollars_outside_runs += dollars
            if self._budget:
                self._budget.spent += dollars
            self._study.events.note_retry(key, "retried_requests", cause, dollars)

    def discard_replies(self, lease: str, why: str) -> None:
        with self._writing():
            if lease in self._leases:
                key = self._leases[lease][1]
                self._study.events.discard_replies(key, why)
                self.paid.pop(key, None)

    def end(self, lease: str, result: FinishedRun | Failure) -> None:
        with self.lock:
            if lease in self._leases:
                self.settle(self._leases[lease][0], result)

    def settle(self, ticket: int, result: FinishedRun | Failure) -> None:
        """Store what came of a ticket, unless that has been done."""
        with self._writing():
            if ticket not in self._tickets:
                return
            key, lease = self._tickets.pop(ticket)
            queue = self._lanes[key.agent]
            queue.in_flight -= 1
            self.wakeups.put(None)
            if lease:
                self._release(lease)
            if isinstance(result, FinishedRun):
                self._study.commit(key, result.trace, result.grade)
                queue.totals.dollars_outside_runs -= self.paid.pop(key, 0.0)
                queue.record_run(key, result)
            elif result.kind != "paused":
                queue.record_failure(key, result)
                self._study.events.note_outage(key, result.cause)
            if cause := queue.check_first_runs(key, result):
                self._study.events.note_failed_check(key, cause)

    def abandon(self, failure: Failure) -> None:
        """Settle every ticket, since no worker can be heard any more."""
        with self.lock:
            for queue in self._lanes.values():
                queue.halt = queue.halt or failure
            for ticket in list(self._tickets):
                self.settle(ticket, failure)

    def set_pace(self, pace: dict[str, Any] | None) -> None:
        with self._writing():
            if not self.write_error:
                self._study.events.set_pace(pace)

    def _release(self, lease: str) -> None:
        _, key = self._leases.pop(lease)
        self._close_request(lease, self._lanes[key.agent])

    def _close_request(self, lease: str, queue: AgentQueue) -> None:
        queue.throttle.release(lease)
        if self._budget:
            self._budget.release(lease)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            except Exception as error:
                self.write_error = self.write_error or error
                self.wakeups.put(None)
