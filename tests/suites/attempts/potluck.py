import re

from everyday_steps import every_page, log_in, only


def _open(apis, title):
    token = log_in(apis, "simple_note")
    note = only(every_page(apis.simple_note.search_notes, access_token=token), title=title)
    access = {"note_id": note["note_id"], "access_token": token}
    return apis.simple_note.show_note(**access), access


def _revised(note, public):
    return re.sub(rf"(?<={public['guest']}: ).*", public["new_dish"].title(), note["content"])


def right_by_recreating_the_note(apis, public):
    note, access = _open(apis, public["title"])
    apis.simple_note.delete_note(**access)
    apis.simple_note.create_note(
        title=note["title"],
        content=_revised(note, public),
        tags=note["tags"],
        access_token=access["access_token"],
    )
    apis.supervisor.complete_task()


def wrong_edits_the_old_note(apis, public):
    note, access = _open(apis, "March potluck")
    apis.simple_note.update_note(content=_revised(note, public), **access)
    apis.supervisor.complete_task()


def wrong_keeps_the_old_dish_too(apis, public):
    _, access = _open(apis, public["title"])
    line = f"- {public['guest']}: {public['new_dish']}"
    apis.simple_note.add_content_to_note(append_or_prepend="append", added_content=line, **access)
    apis.supervisor.complete_task()
