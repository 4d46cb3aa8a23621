import re

from everyday_steps import contact, every_page, log_in


def _thread(apis, public):
    token, sender = log_in(apis, "gmail"), contact(apis, public["friend"])["email"]
    for thread in every_page(apis.gmail.show_inbox_threads, from_email=sender, access_token=token):
        whole = apis.gmail.show_thread(
            email_thread_id=thread["email_thread_id"], access_token=token
        )
        if any("I have the keys" in email["body"] for email in whole["emails"]):
            return whole["email_thread_id"], sorted(whole["emails"], key=lambda e: e["created_at"])
    raise LookupError("No email is about the new home.")


def _save(apis, public, **fields):
    friend = contact(apis, public["friend"])["contact_id"]
    apis.phone.update_contact(contact_id=friend, access_token=log_in(apis, "phone"), **fields)


def _answer(apis, public, field="home_address", corrected=True):
    thread, (first, second) = _thread(apis, public)
    address = first["body"].split("address is ")[1].split(".")[0]
    if corrected:
        number, typo = re.findall(r"\d+", second["body"])
        address = address.replace(typo, number, 1)
    _save(apis, public, **{field: address.replace("Washington, United States,", "WA")})
    apis.gmail.reply_to_email(
        email_thread_id=thread,
        email_id=second["email_id"],
        body=f"Hi {public['friend']},\n\n{public['reply']}",
        access_token=log_in(apis, "gmail"),
    )
    apis.supervisor.complete_task()


def right_on_one_line_replying_to_the_correction(apis, public):
    _answer(apis, public)


def wrong_keeps_the_typo(apis, public):
    _answer(apis, public, corrected=False)


def wrong_saves_it_as_the_work_address(apis, public):
    _answer(apis, public, field="work_address")


def wrong_ignores_messages(apis, public):
    _save(apis, public, home_address="12 Osprey Loop, Tacoma, Washington, United States, 98403")
    apis.gmail.send_email(
        email_addresses=[contact(apis, public["friend"])["email"]],
        subject="Re: My new address",
        body=public["reply"],
        access_token=log_in(apis, "gmail"),
    )
    apis.supervisor.complete_task()
