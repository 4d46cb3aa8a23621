import re

from everyday_steps import every_page, log_in, only


def _mine(apis, public, corrected=True):
    token, me = log_in(apis, "gmail"), apis.supervisor.show_profile()["first_name"]
    threads = every_page(apis.gmail.show_inbox_threads, access_token=token)

    def read(start):
        thread = only(threads, subject=f"{start} the {public['meeting']} on {public['date']}")
        found = apis.gmail.show_thread(
            email_thread_id=thread["email_thread_id"], access_token=token
        )
        return found["emails"][0]["body"]

    rows = re.findall(r"- (\w+): (.+) \(due (.+)\)", read("Minutes of"))
    actions = {title: {"owner": owner, "due": due} for owner, title, due in rows}
    changes = re.findall(r'"(.+)" (is due|belongs to) (.+)\.', read("Corrections for"))
    for title, verb, rest in changes if corrected else []:
        actions[title] |= {"due": rest} if verb == "is due" else {"owner": rest.split(",")[0]}
    return {title: each["due"] for title, each in actions.items() if each["owner"] == me}


def _add(apis, public, actions, skipping=True):
    token, me = log_in(apis, "todoist"), apis.supervisor.show_profile()["email"]
    projects = apis.todoist.show_projects(access_token=token)
    project = only(projects, name=public["project"])["project_id"]
    tasks = apis.todoist.show_tasks(project_id=project, access_token=token)["no_section_tasks"]
    for title, date in actions.items():
        if skipping and any(task["title"] == title for task in tasks):
            continue
        made = apis.todoist.create_task(
            project_id=project, title=f"{title}.", description=public["meeting"], access_token=token
        )
        access = {"task_id": made["task_id"], "access_token": token}
        due = f"2023-0{5 if 'May' in date else 6}-{int(date.split()[-1]):02}"
        apis.todoist.update_task(due_date=due, **access)
        apis.todoist.assign_or_unassign_task(assignee_email=me, **access)
    apis.supervisor.complete_task()


def right_with_descriptions_and_an_assignee(apis, public):
    _add(apis, public, _mine(apis, public))


def wrong_ignores_messages(apis, public):
    _add(apis, public, {f"Follow up on the {public['meeting']}": "May 26"})


def wrong_misses_the_corrections(apis, public):
    _add(apis, public, _mine(apis, public, corrected=False))


def wrong_doubles_the_one_that_is_there(apis, public):
    _add(apis, public, _mine(apis, public), skipping=False)
