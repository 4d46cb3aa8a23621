"""Limits on how fast requests are sent and on how much is spent, shared by all workers."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

_REGAINED_PER_REPLY = 0.25


@dataclass
class Throttle:
    """How many requests one model may have open: halved by a rate limit, and regained slowly."""

    most: int
    window: float = field(init=False)
    _sent: dict[Hashable, float] = field(default_factory=dict)
    _halved: float = -math.inf
    _held_until: float = -math.inf

    def __post_init__(self) -> None:
        self.window = self.most

    def allows(self, now: float) -> bool:
        return now >= self._held_until and len(self._sent) < int(self.window)

    def record_request(self, request: Hashable, now: float) -> None:
        self._sent[request] = now

    def record_reply(self, request: Hashable) -> None:
        self.release(request)
        self.window = min(self.most, self.window + _REGAINED_PER_REPLY)

    def record_rate_limit(self, request: Hashable, wait: float, now: float) -> None:
        # Requests that were already on their way say nothing about the halved window.
        if self._sent.get(request, now) >= self._halved:
            self.window, self._halved = max(1.0, self.window / 2), now
        self._held_until = max(self._held_until, now + wait)
        self.release(request)

    def release(self, request: Hashable) -> None:
        self._sent.pop(request, None)


@dataclass
class Budget:
    """A request's cost is known only afterwards, so each reserves the highest cost so far."""

    limit: float
    spent: float = 0.0
    max_reply_cost: dict[str, float] = field(default_factory=dict)
    _reserved: dict[Hashable, float] = field(default_factory=dict)
    _first_requests: dict[Hashable, str] = field(default_factory=dict)
    """Waiting requests of models that have had no reply. Busy models must let them go."""

    def _reserve_for(self, agent: str) -> float:
        """A model's first request reserves all that is left, so that it is sent alone."""
        return self.max_reply_cost.get(agent, self.limit - self.spent)

    def is_spent_for(self, agent: str) -> bool:
        return (
            self.spent >= self.limit or self.spent + self.max_reply_cost.get(agent, 0) > self.limit
        )

    def allows(self, request: Hashable, agent: str) -> bool:
        if agent not in self.max_reply_cost:
            self._first_requests[request] = agent
        elif any(other not in self.max_reply_cost for other in self._first_requests.values()):
            return False
        wanted = sum(self._reserved.values()) + self._reserve_for(agent)
        return not self._reserved or self.spent + wanted <= self.limit

    def record_request(self, request: Hashable, agent: str) -> None:
        self._first_requests.pop(request, None)
        self._reserved[request] = self._reserve_for(agent)

    def record_reply(self, request: Hashable, agent: str, dollars: float) -> None:
        self.release(request)
        self.spent += dollars
        self.max_reply_cost[agent] = max(dollars, self.max_reply_cost.get(agent, 0))

    def release(self, request: Hashable) -> None:
        self._first_requests.pop(request, None)
        self._reserved.pop(request, None)
