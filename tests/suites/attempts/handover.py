from everyday_steps import contact, log_in, only


def _hand_over(apis, public, fits, **filters):
    token = log_in(apis, "todoist")
    projects = apis.todoist.show_projects(query=public["project"], access_token=token)
    project = only(projects, name=public["project"])["project_id"]
    found = apis.todoist.show_tasks(project_id=project, access_token=token, **filters)
    email = contact(apis, public["coworker"])["email"]
    for tasks in [found["no_section_tasks"], *(each["tasks"] for each in found["sections"])]:
        for task in tasks:
            due = (task["due_date"] or "")[:10]
            if public["first"] <= due <= public["last"] and fits(task, due):
                access = {"task_id": task["task_id"], "access_token": token}
                apis.todoist.assign_or_unassign_task(**access)
                apis.todoist.assign_or_unassign_task(assignee_email=email, **access)
    apis.supervisor.complete_task()


def _mine(apis):
    return {"assignee_email": apis.supervisor.show_profile()["email"]}


def right_by_unassigning_first(apis, public):
    _hand_over(apis, public, lambda task, due: not task["is_completed"], **_mine(apis))


def wrong_includes_the_finished_one(apis, public):
    _hand_over(apis, public, lambda task, due: True, **_mine(apis))


def wrong_includes_other_peoples(apis, public):
    _hand_over(apis, public, lambda task, due: True, is_completed=False)


def wrong_leaves_out_the_last_day(apis, public):
    _hand_over(
        apis, public, lambda task, due: due < public["last"], is_completed=False, **_mine(apis)
    )
