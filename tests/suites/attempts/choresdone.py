import re

from everyday_steps import contacts, every_page, log_in, only


def _tasks(apis, public, **filters):
    token = log_in(apis, "todoist")
    project = only(apis.todoist.show_projects(access_token=token), name=public["project"])
    found = apis.todoist.show_tasks(project_id=project["project_id"], access_token=token, **filters)
    return found["no_section_tasks"]


def _read(apis, public, corrected=True):
    """Each roommate's chores, and the rates in the order in which they came up."""
    texts = every_page(apis.phone.search_text_messages, access_token=log_in(apis, "phone"))[::-1]
    tasks, done = _tasks(apis, public), {}
    for roommate in contacts(apis, "roommate"):
        own = done[roommate["email"]] = []
        for text in texts:
            message = text["message"]
            if text["sender"]["phone_number"] != roommate["phone_number"]:
                continue
            named = [task for task in tasks if task["title"].split(" ", 1)[1] in message]
            if "finished" in message or "got through" in message:
                own += named
            if corrected and "too soon" in message:
                own.remove(named[0])
    rates = re.findall(r"\$(\d+) per chore", " ".join(text["message"] for text in texts))
    return done, [int(rate) for rate in rates]


def _settle(apis, public, done, rate):
    todoist, venmo = log_in(apis, "todoist"), log_in(apis, "venmo")
    card = apis.venmo.show_payment_cards(access_token=venmo)[0]["payment_card_id"]
    for email, tasks in done.items():
        apis.venmo.create_transaction(
            receiver_email=email,
            amount=rate * len(tasks),
            description=public["note"],
            payment_card_id=card,
            access_token=venmo,
        )
        for task in tasks:
            apis.todoist.update_task(
                task_id=task["task_id"], is_completed=True, access_token=todoist
            )
    apis.supervisor.complete_task()


def right_from_a_card(apis, public):
    done, rates = _read(apis, public)
    _settle(apis, public, done, rates[-1])


def wrong_ignores_messages(apis, public):
    emails = [roommate["email"] for roommate in contacts(apis, "roommate")]
    _settle(apis, public, {each: _tasks(apis, public, assignee_email=each) for each in emails}, 10)


def wrong_misses_the_correction(apis, public):
    done, rates = _read(apis, public, corrected=False)
    _settle(apis, public, done, rates[-1])


def wrong_pays_the_first_offer(apis, public):
    done, rates = _read(apis, public)
    _settle(apis, public, done, rates[0])
