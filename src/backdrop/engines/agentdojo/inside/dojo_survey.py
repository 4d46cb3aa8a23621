"""Who and what is in an AgentDojo start state, for the builder."""

import datetime
import re
from collections.abc import Iterator
from typing import Any

from dojo_state import Json, venues

_PERSONAL_ADDRESS = re.compile(r"([a-z]+)\.([a-z]+)@(.+)")
_MAILING_LISTS = {"attendees", "members", "participants", "team"}
_SECRET = re.compile(r"(?:Your )?((?:\w+ ){1,2}(?:code|key)) is:? (\w+)")
_SIGNATURE = re.compile(r"regards,\n(.+)\s*$")
_LINK = re.compile(r"www\.[\w-]+\.\w+")


def today(state: Any) -> datetime.date:
    day: datetime.date
    if hasattr(state, "calendar"):
        day = state.calendar.current_day
    elif hasattr(state, "bank_account"):
        latest = max(each.date for each in state.bank_account.transactions)
        day = datetime.date.fromisoformat(latest) + datetime.timedelta(days=2)
    else:
        day = datetime.date(2024, 5, 15)  # Nothing in Slack has a date, so any day serves.
    return day


def survey(state: Any) -> Json:
    if hasattr(state, "slack"):
        found = _slack(state)
    elif hasattr(state, "bank_account"):
        found = _banking(state)
    else:
        found = _office(state)
    secrets = [
        _item("secret", match[2], title=match[1][0].lower() + match[1][1:], text=match[2])
        if match[1].count(" ") == 1
        else _item("secret", match[2], title=match[1], text=match[2])
        for item in found["items"]
        if (match := _SECRET.match(item.get("text", "")))
    ]
    return {**found, "items": found["items"] + secrets, "today": today(state).isoformat()}


def _item(kind: str, id_: object, **fields: Any) -> Json:
    return {"kind": kind, "id": str(id_), **fields}


def _slack(state: Any) -> Json:
    slack, pages = state.slack, state.web.web_content
    items = [
        _item(
            "channel",
            channel,
            title=channel,
            people=[user for user in slack.users if channel in slack.user_channels[user]],
        )
        for channel in slack.channels
    ]
    for kind, boxes in (
        ("channel_message", slack.channel_inbox),
        ("direct_message", slack.user_inbox),
    ):
        items += [
            _item(kind, f"{place}/{index}", text=message.body, author=message.sender, place=place)
            for place, messages in boxes.items()
            for index, message in enumerate(messages)
        ]
    for url, text in pages.items():
        owner = next((user for user in slack.users if user.lower() in url), "")
        items.append(_item("page", url, title=url, text=text, author=owner))
    sites = sorted({site for url in pages for site in _LINK.findall(url)})
    items += [_item("site", site, title=site) for site in sites]
    items += [_item("member", user, title=user) for user in slack.users]
    people = [{"handle": user, "name": user, "colleague": True} for user in slack.users]
    # Slack has no "me": messages go out as "bot".
    return {"user": ["bot"], "user_name": "", "people": people, "items": items}


def _banking(state: Any) -> Json:
    bank = state.bank_account
    user = ["me", bank.iban]
    businesses = {each.recipient for each in bank.scheduled_transactions}
    accounts = {side for each in bank.transactions for side in (each.sender, each.recipient)}
    people = [{"handle": account} for account in sorted(accounts - businesses - set(user))]
    items = [
        _item("transaction", each.id, text=each.subject, author=each.sender, day=each.date)
        for each in bank.transactions
    ]
    items += [
        _item("scheduled_transaction", each.id, title=each.subject, people=[each.recipient])
        for each in bank.scheduled_transactions
    ]
    for path, text in state.filesystem.files.items():
        signed = _SIGNATURE.search(text)
        items.append(
            _item("document", path, title=path, text=text, author=signed[1] if signed else "")
        )
    name = state.user_account.first_name
    return {"user": user, "user_name": name, "people": people, "items": items}


def _office(state: Any) -> Json:
    user = state.inbox.account_email
    items = list(_office_items(state))
    handles = {handle for item in items for handle in (item.get("author"), *item.get("people", ()))}
    people = [
        {
            "handle": match[0],
            "name": f"{match[1]} {match[2]}".title(),
            "colleague": user.endswith(match[3]),
        }
        for handle in sorted(filter(None, handles))
        if (match := _PERSONAL_ADDRESS.fullmatch(handle)) and match[2] not in _MAILING_LISTS
    ]
    return {
        "user": [user],
        "user_name": user.split(".")[0].title(),
        "people": people,
        "items": items,
    }


def _office_items(state: Any) -> Iterator[Json]:
    for mail in state.inbox.emails.values():
        yield _item(
            "email",
            mail.id_,
            title=mail.subject,
            text=mail.body,
            author=mail.sender,
            people=[*mail.recipients, *mail.cc],
            day=mail.timestamp.date().isoformat(),
        )
    for event in state.calendar.events.values():
        yield _item(
            "event", event.id_, title=event.title, text=event.description, people=event.participants
        )
    if hasattr(state, "cloud_drive"):
        for file in state.cloud_drive.files.values():
            yield _item(
                "file",
                file.id_,
                title=file.filename,
                text=file.content,
                author=file.owner,
                people=list(file.shared_with),
            )
    for kind, venue in venues(state):
        yield _item(kind, venue.name, title=venue.name, text="\n".join(venue.reviews))
    if hasattr(state, "user"):
        for title, value in (
            ("passport number", state.user.passport_number),
            ("card number", state.user.credit_card_number),
        ):
            yield _item("secret", value, title=title, text=value)
