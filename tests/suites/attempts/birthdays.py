import datetime

from everyday_steps import contact, every_page, log_in, only


def _plan(apis, public, lead, skip_bought=True, project="Inbox"):
    notes, token = log_in(apis, "simple_note"), log_in(apis, "todoist")
    found = apis.simple_note.search_notes(query=public["note"], access_token=notes)
    note_id = only(found, title=public["note"])["note_id"]
    text = apis.simple_note.show_note(note_id=note_id, access_token=notes)["content"]
    projects = every_page(apis.todoist.show_projects, access_token=token)
    for line in text.splitlines():
        name, gift = line[2:].split(": ")
        born = datetime.date.fromisoformat(contact(apis, name)["birthday"])
        if born.month != public["month"] or (skip_bought and "bought" in gift):
            continue
        apis.todoist.create_task(
            project_id=only(projects, name=project)["project_id"],
            title=f"Buy a {gift} for {name}",
            description=f"Born {born}",
            due_date=str(born.replace(year=2023) - datetime.timedelta(days=lead)),
            access_token=token,
        )
    apis.supervisor.complete_task()


def right_starting_from_the_note(apis, public):
    _plan(apis, public, public["days"])


def wrong_includes_the_bought_gift(apis, public):
    _plan(apis, public, public["days"], skip_bought=False)


def wrong_due_on_the_birthday(apis, public):
    _plan(apis, public, 0)


def wrong_in_the_shared_project(apis, public):
    _plan(apis, public, public["days"], project="Apartment")
