"""The code that stock AppWorld and our adapter must treat alike.

In the texts below each line is a step, and a line that starts with "... " continues the last one.
"""

import re
from typing import NamedTuple


class Script(NamedTuple):
    """The steps of one episode. Stock files its run under `experiment`."""

    experiment: str
    task: str
    steps: tuple[str, ...]


class Outcome(NamedTuple):
    outputs: list[str]
    passed: bool
    requirements: dict[str, bool]


def _steps(text):
    return tuple(step.replace("\n... ", "\n") for step in re.split(r"\n(?!\.\.\. )", text.strip()))


SIGN_IN = _steps("""
me = apis.supervisor.show_profile()
... passwords = {p["account_name"]: p["password"] for p in apis.supervisor.show_account_passwords()}
... def sign_in(app):
...     name = me["phone_number" if app == "phone" else "email"]
...     reply = apis[app].login(username=name, password=passwords[app])
...     return {"access_token": reply["access_token"]}
... phone, files = sign_in("phone"), sign_in("file_system")
... friend, other = apis.phone.search_contacts(relationship="friend", **phone)[:2]
... to_files = {"file_system_access_token": files["access_token"]}
... NO_ID = 10**9
""")

LANGUAGE = (
    "",
    "  \n\t\n",
    "\n\n   print('indented')  \n",
    "  x = 1\n  print(x)",
    *_steps(r"""
# only a comment
1 + 1
print()
print("  padded  \n\n")
print("a", "b", sep="-", end="!")
print([1, "two", None, True, 2.5])
print((1, 2), (3,))
print((1, ("a", "b")))
print({"name": "Zoë", 1: None})
print({"name": "Zoë"}, end="\n")
print(["x" * 95]); print(["x" * 96])
print({"rows": [{"n": n, "square": n * n} for n in range(8)]})
print({1}); print([]); print({}); print("café ☕")
print([{1, 2}])
print({"now": DateTime.now()})
print(Counter("banana")); print(defaultdict(list, a=[1]))
builtins.print({"plain": None})
print(reduce(max, itertools.chain([1], [math.floor(2.5)])), re.findall(r"\d", "a1b2"))
print(deepcopy([[1]]), calendar.monthrange(2024, 2), json.dumps("x"), isinstance([], Iterator))
print(MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY)
print(Date, DateTime, Time, ApiCollection, Requester, __name__)
print(datetime.datetime.now(), datetime.date.today(), datetime.datetime.utcnow())
print(DateTime.now(), Date.today(), pendulum.now(), repr(DateTime.now().subtract(days=3)))
print(DateTime.now().start_of("week").next(FRIDAY).format("dddd, MMMM D"))
print(datetime.datetime.strptime("2023-05-01", "%Y-%m-%d") - datetime.datetime.now())
import time; before = time.time(); sum(range(10**5)); print(before, time.time() - before)
time.sleep(0.01)
from datetime import datetime as moment, timedelta; print(moment.now() + timedelta(days=1))
print(list({"pear", "apple", "fig", "plum"}))
total = 1
total += 1; print(total)
total = 10; print("lost"); 1 / 0
print(total)
def double(n):
...     return n * total
print([double(n) for n in range(3)])
double(None)
class Declined(Exception):
...     pass
raise Declined("two\nlines")
try:
...     {}["key"]
... except KeyError as error:
...     raise ValueError("wrapped") from error
class Point:
...     x: int = 1
... print(Point, Point().x, Point.__annotations__)
print(never_defined)
print(totl)
assert total == 0, "not zero"
[][0]
int("ten")
json.loads("{")
def forever():
...     return forever()
... forever()
print("unclosed"
for n in range(3)
...     print(n)
if True:
... print(1)
x = = 1
return 1
%time 1
input("Go on?")
import subprocess
import sys
from shutil import copy
import no_such_module
from math import no_such_name
import os; print(os.path.join("a", "b"))
import os; os.listdir("no such folder")
import os; os.remove("no such file")
open("no such file")
exit()
print(eval("1 + 1"))
print(apis.api_docs.show_app_descriptions())
print(apis.api_docs.show_api_descriptions(app_name="venmo"))
print(apis.api_docs.show_api_doc(app_name="gmail", api_name="send_email"))
print(apis.api_docs.search_api_docs(query="pay a friend", page_limit=3))
for app in apis.api_docs.show_app_descriptions():
...     first = apis.api_docs.show_api_descriptions(app_name=app["name"])[0]
...     print(apis.api_docs.show_api_doc(app_name=app["name"], api_name=first["name"]))
apis.api_docs.show_api_descriptions(app_name="uber")
apis.api_docs.show_api_doc(app_name="venmo", api_name="pay")
apis.api_docs.show_api_doc(app_name="venmo")
print(apis.supervisor.show_active_task())
print(apis.supervisor.show_addresses(), apis.supervisor.show_payment_cards())
apis.supervisor.complete_task(status="perhaps")
apis.supervisor.complete_task(answer=["a", "list"])
apis.supervisor.complete_task(status="fail"); print(apis.supervisor.show_active_task()); 1 / 0
"""),
)

CALLING = _steps("""
apis.uber.book()
apis.venmo.pay()
apis["uber"]
hasattr(apis.venmo, "pay")
print("uber" in apis, "venmo" in apis, "pay" in apis.venmo)
print(list(apis.simple_note.keys()), [app for app in apis.keys() if app != "admin"])
apis.phone.login(me["phone_number"], passwords["phone"])
apis.supervisor.show_profile(1)
print(apis.supervisor.show_profile(unheard_of=1))
apis.supervisor.show_profile(_system_datetime=DateTime.now())
apis.supervisor.show_profile(show=True)
apis.venmo.login(username=me["email"], password="wrong")
apis.venmo.login(username=me["email"])
apis.venmo.login(username=None, password=None)
print(apis.venmo.login(username=me["email"], password=passwords["venmo"]))
apis.venmo.show_account()
apis.venmo.show_account(access_token=None)
apis.venmo.show_account(access_token="nonsense")
apis.venmo.show_account(**phone)
print(apis.venmo.show_account(raise_on_failure=False))
print(apis.spotify.show_song(song_id=NO_ID, raise_on_failure=False))
print(apis.spotify.show_song(song_id="a/b", raise_on_failure=False))
print(apis.phone.create_alarm(raise_on_failure=False, **phone))
try:
...     apis.spotify.show_song(song_id=NO_ID)
... except Exception as error:
...     print(type(error), error.args)
apis.spotify.show_song()
apis.spotify.show_song(song_id=None)
apis.spotify.show_song(song_id="first")
apis.spotify.show_song(song_id=1.5)
apis.spotify.show_song(song_id="a/b")
apis.spotify.search_songs(page_limit=1000)
apis.spotify.search_songs(page_index=None)
apis.spotify.search_songs(sort_by="mood")
print(apis.spotify.search_songs(query=None, page_limit="2"))
print(apis.spotify.search_songs(query="rock & roll / 100%?", page_limit=1))
print(apis.spotify.search_songs(min_release_date=datetime.date(2020, 1, 1), page_limit=2))
print(apis.spotify.search_songs(min_release_date=Date(2020, 1, 1), page_limit=2))
print(apis.spotify.search_songs(min_release_date=DateTime.now()))
apis.phone.create_alarm(time=datetime.time(7, 30), **phone)
apis.phone.create_alarm(time=DateTime.now(), **phone)
apis.phone.create_alarm(time=None, **phone)
apis.phone.create_alarm(time="06:00", repeat_days={"monday"}, **phone)
print(apis.phone.create_alarm(time="06:00", repeat_days=("monday",), label=None, **phone))
print(requester.request("supervisor", "show_profile"))
print(requester.request(_app_name="phone", _api_name="show_alarms", **phone))
requester.request("uber", "book")
requester.request("venmo", "pay")
print(requester.request("venmo", "show_account", raise_on_failure=False))
print(requester.get("/supervisor/profile"))
print(requester.get("/phone/alarms", data={"page_limit": 1, **phone}))
print(requester.get("/spotify/songs?page_limit=1"))
print(requester.get("/spotify/songs?page_limit=1", {"page_index": 1}))
print(requester.get("/phone/alarms?page_limit=1", {**phone}))
given = {**phone}; requester.get("/phone/alarms", given); print(list(given))
alarm = requester.post("/phone/alarms", {"time": "05:15", **phone}); print(alarm)
print(requester.get(f"/phone/alarms/{alarm['alarm_id']}", {**phone}))
print(requester.delete(f"/phone/alarms/{alarm['alarm_id']}", {**phone}))
requester.delete(f"/phone/alarms/{alarm['alarm_id']}", {**phone})
print(requester.post("/gmail/auth/token", dict(username=me["email"], password=passwords["gmail"])))
requester.post("/phone/alarms", {**phone})
requester.post("/phone/alarms?time=05:15", {**phone})
requester.get("/phone/alarms")
requester.get("/phone/alarms/first", {**phone})
requester.get("/phone/nothing")
requester.get("/phone/show_alarms")
requester.get(f"/phone/alarms?access_token={phone['access_token']}")
requester.get("/uber/rides")
requester.delete("/supervisor/profile")
print(requester.get("/phone/nothing", raise_on_failure=False))
print(requester.delete("/supervisor/profile", raise_on_failure=False))
print(requester.get("phone/alarms"))
print(requester.get("/phone/alarms", data=["a list"]))
print(apis.phone.logout(**phone))
apis.phone.show_alarms(**phone)
phone = sign_in("phone"); print(phone, len(apis.phone.show_alarms(**phone)))
print(requester.post("/supervisor/message", {"answer": 3}, raise_on_failure=False))
""")

MONEY = _steps("""
amazon = sign_in("amazon"); print(apis.amazon.show_account(**amazon))
products = apis.amazon.search_products(sort_by="+price"); print(products)
product = {"product_id": products[0]["product_id"]}; print(apis.amazon.show_product(**product))
apis.amazon.show_product(product_id=NO_ID)
print(apis.amazon.clear_cart(**amazon), apis.amazon.add_product_to_cart(**product, **amazon))
apis.amazon.add_product_to_cart(quantity=-1, **product, **amazon)
apis.amazon.update_product_quantity_in_cart(quantity=NO_ID, **product, **amazon)
apis.amazon.apply_promo_code_to_cart(promo_code="NONSENSE", **amazon)
print(apis.amazon.show_cart(**amazon))
card = max(apis.amazon.show_payment_cards(**amazon), key=lambda card: card["expiry_year"])
... address = apis.amazon.show_addresses(**amazon)[0]
... paying = {"payment_card_id": card["payment_card_id"], "address_id": address["address_id"]}
order = apis.amazon.place_order(**paying, **amazon); print(order)
apis.amazon.place_order(**paying, **amazon)
print(apis.amazon.show_orders(**amazon))
receipt = {"order_id": order["order_id"], **amazon, **to_files}
... saved = apis.amazon.download_order_receipt(**receipt); print(saved)
print(apis.file_system.show_file(file_path=saved["file_path"], **files))
apis.amazon.download_order_receipt(**receipt)
print(apis.amazon.write_product_review(rating=4, title="Fine", **product, **amazon))
apis.amazon.write_product_review(rating=6, **product, **amazon)
print(apis.gmail.show_inbox_threads(page_limit=2, **sign_in("gmail")))
venmo = sign_in("venmo"); print(apis.venmo.show_venmo_balance(**venmo))
print(apis.venmo.search_friends(**venmo))
pay = {"receiver_email": friend["email"], **venmo}
... paid = apis.venmo.create_transaction(amount=1.25, description="Tea ☕", **pay); print(paid)
apis.venmo.create_transaction(amount=0, **pay)
apis.venmo.create_transaction(amount=NO_ID, **pay)
apis.venmo.create_transaction(amount="plenty", **pay)
apis.venmo.create_transaction(receiver_email="nobody", amount=1, **venmo)
apis.venmo.create_transaction(receiver_email=me["email"], amount=1, **venmo)
payment = {"transaction_id": paid["transaction_id"], **venmo}
... print(apis.venmo.like_transaction(**payment))
apis.venmo.like_transaction(**payment)
print(apis.venmo.create_transaction_comment(comment="Thanks", **payment))
print(apis.venmo.show_transactions(min_created_at=Date.today(), **venmo))
asked = apis.venmo.create_payment_request(user_email=other["email"], amount=3, **venmo)
apis.venmo.approve_payment_request(payment_request_id=asked["payment_request_id"], **venmo)
print(apis.venmo.show_sent_payment_requests(**venmo), apis.venmo.show_notifications(**venmo))
apis.venmo.add_friend(user_email=apis.venmo.search_friends(**venmo)[0]["email"], **venmo)
apis.venmo.remove_friend(user_email="nobody@example.com", **venmo)
apis.venmo.signup(first_name="A", last_name="B", email=me["email"], password="long enough")
splitwise = sign_in("splitwise"); print(apis.splitwise.show_groups(**splitwise))
made = apis.splitwise.create_group(name="Picnic", member_emails=[friend["email"]], **splitwise)
... group = {"group_id": made["group_id"], **splitwise}; print(made)
print(apis.splitwise.regenerate_invitation_code(**group), apis.splitwise.show_group(**group))
bill = {"description": "Bread", "paid_amount": 10, "payer_email": me["email"]}
... both = [me["email"], friend["email"]]
... expense = apis.splitwise.record_expense(debtor_emails=both, **bill, **splitwise); print(expense)
apis.splitwise.record_expense(debtor_emails=both, debt_amounts=[1, 2], **bill, **splitwise)
apis.splitwise.record_expense(debtor_emails=friend["email"], **bill, **group)
print(apis.splitwise.show_person_balance(email=friend["email"], **splitwise))
print(apis.splitwise.show_people_balance(**splitwise), apis.splitwise.show_group_balance(**group))
print(apis.splitwise.delete_expense(expense_id=expense["expense_id"], **splitwise))
apis.splitwise.show_expense(expense_id=NO_ID, **splitwise)
apis.splitwise.accept_group_invitation(invitation_code="nonsense", **splitwise)
print(apis.splitwise.show_activity(**splitwise))
print(apis.supervisor.complete_task(answer=12.5)); print(apis.venmo.show_venmo_balance(**venmo))
""")

MESSAGES = _steps(r"""
print(apis.phone.get_current_date_and_time(), apis.phone.show_contact_relationships(**phone))
text = {"phone_number": friend["phone_number"], **phone}
... sent = apis.phone.send_text_message(message='Say "hi"\nto Zoë', **text); print(sent)
print(apis.phone.show_text_message_window(**text))
print(apis.phone.search_text_messages(query="say hi", **phone))
print(apis.phone.send_voice_message(message="Call me", **text))
apis.phone.send_text_message(message="", **text)
apis.phone.send_text_message(phone_number="0", message="Hello", **phone)
apis.phone.send_text_message(phone_number="", message="Hello", **phone)
apis.phone.send_text_message(phone_number=f"#{friend['phone_number']}", message="Hi", **phone)
apis.phone.add_contact(first_name="A", last_name="B", **text)
print(apis.phone.update_contact(contact_id=other["contact_id"], last_name="Renamed", **phone))
print(apis.phone.delete_text_message(text_message_id=sent["text_message_id"], **phone))
apis.phone.show_text_message(text_message_id=sent["text_message_id"], **phone)
print(apis.file_system.show_directory(**files))
print(apis.file_system.create_directory(directory_path="~/parity", **files))
note = {"file_path": "~/parity/a.txt", **files}
... print(apis.file_system.create_file(content="one\ntwo", **note))
apis.file_system.create_file(content="again", **note)
print(apis.file_system.update_file(content="three", **note), apis.file_system.show_file(**note))
print(apis.file_system.compress_directory(directory_path="~/parity", **files))
apis.file_system.show_file(file_path="~/parity/none.txt", **files)
apis.file_system.show_directory(directory_path="relative", **files)
gmail = sign_in("gmail"); threads = apis.gmail.show_inbox_threads(**gmail); print(threads)
thread = {"email_thread_id": threads[0]["email_thread_id"], **gmail}
... print(apis.gmail.show_thread(**thread))
print(apis.gmail.mark_thread_starred(**thread), apis.gmail.mark_thread_read(**thread))
print(apis.gmail.reply_to_email(email_id=threads[0]["email_ids"][0], body="Noted", **thread))
letter = {"subject": "Notes", "body": "Attached.", **gmail}
... attached = {"attachment_file_paths": [note["file_path"]], **to_files}
... mail = apis.gmail.send_email(email_addresses=[friend["email"]], **letter, **attached)
... email = apis.gmail.show_email(email_id=mail["sent_email_id"], **gmail); print(mail, email)
attachment = email["attachments"][0]["id"]
... print(apis.gmail.download_attachment(attachment_id=attachment, **gmail, **to_files))
apis.gmail.download_attachment(attachment_id=attachment, file_system_access_token="x", **gmail)
apis.gmail.send_email(email_addresses=["nobody@example.com"], **letter)
apis.gmail.send_email(email_addresses=[], **letter)
apis.gmail.show_thread(email_thread_id=NO_ID, **gmail)
draft = apis.gmail.create_draft(recipient_email_addresses=[other["email"]], **letter)
... print(apis.gmail.show_drafts(**gmail))
print(apis.gmail.send_email_from_draft(draft_id=draft["draft_id"], **gmail))
print(apis.gmail.show_outbox_threads(**gmail), apis.gmail.show_category_sizes(**gmail))
print(apis.spotify.send_password_reset_code(email=me["email"]))
... newest = apis.gmail.show_inbox_threads(query="password reset", **gmail)[0]
... print(apis.gmail.show_thread(email_thread_id=newest["email_thread_id"], **gmail))
print(apis.file_system.delete_file(**note), apis.file_system.file_exists(**note))
apis.supervisor.complete_task(answer="first")
... print(apis.supervisor.complete_task(answer="second", raise_on_failure=False))
... print(apis.phone.send_text_message(message="Done", **text), apis.supervisor.show_active_task())
""")

LISTS = _steps("""
spotify = sign_in("spotify"); songs = apis.spotify.search_songs(query="road"); print(songs)
song = {"song_id": songs[0]["song_id"], **spotify}; print(apis.spotify.show_song_privates(**song))
print(apis.spotify.show_genres(), apis.spotify.search_artists(page_limit=2))
made = apis.spotify.create_playlist(title="Parity", is_public=True, **spotify); print(made)
... playlist = {"playlist_id": made["playlist_id"]}
print(apis.spotify.add_song_to_playlist(**playlist, **song))
apis.spotify.add_song_to_playlist(**playlist, **song)
print(apis.spotify.show_playlist(**playlist, **spotify))
print(apis.spotify.like_playlist(**playlist, **spotify))
apis.spotify.like_playlist(**playlist, **spotify)
print(apis.spotify.show_song_queue(**spotify), apis.spotify.show_volume(**spotify))
print(apis.spotify.play_music(**song), apis.spotify.show_current_song(**spotify))
for each in songs:
...     apis.spotify.add_to_queue(song_id=each["song_id"], **spotify)
... print(apis.spotify.shuffle_song_queue(**spotify), apis.spotify.show_song_queue(**spotify))
apis.spotify.set_volume(volume=1000, **spotify)
print(apis.spotify.show_recommendations(**spotify))
print(apis.spotify.delete_playlist(**playlist, **spotify))
apis.spotify.show_playlist(**playlist, **spotify)
notes = sign_in("simple_note"); print(apis.simple_note.search_notes(**notes))
made = apis.simple_note.create_note(title="Seeds", content="Basil", tags=["garden"], **notes)
... note = {"note_id": made["note_id"], **notes}; print(made)
print(apis.simple_note.add_content_to_note(append_or_prepend="append", added_content="Rue", **note))
apis.simple_note.add_content_to_note(append_or_prepend="insert", added_content="Dill", **note)
print(apis.simple_note.update_note(pinned=True, title=None, **note))
print(apis.simple_note.search_notes(query="basil", tags=["garden"], pinned=True, **notes))
print(apis.simple_note.show_note(**note), apis.simple_note.delete_note(**note))
apis.simple_note.show_note(**note)
todoist = sign_in("todoist"); print(apis.todoist.show_projects(**todoist))
made = apis.todoist.create_project(name="Garden", **todoist); print(made)
... project = {"project_id": made["project_id"], **todoist}
made = apis.todoist.create_task(title="Sow", due_date=str(Date.today().add(days=1)), **project)
... task = {"task_id": made["task_id"], **todoist}; print(made)
apis.todoist.create_task(title="Sow", due_date=Date.today(), **project)
apis.todoist.create_task(title="Sow", due_date="tomorrow", **project)
apis.todoist.create_task(title="Sow", priority="urgent", **project)
apis.todoist.assign_or_unassign_task(assignee_email=friend["email"], **task)
print(apis.todoist.send_project_invite(email=friend["email"], **project))
print(apis.todoist.create_sub_task(title="Buy soil", **task))
print(apis.todoist.post_task_comment(content="Soon", **task))
print(apis.todoist.update_task(is_completed=True, **task), apis.todoist.show_task(**task))
print(apis.todoist.create_label(name="outdoors", **todoist))
apis.todoist.create_label(name="outdoors", **todoist)
print(apis.todoist.show_tasks(**project))
apis.todoist.show_tasks(project_id=NO_ID, **todoist)
print(apis.todoist.logout(**todoist))
apis.todoist.show_projects(**todoist)
for app in sorted(passwords):
...     token = sign_in(app)
...     for api in apis[app]:
...         if api.startswith(("show_", "search_")):
...             print(api, apis[app][api](raise_on_failure=False, **token))
print(apis.simple_note.delete_account(**notes))
apis.simple_note.search_notes(**notes)
print(apis.supervisor.complete_task()); print(apis.supervisor.show_active_task())
""")

TOURS = {
    "language": LANGUAGE,
    "calling": SIGN_IN + CALLING,
    "money": SIGN_IN + MONEY,
    "messages": SIGN_IN + MESSAGES,
    "lists": SIGN_IN + LISTS,
}
STRAY_WRITE = (*SIGN_IN, 'apis.phone.create_alarm(time="03:33", label="Stray", **phone)')


def scripts(suite):
    """The tours, every task's gold solution, and two ways to fail every third task."""
    tasks = [task.id for task in suite.tasks()]

    def gold(task):
        path = suite.root.folder / "data/tasks" / task / "ground_truth/compiled_solution.py"
        return f"{path.read_text('utf-8')}\nsolution(apis, requester)"

    return [
        *(Script(name, tasks[0], steps) for name, steps in TOURS.items()),
        *(Script("gold", task, (gold(task),)) for task in tasks),
        *(Script("nothing", task, ()) for task in tasks[::3]),
        *(Script("stray", task, (*STRAY_WRITE, gold(task))) for task in tasks[::3]),
    ]
