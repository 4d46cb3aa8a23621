from datetime import datetime

from everyday_steps import contact, every_page, log_in


def _save(apis, public, first_page=False, overwrite=False, by_date_sent=False, tidy=True):
    token, files = log_in(apis, "gmail"), log_in(apis, "file_system")
    search = {"from_email": contact(apis, public["first_name"])["email"], "access_token": token}
    inbox = apis.gmail.show_inbox_threads
    for thread in inbox(**search) if first_page else every_page(inbox, **search):
        shown = apis.gmail.show_thread(
            email_thread_id=thread["email_thread_id"], access_token=token
        )
        email = shown["emails"][0]
        for attachment in email["attachments"]:
            if not attachment["file_name"].startswith("invoice"):
                continue
            path = apis.gmail.download_attachment(
                attachment_id=attachment["id"], file_system_access_token=files, access_token=token
            )["file_path"]
            text = apis.file_system.show_file(file_path=path, access_token=files)["content"]
            covered = datetime.strptime(text.splitlines()[1].split(":")[0], "%B %Y")
            month = email["created_at"][:7] if by_date_sent else f"{covered:%Y-%m}"
            target = f"{public['folder']}/{month}.txt"
            there = apis.file_system.file_exists(file_path=target, access_token=files)["exists"]
            if overwrite or not there:
                apis.file_system.copy_file(
                    source_file_path=path,
                    destination_file_path=target,
                    overwrite=True,
                    access_token=files,
                )
            if tidy:
                apis.file_system.delete_file(file_path=path, access_token=files)
    apis.supervisor.complete_task()


def right_by_way_of_downloads(apis, public):
    _save(apis, public)


def wrong_first_page_only(apis, public):
    _save(apis, public, first_page=True)


def wrong_overwrites_the_saved_ones(apis, public):
    _save(apis, public, overwrite=True)


def wrong_names_them_by_the_month_sent(apis, public):
    _save(apis, public, by_date_sent=True)


def wrong_litters_downloads(apis, public):
    _save(apis, public, tidy=False)
