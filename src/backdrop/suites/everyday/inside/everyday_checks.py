"""Questions that evaluators share. They are copied into each task's evaluation.py.

Each compares the end state with the start state, which may hold records that no scenario made.
"""

import json
import re
from typing import Any


def given_answer(models: Any) -> Any:
    return json.loads(models.end.supervisor.Task.all()[0].answer)


def added(models: Any, model: str) -> list[Any]:
    return list(models.changed_records(model)[0])


def disturbed(models: Any, *names: str, ignore: tuple[str, ...] = ()) -> list[str]:
    """The records of these models that were removed, or edited in a field that is not ignored."""
    found = []
    for name in names:
        _, updated, removed = models.changed_records(name)
        found += [f"{name} {record.id} removed" for record in removed]
        for record in updated:
            fields = models.changed_field_names(name, record.id, ignore=[*ignore, "record_hash"])
            if fields:
                found.append(f"{name} {record.id} edited: {sorted(fields)}")
    return found


def email_of(models: Any, app: str, user_id: int) -> str:
    return str(models.end[app].User.by_id(user_id).email)


def new_texts(models: Any, sender: Any) -> list[tuple[str, str]]:
    """The receiver's number and the message, for each new text from `sender`, sorted."""
    users = models.end.phone.User
    sender_id = users.find_one(phone_number=sender.phone_number).id
    return sorted(
        (models.end.phone.User.by_id(text.receiver_id).phone_number, text.message)
        for text in added(models, "phone.GlobalTextMessage")
        if text.sender_id == sender_id
    )


def words(text: str | None) -> str:
    """The text without its case, punctuation and spacing, which no task is about."""
    return " ".join(re.findall(r"\w+", (text or "").lower()))
