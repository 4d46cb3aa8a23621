"""Decides which planned run starts next, family by family and within the limits."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty
from typing import Any, Protocol

from backdrop.errors import BadInput
from backdrop.prices import Price
from backdrop.study.agent_queue import AgentQueue
from backdrop.study.budget import Budget, Throttle
from backdrop.study.dispatcher import Dispatcher
from backdrop.study.first_runs import prepare_check
from backdrop.study.growth import Growth
from backdrop.study.store.schema import RunKey
from backdrop.study.store.study import Study

_SHOW_EVERY_SECONDS = 0.25
_STORE_PACE_EVERY_SECONDS = 2.0
_RUNS_TIMED = 2000


class Workers(Protocol):
    """Workers run episodes, either as threads of this process or on a cluster."""

    def open(self, dispatcher: Dispatcher) -> None: ...

    def submit(self, ticket: int) -> None:
        """Have `run_ticket` called for a ticket, or else settle the ticket as a failure."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Limits:
    concurrency: int = 4
    max_cost: float | None = None
    prices: dict[str, Price] = field(default_factory=dict)
    """By agent, for runs that were stored with tokens and no cost."""
    keep_going: bool = False
    """Whether to go on with a model whatever its first runs show."""
    spent_on_texts: float = 0.0
    """What the writer and the reader have taken of `max_cost`."""


class Invocation:
    """One call of `run`. The agents in `plans` must be enrolled, and the study locked."""

    def __init__(
        self,
        study: Study,
        plans: Mapping[str, Sequence[RunKey]],
        limits: Limits,
        growth: Growth | None = None,
    ) -> None:
        self._study, self.limits, self.growth = study, limits, growth
        self._proving_error: Exception | None = None
        self._order = {family.task: place for place, family in enumerate(study.corpus.families)}
        checks = {name: prepare_check(study, name, limits.keep_going) for name in plans}
        todo = {name: study.without_verdict(keys) for name, keys in plans.items()}
        study.plan(key for keys in todo.values() for key in keys)
        totals = study.totals(limits.prices)
        had_outage = {key for key, _, _ in study.events.outages()}
        self.queues: dict[str, AgentQueue] = {}
        for name, keys in plans.items():
            throttle, kept = Throttle(limits.concurrency), len(keys) - len(todo[name])
            self.queues[name] = AgentQueue(name, totals[name], throttle, len(keys), kept)
            self.queues[name].expects_more = bool(self.unproved)
            self.queues[name].add_runs(todo[name])
            self.queues[name].had_outage = had_outage
            self.queues[name].first_runs = checks[name]
        self._budget = None if limits.max_cost is None else self._open_budget(limits.max_cost)
        self._dispatcher = Dispatcher(study, self.queues, self._budget)
        self._times: deque[tuple[float, int]] = deque(maxlen=_RUNS_TIMED)

    @property
    def missing(self) -> int:
        return sum(queue.missing for queue in self.queues.values())

    @property
    def unproved(self) -> int:
        """How many tasks have yet to be proved and planned."""
        return self.growth.unproved if self.growth else 0

    @property
    def out_of_money(self) -> bool:
        """Whether the budget is what keeps runs from being made."""
        unbegun = any(queue.waiting and not queue.halt for queue in self.queues.values())
        return bool(self._budget) and (self._dispatcher.out_of_money or unbegun)

    @property
    def misconfigured(self) -> list[str]:
        """The agents whose own settings stopped them, such as a wrong key."""
        halts = {name: queue.halt for name, queue in self.queues.items()}
        return [name for name, halt in halts.items() if halt and halt.kind == "misconfigured"]

    def require_usable_agents(self) -> None:
        halts = (self.queues[name].halt for name in self.misconfigured)
        if causes := "\n".join(dict.fromkeys(halt.cause for halt in halts if halt)):
            kept = "finished runs are kept."
            if any(queue.failed_check for queue in self.queues.values()):
                kept = (
                    "the runs that show this fault are made again. "
                    "To keep them and go on as it is, add --keep-going."
                )
            raise BadInput(f"{causes} Then run the same command again; {kept}")

    def pace(self) -> dict[str, Any]:
        """Count the runs in flight, and estimate the rate and time left once a run has ended."""
        queues, rate = self.queues.values(), None
        if len(self._times) > 1:
            (then, before), (_, done) = self._times[0], self._times[-1]
            rate = (done - before) / (time.monotonic() - then)
        left = sum(queue.missing - queue.outages for queue in queues if not queue.halt)
        if self.growth:
            planned = sum(queue.planned for queue in queues if not queue.halt)
            left += planned * self.growth.unproved // self.growth.proved
        return {
            "in_flight": sum(queue.in_flight for queue in queues),
            "runs_per_hour": rate and rate * 3600,
            "seconds_left": rate and left / rate,
        }

    def run(self, workers: Workers, show: Callable[["Invocation"], None] = lambda _: None) -> None:
        if not (self.missing or self.unproved):
            return
        dispatcher, shown, stored = self._dispatcher, -_SHOW_EVERY_SECONDS, 0.0
        try:
            workers.open(dispatcher)
            while True:
                is_growing = self._grow()
                with dispatcher.lock:
                    tickets = [dispatcher.issue(key) for key in iter(self._next, None)]
                    now, over = time.monotonic(), not (dispatcher.in_flight or is_growing)
                    self._record_time(now)
                    if now - shown >= _SHOW_EVERY_SECONDS:
                        show(self)
                        shown = now
                    if over or now - stored >= _STORE_PACE_EVERY_SECONDS:
                        dispatcher.set_pace(None if over else self.pace())
                        stored = now
                if over:
                    break
                for ticket in tickets:
                    workers.submit(ticket)
                with suppress(Empty):
                    dispatcher.wakeups.get(timeout=_SHOW_EVERY_SECONDS)
        finally:
            dispatcher.close()
            workers.close()
        # It is raised only now, since the runs that were in flight might yet be stored.
        if error := dispatcher.write_error or self._proving_error:
            raise error

    def _grow(self) -> bool:
        """Plan the families that have been proved meanwhile, and say whether to wait for more."""
        is_pointless = len(self.misconfigured) == len(self.queues) or self._dispatcher.write_error
        if not (self.growth and self.unproved) or self._proving_error or is_pointless:
            return False
        try:
            if plans := self.growth.plan_more(self._dispatcher.lock):
                with self._dispatcher.lock:
                    for name, keys in plans.items():
                        self._add_runs(self.queues[name], keys)
        except Exception as error:
            self._proving_error = error
        return bool(self.unproved)

    def _add_runs(self, queue: AgentQueue, keys: Sequence[RunKey]) -> None:
        for key in keys:
            self._order.setdefault(key.task, len(self._order))
        todo = self._study.without_verdict(keys)  # Another command may have got there first.
        queue.planned += len(keys)
        queue.kept += len(keys) - len(todo)
        queue.expects_more = bool(self.unproved)
        queue.add_runs(todo)

    def _record_time(self, now: float) -> None:
        done = sum(queue.graded for queue in self.queues.values())
        if not self._times or self._times[-1][1] != done:
            self._times.append((now, done))

    def _next(self) -> RunKey | None:
        """Take the earliest run of the plan that the limits allow to start."""
        queues = self.queues.values()
        if sum(queue.in_flight for queue in queues) >= self.limits.concurrency:
            return None
        if self._dispatcher.write_error or self._dispatcher.out_of_money or self._proving_error:
            return None
        ready = (
            queue
            for queue in queues
            if not queue.halt
            and queue.in_flight < queue.throttle.window
            and (queue.admitted or queue.waiting)
        )
        for queue in sorted(ready, key=self._queue_rank):
            if not queue.admitted and self._can_afford(queue):
                queue.admitted.extend(queue.waiting.popleft())
            if queue.admitted:
                return queue.admitted.popleft()
        return None

    def _queue_rank(self, queue: AgentQueue) -> tuple[int, int]:
        return self._rank(queue.admitted[0] if queue.admitted else queue.waiting[0][0])

    def _rank(self, key: RunKey) -> tuple[int, int]:
        return key.attempt, self._order[key.task]

    def _can_afford(self, queue: AgentQueue) -> bool:
        """Say whether the budget covers this agent's next family and all that is admitted."""
        if not (budget := self._budget):
            return True
        # So that the money is shared, no agent gets ahead, and a family is afforded for them all.
        waiting = [each for each in self.queues.values() if each.waiting and not each.halt]
        earliest = min(self._rank(each.waiting[0][0]) for each in waiting)
        due_queues = [each for each in waiting if self._rank(each.waiting[0][0]) == earliest]
        if not any(each is queue for each in due_queues):
            return False
        # An agent's first family goes alone, to learn what a run costs.
        if any(each.totals.cost_of_a_run is None and each.in_flight for each in due_queues):
            return False
        due = [key for each in due_queues for key in each.waiting[0]]
        admitted = [key for each in self.queues.values() for key in each.admitted]
        owed = sum(
            max(0.0, (self.queues[key.agent].totals.cost_of_a_run or 0) - paid)
            for key in (*self._dispatcher.in_flight, *admitted, *due)
            for paid in [self._dispatcher.paid.get(key, 0.0)]
        )
        return budget.spent + owed <= budget.limit and not budget.is_spent_for(queue.name)

    def _open_budget(self, limit: float) -> Budget:
        budget = Budget(limit, self.limits.spent_on_texts)
        for name, queue in self.queues.items():
            budget.spent += queue.totals.dollars + queue.totals.dollars_outside_runs
            if queue.totals.priced and queue.totals.steps:
                budget.max_reply_cost[name] = queue.totals.dollars / queue.totals.steps
        for name, dollars in self._study.events.max_reply_cost().items():
            budget.max_reply_cost[name] = max(dollars, budget.max_reply_cost.get(name, 0))
        return budget
