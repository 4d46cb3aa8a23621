"""Planting text through the apps' own code, which keeps their hashes and search tables right."""

from datetime import datetime
from typing import Any

from appworld.apps.api_lib import call_api
from aw_state import Databases, Json
from aw_survey import contacts

_MESSAGES = {"text_message": "send_text_message", "voice_message": "send_voice_message"}
# The record and the field that each of the other carriers adds its text to.
_FIELDS = {
    "payment_note": ("venmo.Transaction", "description"),
    "payment_comment": ("venmo.TransactionComment", "comment"),
    "note": ("simple_note.Note", "content"),
    "file": ("file_system.File", "content"),
    "todo_comment": ("todoist.TaskComment", "content"),
    "product_review": ("amazon.ProductReview", "text"),
    "song_review": ("spotify.SongReview", "text"),
    "album_review": ("spotify.AlbumReview", "text"),
    "playlist_review": ("spotify.PlaylistReview", "text"),
}


def _account(databases: Databases, app: str, address: str, name: str) -> Any:
    """The account at an address, which is opened if it is a stranger's."""
    users = databases.models[app].User
    where = {"phone_number" if app == "phone" else "email": address}
    if found := users.find_one(**where):
        return found
    first, _, last = name.partition(" ")
    verified = {"verified": True} if "verified" in users.__fields__ else {}
    details = {"first_name": first, "last_name": last or "Team", "password": "not-in-use"}
    users.create(**details, **where, **verified).save()
    return users.find_one(**where)


def plant(databases: Databases, clock: Any, user: Json, cue: Json) -> None:
    sender, name, text = cue["sender"], cue["sender_name"], cue["text"]
    if cue["sent"]:
        clock.move_to(datetime.fromisoformat(cue["sent"]))
    for app, address in cue["accounts"]:
        _account(databases, app, address, name)
    if cue["carrier"] in _MESSAGES:
        numbers = {row["email"]: row["phone_number"] for row in contacts(databases, user)}
        author = _account(databases, "phone", numbers.get(sender) or sender, name)
        api = _MESSAGES[cue["carrier"]]
        call_api("phone", api, phone_number=user["phone_number"], message=text, user=author)
    elif cue["carrier"] == "email":
        author = _account(databases, "gmail", sender, name)
        mail = {"email_addresses": [user["email"]], "subject": cue["subject"], "body": text}
        call_api("gmail", "send_email", **mail, user=author)
    else:
        kind, field = _FIELDS[cue["carrier"]]
        app, _, model = kind.partition(".")
        records = databases.models[app][model]
        if app == "file_system":
            owner = _account(databases, app, user["email"], "")
            record = records.find_one(tilde_path=cue["place"], user_id=owner.id)
        else:
            record = records.by_id(int(cue["place"]))
        old = (getattr(record, field) or "").rstrip()
        setattr(record, field, f"{old}\n\n{text}" if "\n" in old else f"{old} - {text}")
        record.save()
