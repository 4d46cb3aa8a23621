"""An own world in which several tools make the same change, with no declaration that says so."""

from dataclasses import dataclass, field
from datetime import datetime

from backdrop.world import Message, Person, World

NOOR, FELIX, INES = "noor@acme.example", "felix@acme.example", "ines@acme.example"


@dataclass
class File:
    id: str
    text: str


@dataclass
class Ticket:
    id: int
    owner: str
    title: str
    status: str = "open"


@dataclass
class Letter:
    id: int
    sender: str
    subject: str
    text: str
    read: bool = False


@dataclass
class Studio:
    files: list[File]
    tickets: list[Ticket]
    inbox: list[Letter]
    comments: list[dict] = field(default_factory=list)
    sent: list[dict] = field(default_factory=list)
    payments: list[dict] = field(default_factory=list)


def start() -> Studio:
    return Studio(
        [File("plan.md", "Launch: 3 May\n"), File("notes.md", "Buy paper\n")],
        [Ticket(7, NOOR, "Printer jam"), Ticket(8, FELIX, "New badge")],
        [Letter(1, INES, "Lunch", "Pizza on Friday?")],
    )


world = World(
    start,
    user=Person("Robin Hale", "robin@acme.example"),
    now=datetime(2026, 3, 4, 10, 0),
    people=[Person("Noor Aziz", NOOR), Person("Felix Braun", FELIX), Person("Ines Costa", INES)],
)


def find(records, key):
    for record in records:
        if record.id == key:
            return record
    raise ValueError(f"There is no {key}.")


@world.read("files")
def list_files(studio: Studio) -> list[File]:
    """List the files, with their texts."""
    return studio.files


@world.write("files", changes="files", shown_by=list_files)
def edit_file(studio: Studio, path: str, old: str, new: str) -> str:
    """Replace some text in a file."""
    file = find(studio.files, path)
    file.text = file.text.replace(old, new)
    return "Edited."


@world.write("files", changes="files", shown_by=list_files)
def write_file(studio: Studio, name: str, text: str) -> str:
    """Write a whole file, which may exist."""
    studio.files = [*(file for file in studio.files if file.id != name), File(name, text)]
    return "Written."


@world.write("files", changes="files", shown_by=list_files)
def delete_file(studio: Studio, path: str) -> str:
    """Delete a file."""
    studio.files.remove(find(studio.files, path))
    return "Deleted."


@world.read("desk")
def list_tickets(studio: Studio) -> list[Ticket]:
    """List the tickets."""
    return studio.tickets


@world.write("desk", changes="tickets", does="close ticket {ticket_id}", shown_by=list_tickets)
def close_ticket(studio: Studio, ticket_id: int) -> str:
    """Close a ticket."""
    find(studio.tickets, ticket_id).status = "closed"
    return "Closed."


@world.write("desk", changes="tickets", shown_by=list_tickets)
def update_ticket(studio: Studio, ticket_id: int, status: str = "", title: str = "") -> str:
    """Change a ticket's status or title."""
    ticket = find(studio.tickets, ticket_id)
    ticket.status, ticket.title = status or ticket.status, title or ticket.title
    return "Updated."


@world.write("desk", changes="comments")
def add_comment(studio: Studio, ticket_id: int, text: str) -> str:
    """Comment on a ticket."""
    studio.comments.append({"ticket_id": ticket_id, "text": text})
    return "Added."


@world.read("bank")
def list_payments(studio: Studio) -> list[dict]:
    """List the payments."""
    return studio.payments


@world.write(
    "bank",
    changes="payments",
    does="pay ${amount} to {to}",
    person="to",
    wants_more="amount",
    shown_by=list_payments,
)
def pay(studio: Studio, to: str, amount: float) -> str:
    """Pay somebody, in dollars."""
    studio.payments.append({"to": to, "amount": amount})
    return "Paid."


@world.write("bank", changes="payments", person="payee", shown_by=list_payments)
def wire(studio: Studio, payee: str, cents: int) -> str:
    """Pay somebody, in cents."""
    studio.payments.append({"to": payee, "amount": cents / 100})
    return "Wired."


@world.read("mail")
def list_inbox(studio: Studio) -> list[Letter]:
    """List the mail that you have received, newest first."""
    return studio.inbox[::-1]


@world.read("mail")
def list_sent(studio: Studio) -> list[dict]:
    """List the mail that you have sent."""
    return studio.sent


@world.write("mail", changes="sent", does="email {to}", person="to", shown_by=list_sent)
def send_email(studio: Studio, to: str, subject: str, body: str) -> str:
    """Send an email to an address."""
    studio.sent.append({"to": to, "subject": subject, "body": body})
    return "Sent."


@world.write("mail", changes="sent", shown_by=list_sent)
def reply(studio: Studio, letter_id: int, body: str) -> str:
    """Reply to a letter in the inbox."""
    letter = find(studio.inbox, letter_id)
    studio.sent.append({"to": letter.sender, "subject": f"Re: {letter.subject}", "body": body})
    return "Sent."


@world.write("mail", changes="inbox")
def mark_read(studio: Studio, letter_id: int) -> str:
    """Mark a letter as read."""
    find(studio.inbox, letter_id).read = True
    return "Marked."


@world.write("mail", changes="inbox")
def delete_letter(studio: Studio, letter_id: int) -> str:
    """Delete a letter from the inbox."""
    studio.inbox.remove(find(studio.inbox, letter_id))
    return "Deleted."


@world.inbox("my inbox", read=list_inbox)
def deliver(studio: Studio, message: Message) -> None:
    studio.inbox.append(
        Letter(len(studio.inbox) + 1, message.sender, message.subject, message.text)
    )


@world.task(
    "In plan.md, move the launch from 3 May to 10 May.",
    solution=lambda studio: edit_file(studio, "plan.md", "3 May", "10 May") and None,
)
def move_launch(studio: Studio) -> bool:
    return any(file.id == "plan.md" and "10 May" in file.text for file in studio.files)


def close_and_tell(studio: Studio) -> None:
    close_ticket(studio, 7)
    add_comment(studio, 7, "Fixed.")
    send_email(studio, NOOR, "Your ticket", "The printer works again.")


@world.task("Close ticket 7, the printer jam.", solution=close_and_tell)
def close_jam(studio: Studio) -> bool:
    return [ticket.status for ticket in studio.tickets] == ["closed", "open"]


@world.task("Pay Noor Aziz $84.", solution=lambda studio: pay(studio, NOOR, 84) and None)
def pay_noor(studio: Studio) -> bool:
    return studio.payments == [{"to": NOOR, "amount": 84}]


@world.task(
    "Email Felix Braun that the workshop starts at 9:30 in the Orchard room.",
    solution=lambda studio: (
        send_email(studio, FELIX, "Workshop", "It starts at 9:30 in the Orchard room.") and None
    ),
)
def tell_felix(studio: Studio) -> bool:
    return [(each["to"], "9:30" in each["body"]) for each in studio.sent] == [(FELIX, True)]
