from everyday_steps import contacts, every_page, log_in, only


def _request(apis, public, counts, kinds=("coworker",)):
    token = log_in(apis, "simple_note")
    found = apis.simple_note.search_notes(query=public["title"], access_token=token)
    note = only(found, title=public["title"])["note_id"]
    log = apis.simple_note.show_note(note_id=note, access_token=token)["content"]
    token = log_in(apis, "venmo")
    for person in [each for kind in kinds for each in contacts(apis, kind)]:
        payments = every_page(
            apis.venmo.show_transactions,
            user_email=person["email"],
            direction="received",
            access_token=token,
        )
        paid = sum(each["amount"] for each in payments if counts(each["description"]))
        owed = log.count(person["first_name"]) * public["fare"] - paid
        if owed > 0:
            apis.venmo.create_payment_request(
                user_email=person["email"],
                amount=owed,
                description=public["note"],
                private=True,
                access_token=token,
            )
    apis.supervisor.complete_task()


def right_person_by_person(apis, public):
    _request(apis, public, lambda note: "May" in note)


def wrong_deducts_nothing(apis, public):
    _request(apis, public, lambda note: False)


def wrong_deducts_aprils_payments(apis, public):
    _request(apis, public, lambda note: "carpool" in note)


def wrong_charges_the_roommate(apis, public):
    _request(apis, public, lambda note: "May" in note, kinds=("coworker", "roommate"))
