from everyday_steps import contacts, every_page, log_in


def _file(apis, public, roles=("coworker",), starred=False, limit=None, archive=True):
    token = log_in(apis, "gmail")
    senders = {person["email"] for role in roles for person in contacts(apis, role)}
    for thread in every_page(apis.gmail.show_inbox_threads, access_token=token)[:limit]:
        if public["project"] not in thread["subject"] or (thread["starred"] and not starred):
            continue
        access = {"email_thread_id": thread["email_thread_id"], "access_token": token}
        if apis.gmail.show_thread(**access)["emails"][0]["sender"]["email"] in senders:
            if archive:
                apis.gmail.mark_thread_archived(**access)
            apis.gmail.label_thread(label=public["label"], **access)
    apis.supervisor.complete_task()


def right_by_reading_the_whole_inbox(apis, public):
    _file(apis, public)


def wrong_stops_at_the_first_page(apis, public):
    _file(apis, public, limit=20)


def wrong_files_the_starred_ones(apis, public):
    _file(apis, public, starred=True)


def wrong_files_the_managers_too(apis, public):
    _file(apis, public, roles=("coworker", "manager"))


def wrong_only_labels(apis, public):
    _file(apis, public, archive=False)
