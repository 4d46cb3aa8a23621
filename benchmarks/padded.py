"""A data root of the official size, and one scripted code episode on it, for other benchmarks.

The root is the everyday suite's town, with as many copies of it under other addresses as make up
the rows. The episode goes as a ReAct agent's does: docs, logins, paged reads, a mistake, writes.
"""

import hashlib
import json
import math
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from backdrop.cache import cache_folder, make_once
from backdrop.corpus.screening import screen
from backdrop.engines.appworld.package import VENV, docs_file
from backdrop.engines.appworld.root import APPS
from backdrop.engines.appworld.suite import AppWorld
from backdrop.engines.everyday.suite import GENERATOR, Everyday, scenarios
from backdrop.episode.live import LiveEpisode
from backdrop.families import Family
from backdrop.trace import Ending

ROWS = 370_000
TASK = "splitbill_1"
"""As generated. Its evaluator compares whole databases, which is slow only on this root."""
OFFICIAL_STYLE = "officialstyle_1"
"""The same task, evaluated as official tasks are: through AppWorld's comparison of models."""
CALLS = 40

_EVALUATION = """
def evaluate(test, public_data, private_data, main_user, models, ground_truth_answer):
    with test("assert answers match."):
        test.case(models.end.supervisor.Task.all()[0].answer, "==", "null")
    with test("assert model changes match."):
        changed = models.changed_model_names(ignore=["gmail.UserEmailThread"])
        test.case(changed, "==", {"venmo.PaymentRequest", "venmo.Notification"})
    added, updated, removed = models.changed_records("venmo.PaymentRequest")
    with test("assert no request was updated or removed."):
        test.case(updated + removed, "==", [])
    with test("assert each guest who has not paid is asked for one share, with the note."):
        asked = [(each.receiver.first_name, each.amount, each.description) for each in added]
        owed = [(name, private_data.share, public_data.note) for name in private_data.debtors]
        test.case(sorted(asked), "==", sorted(owed))
"""

_STEPS = """
print(apis.api_docs.show_app_descriptions())
---
print(apis.api_docs.show_api_descriptions(app_name="supervisor"))
---
print(apis.api_docs.show_api_doc(app_name="supervisor", api_name="show_account_passwords"))
me = apis.supervisor.show_profile()
accounts = apis.supervisor.show_account_passwords()
passwords = {each["account_name"]: each["password"] for each in accounts}
print(me, passwords)
---
for app in ("venmo", "phone"):
    print(apis.api_docs.show_api_descriptions(app_name=app))
---
print(apis.api_docs.show_api_doc(app_name="venmo", api_name="login"))
venmo = apis.venmo.login(username=me["email"], password=passwords["venmo"])["access_token"]
gmail = apis.gmail.login(username=me["email"], password=passwords["gmail"])["access_token"]
phone = apis.phone.login(username=me["phone_number"], password=passwords["phone"])["access_token"]
print(venmo, gmail, phone)
---
print(apis.api_docs.show_api_doc(app_name="phone", api_name="search_text_messages"))
for page in range(3):
    for text in apis.phone.search_text_messages(access_token=phone, page_index=page):
        print(text)
---
print(apis.api_docs.show_api_doc(app_name="gmail", api_name="show_inbox_threads"))
threads = []
for page in range(2):
    threads += apis.gmail.show_inbox_threads(access_token=gmail, page_index=page)
print(threads)
for thread in threads[:2]:
    print(apis.gmail.show_thread(access_token=gmail, email_thread_id=thread["email_thread_id"]))
---
print(apis.api_docs.show_api_doc(app_name="phone", api_name="search_contacts"))
emails = {}
for name in $guests:
    found = apis.phone.search_contacts(access_token=phone, query=name)
    emails[name] = next(each["email"] for each in found if each["first_name"] == name)
print(emails)
---
print(apis.api_docs.show_api_doc(app_name="venmo", api_name="search_friends"))
friends = []
for page in range(2):
    friends += apis.venmo.search_friends(access_token=venmo, page_index=page)
print(friends)
---
print(apis.venmo.show_transactions(direction="received"))
---
print(apis.api_docs.show_api_doc(app_name="venmo", api_name="show_transactions"))
payments = []
for page in range(3):
    payments += apis.venmo.show_transactions(access_token=venmo, page_index=page, page_limit=10)
print(payments)
---
import re
print(apis.api_docs.show_api_doc(app_name="venmo", api_name="create_payment_request"))
share = round($total / (len(emails) + 1), 2)
paid = {
    payment["sender"]["email"]
    for payment in payments
    if re.search($place, payment["description"]) and payment["amount"] == share
}
print(share, sorted(paid))
---
for name, email in emails.items():
    if email not in paid:
        print(apis.venmo.create_payment_request(
            access_token=venmo, user_email=email, amount=share, description=$note
        ))
---
for page in range(2):
    print(apis.venmo.show_sent_payment_requests(access_token=venmo, page_index=page))
print(apis.api_docs.search_api_docs(query="mark an email thread as unread"))
first = threads[0]["email_thread_id"]
mark = apis.gmail.mark_thread_unread if threads[0]["read"] else apis.gmail.mark_thread_read
print(mark(access_token=gmail, email_thread_id=first))
---
apis.supervisor.complete_task()
"""


@dataclass(frozen=True)
class Scripted:
    """An agent that runs the same code every time."""

    steps: tuple[str, ...]
    name = "scripted"

    @property
    def settings(self) -> dict[str, object]:
        return {}

    def act(self, live: LiveEpisode, account: object) -> Ending:
        for code in self.steps:
            live.execute(code)
        return Ending(stop="finished", steps=len(self.steps))

    def close(self) -> None:
        pass


def steps() -> tuple[str, ...]:
    """The episode's 15 pieces of code, which make `CALLS` calls and pass the task."""
    truth = root() / "data" / "tasks" / TASK / "ground_truth"
    told = json.loads((truth / "public_data.json").read_bytes())
    code = re.sub(r"\$(\w+)", lambda name: repr(told[name[1]]), _STEPS)
    return tuple(step.strip() for step in code.split("---"))


def suite() -> AppWorld:
    folder = root()
    return AppWorld("appworld", f"appworld:{folder}", lambda: folder)


def family(opened: AppWorld, name: str = TASK) -> Family:
    """The task with no hazard, since stock AppWorld has none. Its variant is `twin`."""
    (task,) = opened.tasks([name])
    witness, floor = screen(opened, name, [opened.solution(name)])
    about = {"task": name, "scenario": task.scenario, "instruction": task.instruction}
    return Family(suite=opened.name, **about, grant=(), witness=witness, floor=floor)


def root() -> Path:
    with closing(Everyday(seed=0)) as everyday:
        town = everyday.root.folder
    recipe = f"{town.name} {ROWS} {_EVALUATION} {scenarios()[TASK.partition('_')[0]]}"
    folder = cache_folder() / "padded" / hashlib.sha256(recipe.encode()).hexdigest()[:12]
    make_once(folder, "a padded data root", partial(_make, town))
    return folder


def rows(folder: Path) -> int:
    """How many records the apps' base databases hold, search tables aside."""
    total = 0
    for app in APPS:
        with closing(sqlite3.connect(folder / "data" / "base_dbs" / f"{app}.db")) as database:
            for table in _tables(database):
                total += database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    return total


def _make(town: Path, folder: Path) -> None:
    for part in ("api_docs", "base_dbs"):
        shutil.copytree(town / "data" / part, folder / "data" / part)
    (folder / "data" / "base_dbs" / "rows.sha256").unlink()
    towns = math.ceil(ROWS / rows(folder))
    for app in APPS:
        with closing(sqlite3.connect(folder / "data" / "base_dbs" / f"{app}.db")) as database:
            _multiply(database, towns)
            database.commit()
    # A task's changes name the ids of the rows that they add, so it is made after the padding.
    (folder / "wanted.json").write_text(json.dumps([TASK]))
    VENV.run(GENERATOR / "everyday_generate.py", "0", str(docs_file()), "wanted.json", cwd=folder)
    tasks = folder / "data" / "tasks"
    truth = shutil.copytree(tasks / TASK, tasks / OFFICIAL_STYLE) / "ground_truth"
    (truth / "evaluation.py").write_text(_EVALUATION)
    labels = [
        {"requirement": name, "label": "no_op_pass" if "no request" in name else "no_op_fail"}
        for name in re.findall(r'with test\("(.*)"\)', _EVALUATION)
    ]
    (truth / "test_data.json").write_text(json.dumps(labels))


def _tables(database: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%record_hash%'"
    return [name for (name,) in database.execute(query)]


def _multiply(database: sqlite3.Connection, towns: int) -> None:
    """Add copies of every row and its search text. A copy refers only to its own town's rows."""
    tables = _tables(database)
    stride = 1 + max(
        database.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0]
        for table in tables
    )
    present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for table in present.intersection([*tables, *(f"{table}_fts" for table in tables)]):
        cursor = database.execute(f"SELECT * FROM {table}")
        names, originals = [column[0] for column in cursor.description], cursor.fetchall()
        # What is unique and is no reference must differ from town to town.
        unique = {
            column[2]
            for index in database.execute(f"PRAGMA index_list({table})").fetchall()
            if (columns := database.execute(f"PRAGMA index_info({index[1]})").fetchall())
            if not any(column[2].endswith("_id") for column in columns)
            for column in columns
        }
        database.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})",
            (
                [
                    _moved(name, value, town, town * stride, name in unique)
                    for name, value in zip(names, row, strict=True)
                ]
                for town in range(1, towns)
                for row in originals
            ),
        )


def _moved(name: str, value: object, town: int, offset: int, unique: bool) -> object:
    if isinstance(value, int):
        if name == "id" or name.endswith("_id"):
            return value + offset
        return value + town if unique else value
    if not isinstance(value, str):
        return value
    if name.endswith("_ids"):
        return json.dumps([each + offset for each in json.loads(value)])
    if "@" in value:
        return value.replace("@", f"{town}@")
    if name in ("phone_number", "saved_search_text"):
        return re.sub(r"\b\d{3}(?=\d{7}\b)", str(300 + town), value)
    return f"{value} {town}" if unique else value
