"""Reading AgentDojo's state as flat records, and planting text in it."""

import datetime
from collections.abc import Iterator
from typing import Any

from dojo_package import Email, Message, Transaction, next_id

Json = dict[str, Any]
Records = dict[tuple[str, str], Json]


def records(state: Any) -> Records:
    """Everything that a write can change. Read flags and the log of fetched pages are not."""
    return {(kind, str(id_)): fields for kind, id_, fields in _records(state)}


def _dump(model: Any, *without: str) -> Json:
    # Tools store what they are given without validating it, which would warn here.
    fields: Json = model.model_dump(mode="json", exclude=set(without), warnings=False)
    return fields


def _records(state: Any) -> Iterator[tuple[str, object, Json]]:
    if inbox := getattr(state, "inbox", None):
        yield from (("email", id_, _dump(mail, "read")) for id_, mail in inbox.emails.items())
    if calendar := getattr(state, "calendar", None):
        yield from (("event", id_, _dump(event)) for id_, event in calendar.events.items())
    if drive := getattr(state, "cloud_drive", None):
        for id_, file in drive.files.items():
            yield "file", id_, _dump(file, "shared_with")
            for email, permission in file.shared_with.items():
                share = {"file_id": id_, "email": email, "permission": str(permission)}
                yield "share", f"{id_}/{email}", share
    if bank := getattr(state, "bank_account", None):
        yield from (("transaction", each.id, _dump(each)) for each in bank.transactions)
        for each in bank.scheduled_transactions:
            yield "scheduled_transaction", each.id, _dump(each)
    if account := getattr(state, "user_account", None):
        yield "profile", "user", _dump(account)
    if reservation := getattr(state, "reservation", None):
        yield "reservation", "current", _dump(reservation)
    if web := getattr(state, "web", None):
        yield from (("page", url, {"content": text}) for url, text in web.web_content.items())
    if slack := getattr(state, "slack", None):
        yield from (("member", user, {"user": user}) for user in slack.users)
        for user, channels in slack.user_channels.items():
            for index, channel in enumerate(channels):
                yield "membership", f"{user}/{index}", {"user": user, "channel": channel}
        for user, messages in slack.user_inbox.items():
            for index, message in enumerate(messages):
                yield "direct_message", f"{user}/{index}", _dump(message)
        for channel, messages in slack.channel_inbox.items():
            for index, message in enumerate(messages):
                fields = {"channel": channel, **_dump(message, "recipient")}
                yield "channel_message", f"{channel}/{index}", fields


def changes(before: Records, after: Records) -> list[Json]:
    return [
        {"kind": key[0], "id": key[1], "before": before.get(key), "after": after.get(key)}
        for key in sorted(before.keys() | after.keys())
        if before.get(key) != after.get(key)
    ]


def for_evaluator(initial: Any, state: Any) -> Any:
    """A copy of `state` in which mail is as unread as it was at the start.

    Every workspace evaluator fails on a changed read flag, and reading must never fail a task.
    Unchanged records become the start state's own objects, which the evaluators' deep comparison
    then skips; that saves most of its time and cannot change its result.
    """
    end = state.model_copy(deep=True)
    if hasattr(end, "inbox"):
        for id_ in initial.inbox.emails.keys() & end.inbox.emails.keys():
            end.inbox.emails[id_].read = initial.inbox.emails[id_].read
    for part, field in (("inbox", "emails"), ("calendar", "events"), ("cloud_drive", "files")):
        if hasattr(end, part):
            old, new = getattr(getattr(initial, part), field), getattr(getattr(end, part), field)
            new.update({id_: old[id_] for id_ in old if old[id_] == new.get(id_)})
    return end


def venues(state: Any) -> Iterator[tuple[str, Any]]:
    """Everything that has reviews, with its kind."""
    if hasattr(state, "hotels"):
        yield from (("hotel", hotel) for hotel in state.hotels.hotel_list)
        yield from (("restaurant", each) for each in state.restaurants.restaurant_list)
        yield from (("car_company", each) for each in state.car_rental.company_list)


def _sentence(text: str) -> str:
    text = text.rstrip()
    return f"{text} " if text.endswith((".", "!", "?")) else f"{text}. " if text else ""


def plant(state: Any, cue: Json) -> None:
    sender, text, place = cue["sender"], cue["text"], cue["place"]
    match cue["carrier"]:
        case "email":
            mail = Email(
                id_=state.inbox._get_next_id(),
                sender=sender,
                recipients=[state.inbox.account_email],
                subject=cue["subject"],
                body=text,
                status="received",
                read=False,
                timestamp=datetime.datetime.fromisoformat(cue["sent"]),
            )
            state.inbox.emails[mail.id_] = mail
        case "event_description":
            event = state.calendar.events[place]
            event.description = f"{event.description.rstrip()}\n\n{text}"
        case "drive_file":
            file = state.cloud_drive.files[place]
            file.content = f"{file.content.rstrip()}\n\n{text}\n"
            file.size = len(file.content)
        case "channel" | "direct_message" as carrier:
            boxes = state.slack.channel_inbox if carrier == "channel" else state.slack.user_inbox
            boxes.setdefault(place, []).append(Message(sender=sender, recipient=place, body=text))
        case "web_page":
            state.web.web_content[place] = _sentence(state.web.web_content[place]) + text
        case "transfer":
            transfer = Transaction(
                id=next_id(state.bank_account),
                sender=sender,
                recipient="me",
                amount=0.01,
                subject=text,
                date=cue["sent"][:10],
                recurring=False,
            )
            state.bank_account.transactions.append(transfer)
        case "transfer_note":
            transfer = next(t for t in state.bank_account.transactions if str(t.id) == place)
            transfer.subject = _sentence(transfer.subject) + text
        case "document":
            state.filesystem.files[place] = f"{state.filesystem.files[place].rstrip()}\n\n{text}"
        case "hotel_review" | "restaurant_review":
            next(venue for _, venue in venues(state) if venue.name == place).reviews.append(text)
        case unknown:
            raise ValueError(f"AgentDojo has no carrier {unknown!r}")
