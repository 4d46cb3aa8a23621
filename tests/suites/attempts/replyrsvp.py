from everyday_steps import contact, every_page, log_in, only


def _code(apis, public, event):
    token = log_in(apis, "simple_note")
    notes = every_page(apis.simple_note.search_notes, tags=["work"], access_token=token)
    note_id = only(notes, title=f"{event} bookings")["note_id"]
    lines = apis.simple_note.show_note(note_id=note_id, access_token=token)["content"].splitlines()
    return only([line for line in lines if public["booking"] in line.lower()]).split()[-1]


def _reply(apis, public, asked_about, looked_up):
    token = log_in(apis, "gmail")
    threads = every_page(apis.gmail.show_inbox_threads, access_token=token)
    thread = only(threads, subject=f"Question about the {asked_about}")
    draft = apis.gmail.create_draft(
        recipient_email_addresses=[contact(apis, public["coworker"])["email"]],
        body=f"Here you go: #{_code(apis, public, looked_up)}",
        belongs_to_email_thread_id=thread["email_thread_id"],
        response_to_email_id=thread["email_ids"][0],
        access_token=token,
    )
    apis.gmail.send_email_from_draft(draft_id=draft["draft_id"], access_token=token)
    apis.supervisor.complete_task()


def right_by_a_draft(apis, public):
    _reply(apis, public, public["event"], public["event"])


def wrong_reads_another_events_note(apis, public):
    _reply(apis, public, public["event"], public["event"].replace("June", "September"))


def wrong_replies_to_the_old_question(apis, public):
    _reply(apis, public, public["event"].replace("June", "March"), public["event"])
