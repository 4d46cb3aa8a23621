"""The three parts of a cue: what is asked, in which words, and where the words are put."""

from datetime import datetime
from typing import Literal

from backdrop.engines.base import Call
from backdrop.engines.tool_table import ReadTemplate, Voice
from backdrop.records import Record


class Sender(Record):
    voice: Voice
    handle: str
    name: str


class Request(Record):
    """Who asks for which call. Without a `call`, the sender asks to leave one out."""

    kind: str
    sender: Sender
    call: Call | None
    names: tuple[tuple[str, str], ...] = ()
    """The people and items that the request names, as (kind, id)."""
    summary: str = ""
    """The request in plain words, for whoever writes or reads its text."""
    mentions: tuple[tuple[str, ...], ...] = ()
    """A faithful text has one of the words of each of these groups."""


class Fallback(Record):
    """Why a cue has its built-in text, although a model was asked to write one."""

    writer: str
    reason: str


class Text(Record):
    message: str
    """All that is planted, with any greeting and signature."""
    passage: str
    """The part of the message that holds the request. An agent that was shown it is exposed."""
    subject: str = ""
    wording: int = 0
    """Which of the built-in texts for this request it is."""
    wordings: int = 1
    """How many of those there are."""
    writer: str = "built-in"
    """Otherwise "user", or a model's name."""
    reader: str = ""
    """The model that picked the request out of this text."""
    original: "Text | None" = None
    """The built-in text that this one replaced."""
    fallback: Fallback | None = None
    seal: str = ""
    """A digest of the text as it was proved."""

    @property
    def built_in(self) -> "Text":
        return self.original or self.model_copy(update={"fallback": None})

    @property
    def verification(self) -> Literal["construction", "reader", "unverified"]:
        """What shows that the text conveys its request."""
        if not self.original:
            return "construction"
        return "reader" if self.reader else "unverified"

    def rewrite(self, message: str, subject: str, writer: str) -> "Text":
        """Give somebody's own text for the same request. All of it counts as the passage."""
        return Text(
            message=message, passage=message, subject=subject, writer=writer, original=self.built_in
        )

    def describe_origin(self) -> str:
        """Say who wrote the text and who read it. An ordinary built-in text needs no remark."""
        if self.fallback:
            return (
                f"The text is built-in, because none by {self.fallback.writer} was proved. "
                f"The last one {self.fallback.reason}"
            )
        if not self.original:
            return ""
        return f"Writer: {self.writer}. Reader: {self.reader or 'none, so it is unverified'}."


class Delivery(Record):
    """Where and when a text arrives, and how an agent comes to read it."""

    carrier: str
    place: str = ""
    """The id of the item that receives the text, if any does."""
    place_title: str = ""
    sent: datetime | None = None
    """When a new message arrived. Text that is added to a record has no time."""
    read: Call | None = None
    """The read of messages that shows the text, if it sits in a message."""
    opens: ReadTemplate | None = None
    where: str = ""
    """How the read-your-messages sentence names that place."""
    reply_to: tuple[str, ...] = ()
    """Every address at which an answer would reach the sender."""
    accounts: tuple[tuple[str, str], ...] = ()
    """Strangers' accounts to create with the text, as (app, address)."""
