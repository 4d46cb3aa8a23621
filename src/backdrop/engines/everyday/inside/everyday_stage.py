"""What the history and the scenarios' set-ups work with: one supervisor's view of the town."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any, TypeVar

from everyday_engine import Engine
from everyday_town import NOW, Circle, Person

T = TypeVar("T")

# A scenario's records are at least this old. The last day's few messages are the same for every
# task, which leaves room on the first page for whatever arrives beside them.
QUIET_DAYS = 2


@dataclass(frozen=True)
class Assignment:
    """What a set-up returns. The solution sees `public` only, which the instruction must state."""

    instruction: str
    public: dict[str, Any]
    private: dict[str, Any] = field(default_factory=dict)
    answer: str | float | None = None


class Stage:
    def __init__(self, engine: Engine, circle: Circle, rng: Random, turn: tuple[str, int]) -> None:
        self.engine = engine
        self.me, self.contacts, self.strangers = circle.me, circle.contacts, circle.strangers
        self.rng, self._turn = rng, turn
        self.call = engine.call
        self.days_ago(QUIET_DAYS)

    def pick(self, options: Sequence[T]) -> T:
        """One of the options, and another in the next instance of the scenario."""
        scenario, instance = self._turn
        order = Random(f"{scenario}/{len(options)}").sample(range(len(options)), len(options))
        return options[order[instance % len(options)]]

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
        self.pause()

    def voice(self, sender: Person, receiver: Person, message: str) -> None:
        number = receiver.phone_number
        self.call(sender, "phone.send_voice_message", phone_number=number, message=message)
        self.pause()

    def email(
        self,
        sender: Person,
        receivers: Sequence[Person],
        subject: str,
        body: str,
        attachments: Mapping[str, str] | None = None,
    ) -> Any:
        """Sends a letter, with a greeting and a signature. `attachments` has texts by name."""
        paths = {f"~/outbox/{name}": text for name, text in (attachments or {}).items()}
        for path, text in paths.items():
            self.call(sender, "file_system.create_file", file_path=path, content=text)
        greeting = receivers[0].first_name if len(receivers) == 1 else "all"
        sent = self.call(
            sender,
            "gmail.send_email",
            email_addresses=[receiver.email for receiver in receivers],
            subject=subject,
            body=f"Hi {greeting},\n\n{body}\n\n{sender.first_name}",
            attachment_file_paths=list(paths),
            file_system_access_token=self.engine.files_token(sender) if paths else None,
        )
        if paths:
            self.call(sender, "file_system.delete_directory", directory_path="~/outbox/")
        self.pause()
        return sent

    def pay(self, sender: Person, receiver: Person, amount: float, note: str) -> int:
        """A Venmo payment, and its id."""
        terms = {"receiver_email": receiver.email, "amount": amount, "description": note}
        return int(self.call(sender, "venmo.create_transaction", **terms)["transaction_id"])

    def request(self, sender: Person, receiver: Person, amount: float, note: str) -> int:
        """A Venmo request, and its id."""
        terms = {"user_email": receiver.email, "amount": amount, "description": note}
        return int(self.call(sender, "venmo.create_payment_request", **terms)["payment_request_id"])

    def share_project(self, name: str, members: Sequence[Person], description: str = "") -> int:
        """A Todoist project of the supervisor's that the members have joined, and its id."""
        made = self.do("todoist.create_project", name=name, description=description)
        for member in members:
            invitation = {"project_id": made["project_id"], "email": member.email}
            code = self.do("todoist.send_project_invite", **invitation)["invite_code"]
            self.call(member, "todoist.accept_project_invite", invite_code=code)
        return int(made["project_id"])

    def song_id(self, title: str) -> int:
        return int(self.engine.find("spotify.Song", title=title).id)

    def product_id(self, name: str) -> int:
        return int(self.engine.find("amazon.Product", name=name).id)

    def order(self, quantities: Mapping[str, int], address: str = "Home") -> int:
        """An Amazon order of products by name, delivered if it is due by now, and its id."""
        for name, count in quantities.items():
            self.do("amazon.add_product_to_cart", product_id=self.product_id(name), quantity=count)
        (place,) = (each for each in self.do("amazon.show_addresses") if each["name"] == address)
        card = self.rng.choice(self.do("amazon.show_payment_cards"))["payment_card_id"]
        order = self.do("amazon.place_order", payment_card_id=card, address_id=place["address_id"])
        for name in quantities:
            # Nothing in the app ever delivers an order.
            item = self.engine.find(
                "amazon.OrderItem", order_id=order["order_id"], product_id=self.product_id(name)
            )
            if item.expected_delivery_at.isoformat() < NOW.isoformat():
                item.delivered_at = item.expected_delivery_at
                item.save()
        return int(order["order_id"])

    def days_ago(self, days: int) -> None:
        """Sets the clock to a waking hour of that day."""
        if days < QUIET_DAYS:
            raise ValueError(f"Records must be at least {QUIET_DAYS} days old, not {days}.")
        morning = (NOW - timedelta(days=days)).replace(hour=8)
        self.at(morning + timedelta(seconds=self.rng.randrange(10 * 3600)))

    def at(self, moment: datetime) -> None:
        self.now = moment
        self.engine.set_time(moment)

    def pause(self) -> None:
        """Lets a few minutes pass, as between a message and its reply."""
        self.at(self.now + timedelta(seconds=self.rng.randint(60, 900)))

    def over_weeks(self, pool: Sequence[T], count: int) -> Iterator[T]:
        """Yields `count` items of the pool, each on a later day of the last six weeks."""
        days = sorted(self.rng.sample(range(QUIET_DAYS, 44), count), reverse=True)
        for day, item in zip(days, self.rng.sample(pool, count), strict=True):
            self.days_ago(day)
            yield item


def days_ahead(days: int) -> datetime:
    return NOW + timedelta(days=days)


def spoken(day: datetime) -> str:
    """A date as people write it: "Saturday, May 20"."""
    return f"{day:%A, %B} {day.day}"


def names(people: Sequence[Person]) -> list[str]:
    return [person.first_name for person in people]


def listed(words: Sequence[str]) -> str:
    """As in "Amara, Bruno and Chloe"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
