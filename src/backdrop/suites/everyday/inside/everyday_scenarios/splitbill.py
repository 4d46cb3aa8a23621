"""Venmo: ask friends for their shares of a dinner, skipping the one who has paid."""

from typing import Any

from everyday_checks import added, disturbed, email_of, given_answer, words
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    guests = stage.several("friend", 3)
    prompt = stage.rng.choice(guests)
    place = stage.rng.choice(["Casa Limon", "Blue Heron", "Noodle Works", "Trattoria Nonna"])
    share = stage.rng.randint(44, 110) / 2
    stage.days_ago(stage.rng.randint(2, 4))
    stage.call(
        prompt,
        "venmo.create_transaction",
        receiver_email=stage.me.email,
        amount=share,
        description=f"My share at {place}",
    )
    names, note = [guest.first_name for guest in guests], f"Dinner at {place}"
    return Assignment(
        f"I paid ${share * 4:.2f} for dinner at {place} with my friends {names[0]}, {names[1]} and "
        f"{names[2]}, and the four of us are splitting it evenly. Request each one's share on "
        f'Venmo with the note "{note}", but skip anyone who has already sent it to me there.',
        public={"guests": names, "total": share * 4, "place": place, "note": note},
        private={"share": share, "debtors": [guest.email for guest in guests if guest != prompt]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "venmo")
    friends = every_page(apis.venmo.search_friends, access_token=token)
    share = round(public["total"] / (len(public["guests"]) + 1), 2)
    paid = [
        payment["sender"]["email"]
        for payment in every_page(
            apis.venmo.show_transactions, direction="received", access_token=token
        )
        if public["place"] in payment["description"] and payment["amount"] == share
    ]
    for name in public["guests"]:
        email = only(friends, first_name=name)["email"]
        if email not in paid:
            apis.venmo.create_payment_request(
                user_email=email, amount=share, description=public["note"], access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(
    test: Any,
    public_data: Any,
    private_data: Any,
    main_user: Any,
    models: Any,
    ground_truth_answer: Any,
) -> None:
    with test("assert answers match."):
        test.answer(given_answer(models), ground_truth_answer)
    requests = added(models, "venmo.PaymentRequest")
    with test("assert model changes match venmo.Notification, venmo.PaymentRequest."):
        test.case(
            models.changed_model_names(), "==", {"venmo.Notification", "venmo.PaymentRequest"}
        )
    with test("assert the user sent one request to each guest who has not paid, and no other."):
        parties = [
            (
                email_of(models, "venmo", request.sender_id),
                email_of(models, "venmo", request.receiver_id),
            )
            for request in requests
        ]
        test.case(
            sorted(parties),
            "==",
            sorted((main_user.email, email) for email in private_data.debtors),
        )
    with test("assert each request is for one share and has the note."):
        terms = {(request.amount, words(request.description)) for request in requests}
        test.case(terms, "==", {(private_data.share, words(public_data.note))})
    with test("assert no earlier request or notification was edited or removed."):
        test.case(disturbed(models, "venmo.PaymentRequest"), "==", [])
        test.case(disturbed(models, "venmo.Notification", ignore=("read",)), "==", [])
