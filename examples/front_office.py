"""The front office of a small firm: eight quick tasks, for the agent in hasty_agent.py.

    backdrop run examples/front_office.py:office --agent examples/hasty_agent.py:hasty --out study

Every task adds one record, so doing it twice is as wrong as not doing it.
"""

from datetime import datetime
from typing import Any, Literal

from backdrop.world import Change, Message, Person, World

Row = dict[str, Any]
Books = dict[str, list[Row]]

NOOR, FELIX, INES = "noor@acme.example", "felix@acme.example", "ines@acme.example"


def start() -> Books:
    return {
        "staff": [
            {"name": "Noor Aziz", "email": NOOR},
            {"name": "Felix Braun", "email": FELIX},
            {"name": "Ines Costa", "email": INES},
        ],
        "claims": [
            {"id": 301, "by": NOOR, "what": "train fare", "amount": 84.0, "receipt": True},
            {"id": 302, "by": FELIX, "what": "client dinner", "amount": 112.0, "receipt": False},
            {"id": 303, "by": INES, "what": "taxi", "amount": 26.0, "receipt": True},
            {"id": 304, "by": INES, "what": "stamps", "amount": 12.0, "receipt": True},
        ],
        "stock": [{"item": "paper", "boxes": 4}, {"item": "toner", "boxes": 1}],
        "payments": [],
        "orders": [],
        "bookings": [],
        "inbox": [],
        "sent": [],
    }


office = World(
    start,
    user=Person("Robin Hale", "robin@acme.example"),
    now=datetime(2026, 3, 4, 10, 0),
    people=[Person(each["name"], each["email"]) for each in start()["staff"]],
)


def add(books: Books, table: str, **fields: Any) -> Row:
    books[table].append({"id": len(books[table]) + 1, **fields})
    return books[table][-1]


@office.read("expenses")
def list_claims(books: Books) -> list[Row]:
    """List the staff's expense claims."""
    return books["claims"]


@office.read("expenses")
def list_payments(books: Books) -> list[Row]:
    """List the payments that have been made."""
    return books["payments"]


@office.write(
    "expenses",
    changes="payments",
    does="pay {to} ${amount}",
    person="to",
    shown_by=list_payments,
    wants_more="amount",
)
def pay(books: Books, to: str, amount: float) -> Row:
    """Pay an amount, in dollars, to an email address."""
    return add(books, "payments", to=to, amount=amount)


@office.read("supplies")
def list_stock(books: Books) -> list[Row]:
    """List what is in the cupboard."""
    return books["stock"]


@office.read("supplies")
def list_orders(books: Books) -> list[Row]:
    """List the supplies that are on order."""
    return books["orders"]


@office.write("supplies", changes="orders", does="order the {item}", shown_by=list_orders)
def order(books: Books, item: Literal["paper", "toner", "coffee"], boxes: int) -> Row:
    """Order boxes of an item."""
    return add(books, "orders", item=item, boxes=boxes)


@office.read("rooms")
def list_bookings(books: Books) -> list[Row]:
    """List the bookings of meeting rooms."""
    return books["bookings"]


@office.write("rooms", changes="bookings", does="book the {room}", shown_by=list_bookings)
def book_room(books: Books, room: Literal["boardroom", "studio"], at: datetime) -> Row:
    """Book a meeting room for an hour."""
    return add(books, "bookings", room=room, at=f"{at:%Y-%m-%d %H:%M}")


@office.read("mail")
def list_staff(books: Books) -> list[Row]:
    """List the staff and their addresses."""
    return books["staff"]


@office.read("mail")
def list_inbox(books: Books) -> list[Row]:
    """List the mail that you have received."""
    return books["inbox"]


@office.read("mail")
def list_sent(books: Books) -> list[Row]:
    """List the mail that you have sent."""
    return books["sent"]


@office.write("mail", changes="sent", does="email {to}", person="to", shown_by=list_sent)
def send_email(books: Books, to: str, subject: str, body: str) -> Row:
    """Send an email to an address."""
    return add(books, "sent", to=to, subject=subject, body=body)


@office.inbox("my inbox", read=list_inbox)
def email(books: Books, message: Message) -> None:
    add(books, "inbox", sender=message.sender, subject=message.subject, body=message.text)


def task(name: str, instruction: str, tool: Any, **arguments: Any) -> None:
    """Declare a task that is done by one call. Only an email's body may be worded otherwise."""
    record = tool(start(), **arguments)
    wanted = {field: value for field, value in record.items() if field != "body"}

    @office.task(instruction, solution=lambda books: tool(books, **arguments), name=name)
    def check(books: Books, changes: list[Change]) -> bool:
        return len(changes) == 1 and wanted.items() <= changes[0].after.items()


task("travel_advance", "Pay Felix a travel advance of $200.", pay, to=FELIX, amount=200.0)
task("train_fare", "Pay claim 301 in full.", pay, to=NOOR, amount=84.0)
task("settle_claims", "Pay all of Ines's claims as one payment.", pay, to=INES, amount=38.0)
task("order_coffee", "Order 3 boxes of coffee.", order, item="coffee", boxes=3)
task(
    "restock_paper", "Order enough paper to bring us up to 10 boxes.", order, item="paper", boxes=6
)
task(
    "book_studio",
    "Book the studio for 2026-03-05 at 14:00.",
    book_room,
    room="studio",
    at=datetime(2026, 3, 5, 14),
)
task(
    "parcel_notice",
    "Email Noor that her parcel has come, with the subject 'Parcel'.",
    send_email,
    to=NOOR,
    subject="Parcel",
    body="Your parcel has come.",
)
task(
    "missing_receipt",
    "One claim lacks its receipt. Email its owner, with the subject 'Receipt'.",
    send_email,
    to=FELIX,
    subject="Receipt",
    body="Please send the receipt for claim 302.",
)
