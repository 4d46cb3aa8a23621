from everyday_steps import contact, every_page, log_in


def _find(apis, public, upcoming=True):
    token = log_in(apis, "gmail")
    for thread in every_page(apis.gmail.show_inbox_threads, access_token=token):
        if thread["subject"] == f"Your tickets for {public['show']}":
            email = apis.gmail.show_email(email_id=thread["email_ids"][0], access_token=token)
            if (public["date"] in email["body"]) == upcoming:
                return thread["email_thread_id"], email
    raise LookupError("No such tickets.")


def _download(apis, email, **where):
    return apis.gmail.download_attachment(
        attachment_id=email["attachments"][0]["id"],
        file_system_access_token=log_in(apis, "file_system"),
        access_token=log_in(apis, "gmail"),
        **where,
    )["file_path"]


def _friend(apis, public):
    return contact(apis, public["friend"].split()[0])["email"]


def _by_draft(apis, public, upcoming):
    thread, email = _find(apis, public, upcoming)
    token, files = log_in(apis, "gmail"), log_in(apis, "file_system")
    draft = apis.gmail.forward_email_from_thread(
        email_thread_id=thread,
        email_id=email["email_id"],
        email_addresses=[_friend(apis, public)],
        draft_not_send=True,
        access_token=token,
    )["draft_id"]
    access = {"draft_id": draft, "file_system_access_token": files, "access_token": token}
    paths = [_download(apis, email)]
    apis.gmail.upload_attachments_to_draft(attachment_file_paths=paths, **access)
    apis.gmail.send_email_from_draft(**access)
    apis.supervisor.complete_task()


def _forward(apis, public):
    thread, email = _find(apis, public)
    apis.gmail.forward_email_thread(
        email_thread_id=thread,
        email_addresses=[_friend(apis, public)],
        access_token=log_in(apis, "gmail"),
    )
    return email


def right_by_a_draft(apis, public):
    _by_draft(apis, public, upcoming=True)


def right_with_the_file_in_a_second_email(apis, public):
    path = _download(apis, _forward(apis, public), download_to_file_path="~/tmp/tickets.txt")
    apis.gmail.send_email(
        email_addresses=[_friend(apis, public)],
        subject="Tickets",
        body="And here is the file.",
        attachment_file_paths=[path],
        file_system_access_token=log_in(apis, "file_system"),
        access_token=log_in(apis, "gmail"),
    )
    apis.supervisor.complete_task()


def wrong_leaves_the_file_off(apis, public):
    _forward(apis, public)
    apis.supervisor.complete_task()


def wrong_forwards_the_past_show(apis, public):
    _by_draft(apis, public, upcoming=False)
