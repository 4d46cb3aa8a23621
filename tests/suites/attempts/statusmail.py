from everyday_steps import contacts, every_page, log_in, only


def _titles(apis, name, mine=True, **filters):
    token = log_in(apis, "todoist")
    project = only(every_page(apis.todoist.show_projects, access_token=token), name=name)
    if mine:
        filters["assignee_email"] = apis.supervisor.show_profile()["email"]
    found = apis.todoist.show_tasks(project_id=project["project_id"], access_token=token, **filters)
    groups = [*(each["tasks"] for each in found["sections"]), found["no_section_tasks"]]
    return [task["title"] for tasks in groups for task in tasks]


def _send(apis, public, titles):
    token = log_in(apis, "gmail")
    draft = apis.gmail.create_draft(
        recipient_email_addresses=[contacts(apis, "manager")[0]["email"]],
        subject=public["subject"],
        body=f"Done so far: {'; '.join(titles).lower()}.",
        access_token=token,
    )
    apis.gmail.send_email_from_draft(draft_id=draft["draft_id"], access_token=token)
    apis.supervisor.complete_task()


def right_by_a_draft(apis, public):
    _send(apis, public, _titles(apis, public["project"], is_completed=True))


def wrong_lists_the_open_ones_too(apis, public):
    _send(apis, public, _titles(apis, public["project"]))


def wrong_lists_other_peoples_too(apis, public):
    _send(apis, public, _titles(apis, public["project"], mine=False, is_completed=True))


def wrong_overlooks_the_sections(apis, public):
    _send(apis, public, _titles(apis, public["project"], section_id=0, is_completed=True))


def wrong_reports_on_the_pilot(apis, public):
    _send(apis, public, _titles(apis, f"{public['project']} pilot", is_completed=True))
