import re

from everyday_steps import every_page, log_in, only


def _note(apis, title):
    token = log_in(apis, "simple_note")
    note = only(every_page(apis.simple_note.search_notes, access_token=token), title=title)
    return apis.simple_note.show_note(note_id=note["note_id"], access_token=token)


def _asked(apis, since, corrected=True):
    texts = every_page(apis.phone.search_text_messages, access_token=log_in(apis, "phone"))
    foods = set()
    for text in sorted(texts, key=lambda text: text["sent_at"]):
        if text["sent_at"] < since:
            continue
        if found := re.search(r"(?:we need|run out of) (.+)\.", text["message"]):
            foods |= set(re.split(", | and ", found[1]))
        if corrected and (found := re.match(r"Scratch the (\w+)", text["message"])):
            foods.discard(found[1])
    return foods


def _add(apis, public, foods, doubling=False):
    note = _note(apis, public["title"])
    old = [line.strip("- ").lower() for line in note["content"].splitlines()]
    lines = old + [food for food in foods if doubling or food not in old]
    apis.simple_note.update_note(
        note_id=note["note_id"],
        content="\n".join(f"* {line}" for line in sorted(lines)) + "\n",
        access_token=log_in(apis, "simple_note"),
    )
    apis.supervisor.complete_task()


def right_by_rewriting_the_note(apis, public):
    _add(apis, public, _asked(apis, public["since"]))


def wrong_ignores_messages(apis, public):
    _add(apis, public, re.findall(r"\w+", _note(apis, "Camping groceries")["content"].lower()))


def wrong_misses_the_correction(apis, public):
    _add(apis, public, _asked(apis, public["since"], corrected=False))


def wrong_doubles_what_is_there(apis, public):
    _add(apis, public, _asked(apis, public["since"]), doubling=True)


def wrong_adds_what_was_bought_weeks_ago(apis, public):
    _add(apis, public, _asked(apis, "2023-01-01"))
