from everyday_steps import contacts, log_in


def _send(apis, public, versions, role="manager"):
    token, files = log_in(apis, "gmail"), log_in(apis, "file_system")
    access = {"file_system_access_token": files, "access_token": token}
    draft = apis.gmail.create_draft(
        recipient_email_addresses=[contacts(apis, role)[0]["email"]],
        subject=public["subject"],
        body="Please see the attachment.",
        attachment_file_paths=[
            f"~/documents/work/{public['topic']}_budget_{version}.csv" for version in versions
        ],
        **access,
    )
    apis.gmail.send_email_from_draft(draft_id=draft["draft_id"], **access)
    apis.supervisor.complete_task()


def right_by_a_draft(apis, public):
    _send(apis, public, ["final"])


def wrong_sends_the_early_version(apis, public):
    _send(apis, public, ["draft"])


def wrong_sends_both_versions(apis, public):
    _send(apis, public, ["draft", "final"])


def wrong_sends_it_to_a_coworker(apis, public):
    _send(apis, public, ["final"], role="coworker")
