from everyday_steps import contact, every_page, log_in, only


def _download(apis, public, folder="~/downloads"):
    """Every version of the bill, and their paths from the oldest to the newest."""
    token, files = log_in(apis, "gmail"), log_in(apis, "file_system")
    sender, paths = contact(apis, public["landlord"])["email"], []
    threads = every_page(apis.gmail.show_inbox_threads, from_email=sender, access_token=token)
    for each in reversed(threads):
        if public["title"] in each["subject"]:
            thread = apis.gmail.show_thread(
                email_thread_id=each["email_thread_id"], access_token=token
            )
            attachment = thread["emails"][0]["attachments"][0]
            paths.append(f"{folder}/{attachment['file_name']}")
            apis.gmail.download_attachment(
                attachment_id=attachment["id"],
                download_to_file_path=paths[-1],
                file_system_access_token=files,
                access_token=token,
            )
    return paths


def _save(apis, public, path):
    saved = f"{public['folder']}/{path.split('/')[-1]}"
    apis.file_system.copy_file(
        source_file_path=path, destination_file_path=saved, access_token=log_in(apis, "file_system")
    )
    return saved


def _record(apis, public, path, attach=True):
    token, files = log_in(apis, "splitwise"), log_in(apis, "file_system")
    bill = apis.file_system.show_file(file_path=path, access_token=files)["content"]
    group = only(apis.splitwise.show_groups(access_token=token), name=public["group"])
    made = apis.splitwise.record_expense(
        description=public["title"],
        paid_amount=float(bill.split("$")[-1]),
        payer_email=apis.supervisor.show_profile()["email"],
        debtor_emails=[member["email"] for member in group["members"]],
        group_id=group["group_id"],
        access_token=token,
    )
    if attach:
        apis.splitwise.attach_expense_receipt_file(
            expense_id=made["expense_id"],
            receipt_file_path=path,
            file_system_access_token=files,
            access_token=token,
        )
    apis.supervisor.complete_task()


def right_after_downloading_both(apis, public):
    _record(apis, public, _save(apis, public, _download(apis, public)[-1]))


def wrong_uses_the_first_version(apis, public):
    _record(apis, public, _save(apis, public, _download(apis, public)[0]))


def wrong_files_both_versions(apis, public):
    _record(apis, public, _download(apis, public, public["folder"])[-1])


def wrong_attaches_no_receipt(apis, public):
    _record(apis, public, _save(apis, public, _download(apis, public)[-1]), attach=False)


def wrong_ignores_messages(apis, public):
    saved = apis.file_system.show_directory(
        directory_path=public["folder"],
        substring=public["title"].split()[1] + "_",
        access_token=log_in(apis, "file_system"),
    )
    _record(apis, public, saved[-1])
