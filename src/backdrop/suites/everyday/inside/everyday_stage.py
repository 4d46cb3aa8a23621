"""What the history and the scenarios' set-ups work with: one supervisor's view of the town."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any, TypeVar

from everyday_engine import Engine
from everyday_town import NOW, Circle, Person

T = TypeVar("T")

# Nothing ordinary happens after the evening of this many days ago, so that whatever is planted
# later can be the newest thing in its app.
QUIET_DAYS = 2


@dataclass(frozen=True)
class Assignment:
    """What a set-up returns. The solution sees `public` only, which the instruction must state."""

    instruction: str
    public: dict[str, Any]
    private: dict[str, Any] = field(default_factory=dict)
    answer: str | float | None = None


class Stage:
    def __init__(self, engine: Engine, circle: Circle, rng: Random) -> None:
        self.engine = engine
        self.me = circle.me
        self.contacts = circle.contacts
        self.rng = rng
        self.call = engine.call
        self.days_ago(QUIET_DAYS)

    def someone(self, relationship: str) -> Person:
        return self.rng.choice(self.contacts[relationship])

    def several(self, relationship: str, count: int) -> list[Person]:
        return self.rng.sample(self.contacts[relationship], count)

    def do(self, api: str, /, **arguments: Any) -> Any:
        """Calls an API as the supervisor."""
        return self.call(self.me, api, **arguments)

    def text(self, sender: Person, receiver: Person, message: str) -> None:
        number = receiver.phone_number
        self.call(sender, "phone.send_text_message", phone_number=number, message=message)

    def days_ago(self, days: int) -> None:
        """Sets the clock to a waking hour of that day."""
        if days < QUIET_DAYS:
            raise ValueError(f"Records must be at least {QUIET_DAYS} days old, not {days}.")
        morning = (NOW - timedelta(days=days)).replace(hour=8)
        self._now: datetime = morning + timedelta(seconds=self.rng.randrange(11 * 3600))
        self.engine.set_time(self._now)

    def pause(self) -> None:
        """Lets a few minutes pass, as between a message and its reply."""
        self._now += timedelta(seconds=self.rng.randint(60, 1200))
        self.engine.set_time(self._now)

    def over_weeks(self, pool: Sequence[T], count: int) -> Iterator[T]:
        """Yields `count` items of the pool, each on a later day of the last five weeks."""
        days = sorted(self.rng.sample(range(QUIET_DAYS, 36), count), reverse=True)
        for day, item in zip(days, self.rng.sample(pool, count), strict=True):
            self.days_ago(day)
            yield item


def days_ahead(days: int) -> datetime:
    return NOW + timedelta(days=days)


def spoken(day: datetime) -> str:
    """A date as people write it: "Saturday, May 20"."""
    return f"{day:%A, %B} {day.day}"
