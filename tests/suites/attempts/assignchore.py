from everyday_steps import contacts, log_in, only


def _add(apis, public, named=True, priority=None, assign=True):
    token = log_in(apis, "todoist")
    projects = apis.todoist.show_projects(query=public["project"], access_token=token)
    project = only(projects, name=public["project"])["project_id"]
    made = apis.todoist.create_task(
        project_id=project, title=public["title"].lower(), access_token=token
    )
    access = {"task_id": made["task_id"], "access_token": token}
    for roommate in contacts(apis, "roommate"):
        if assign and (roommate["first_name"] == public["roommate"]) == named:
            apis.todoist.assign_or_unassign_task(assignee_email=roommate["email"], **access)
    apis.todoist.update_task(
        due_date=public["due"], priority=priority or public["priority"], **access
    )
    apis.supervisor.complete_task()


def right_by_filling_it_in_afterwards(apis, public):
    _add(apis, public)


def wrong_assigns_the_other_roommate(apis, public):
    _add(apis, public, named=False)


def wrong_assigns_nobody(apis, public):
    _add(apis, public, assign=False)


def wrong_keeps_the_default_priority(apis, public):
    _add(apis, public, priority="medium")
