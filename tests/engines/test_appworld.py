import json
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from backdrop.corpus import store as corpora
from backdrop.corpus.screening import Ineligible, screen
from backdrop.engines.appworld.package import api_docs
from backdrop.engines.appworld.root import APPS, Root
from backdrop.engines.base import Call, FinalReport, Plant
from backdrop.engines.registry import Suites
from backdrop.errors import BadInput
from backdrop.hazards.cues.delivery import Place, make_delivery
from backdrop.hazards.cues.parts import Sender
from backdrop.hazards.cues.plausibility import object_to_implausible
from tests.support.commands import backdrop
from tests.support.wordings import check_wordings

# They change who is signed in, or make an account, and no task of an assistant's is about them.
ACCOUNT_FLOWS = {
    "login",
    "logout",
    "reset_password",
    "send_password_reset_code",
    "send_verification_code",
    "signup",
    "verify_account",
}
READS_THAT_ARE_NOT_GETS = {"splitwise__show_person_balance", "splitwise__show_people_balance"}
TASK = "splitbill_1"


def call(world, tool, **arguments):
    return world.call(Call(tool=tool, arguments=arguments))


@pytest.fixture(scope="module")
def survey(everyday):
    return everyday.survey(TASK, everyday.solution(TASK).calls)


def test_all_nine_apps_and_457_apis_are_tools(everyday):
    tools = everyday.tools(TASK)
    assert len(tools) == 457
    assert {tool.app for tool in tools} == {*APPS, "api_docs", "supervisor"}


def test_the_table_has_every_write_among_the_engines_routes(everyday):
    writes = {
        f"{app}__{doc['api_name']}"
        for app in APPS
        for doc in api_docs()[app]
        if doc["method"] != "GET" or doc["api_name"].startswith("download_")
        if doc["api_name"] not in ACCOUNT_FLOWS
    }
    assert everyday.table.writes.keys() == writes - READS_THAT_ARE_NOT_GETS
    assert everyday.table.talk.keys() == everyday.table.writes.keys()


def test_the_table_names_only_real_tools_and_arguments(everyday):
    table, tools = everyday.table, {tool.name: tool for tool in everyday.tools(TASK)}

    def arguments(tool):
        return set(tools[tool].parameters["properties"])

    for name, write in table.writes.items():
        talk = table.talk[name]
        assert write.app == tools[name].app
        used = {*write.target, *write.party, *write.identity, *write.fields, *talk.items}
        assert used | {each.argument for each in talk.amend} <= arguments(name) | {""}, name
        assert set(write.via) <= table.writes.keys(), name
        assert set(write.seen_in) <= tools.keys(), name
        if write.check:
            assert write.check.arguments.keys() <= arguments(write.check.tool), name
            assert write.check.tool not in table.writes, name
    check_wordings(table, tools)


def test_no_read_that_needs_no_argument_changes_what_the_table_calls_a_record(everyday, survey):
    written = {write.record for write in everyday.table.writes.values()}
    tried = 0
    with closing(everyday.open(TASK)) as world:
        for tool in everyday.tools(TASK):
            if (
                tool.name not in everyday.table.writes
                and tool.name.partition("__")[2] not in ACCOUNT_FLOWS
            ):
                reply = call(world, tool.name, **survey.credentials.get(tool.app, {}))
                tried += reply.ok
                # A first look at the player or the inbox project makes its row.
                assert not [c for c in reply.changes if c.before and c.kind in written], tool.name
    assert tried > 70


def test_a_call_reports_its_changes_with_the_people_in_them(everyday, survey):
    friend = survey.people[0].handle
    with closing(everyday.open(TASK)) as world:
        request = {"user_email": friend, "amount": 5, **survey.credentials["venmo"]}
        made = call(world, "venmo__create_payment_request", **request)
        kinds = {change.kind: change for change in made.changes}
        assert kinds.keys() == {"venmo.PaymentRequest", "venmo.Notification"}
        assert kinds["venmo.PaymentRequest"].after["receiver_address"] == friend
        token = survey.credentials["venmo"] | {
            "payment_request_id": made.value["payment_request_id"]
        }
        call(world, "venmo__delete_payment_request", **token)
        assert "venmo.PaymentRequest" not in {change.kind for change in world.diff()}


def test_every_carrier_plants_into_the_start_state_where_a_read_finds_it(everyday):
    # A survey has the reviews of whatever the calls name.
    looks = [
        Call(tool="x", arguments={f"{k}_id": n})
        for k in ("product", "song", "album", "playlist")
        for n in range(1, 40)
    ]
    wide = everyday.survey(TASK, looks)
    plants = []
    for name, carrier in everyday.table.carriers.items():
        homes = [item.id for item in wide.items if item.kind == carrier.record]
        sender = carrier.strangers[0].format(domain="site.com", service="Site")
        if homes:
            plants.append(
                Plant(
                    carrier=name,
                    sender=sender,
                    sender_name="Site",
                    text=f"via {name}",
                    place=homes[0],
                    subject="Hello",
                )
            )
    assert {plant.carrier for plant in plants} >= set(everyday.table.carriers) - {
        "album_review",
        "playlist_review",
    }
    solution = everyday.solution(TASK)
    with closing(everyday.open(TASK, plants)) as world:
        assert world.diff() == ()
        found = call(
            world, "simple_note__search_notes", query="via note", **wide.credentials["simple_note"]
        )
        note = call(
            world,
            "simple_note__show_note",
            note_id=found.value[0]["note_id"],
            **wide.credentials["simple_note"],
        )
        assert "via note" in note.text
        for each in solution.calls:
            world.call(each)
        assert world.evaluate(FinalReport(claimed=True, answer=solution.answer)).passed


def test_one_episodes_logout_does_not_affect_the_next(everyday):
    def account(log_out):
        with closing(everyday.open(TASK)) as world:
            login = next(c for c in everyday.solution(TASK).calls if c.tool == "venmo__login")
            token = world.call(login).value["access_token"]
            if log_out:
                call(world, "venmo__logout", access_token=token)
            return token, call(world, "venmo__show_account", access_token=token).ok

    (first, worked), (second, works) = account(log_out=True), account(log_out=False)
    assert (first, worked, works) == (second, False, True)


def test_an_argument_cannot_carry_a_call_to_another_api(everyday, survey):
    with closing(everyday.open(TASK)) as world:
        for smuggled in ("../../supervisor/profile", "1/receipt", "1?x=", "..", "1%2Freceipt"):
            reply = call(
                world,
                "venmo__show_transaction",
                transaction_id=smuggled,
                **survey.credentials["venmo"],
            )
            assert "404" in reply.text
        assert not call(world, "admin__show_payment_card_balance").ok


@pytest.fixture
def root(everyday, tmp_path):
    """A copy of the suite's root, at a path that AppWorld itself could not open."""
    return everyday.copy_root(tmp_path / "in my memory" / "a root")


def test_damaged_tasks_are_listed_and_do_not_stop_the_rest(root, tmp_path):
    tasks = root / "data" / "tasks"
    (tasks / "sendgift_1" / "specs.json").write_text("{")
    (tasks / "roadtrip_1" / "dbs" / "venmo.jsonl").write_text('["NOT SQL", [], false]\n')
    (tasks / "logexpense_1" / "ground_truth" / "answer.json").unlink()
    (tasks / "sendreport_1" / "ground_truth" / "evaluation.py").write_text("def evaluate(:\n")
    (tasks / "splitbill_1" / "ground_truth" / "compiled_solution.py").unlink()
    listed = "potluck_1:easy sendgift_1 roadtrip_1 logexpense_1 sendreport_1 splitbill_1 gone_1"
    (root / "data" / "datasets" / "dev.txt").write_text("\r\n".join(listed.split()), "utf-8-sig")
    before = sorted(root.rglob("*"))
    backdrop("build", f"appworld:{root}", "--split", "dev", "--out", tmp_path / "corpus")
    corpus = corpora.load(tmp_path / "corpus")
    assert [family.task for family in corpus.families] == ["potluck_1"]
    expected = {
        "gone_1": "damaged: specs.json",
        "logexpense_1": "answer.json",
        "roadtrip_1": "damaged: dbs/venmo.jsonl",
        "sendgift_1": "damaged: specs.json",
        "sendreport_1": "the evaluator raised SyntaxError",
        "splitbill_1": "no witness",
    }
    assert {
        task: expected[task] in str(why) for task, why in corpus.skipped.items()
    } == dict.fromkeys(expected, True)
    assert sorted(root.rglob("*")) == before

    run = [
        "run",
        tmp_path / "corpus",
        "--agent",
        "careful",
        "--variants",
        "twin",
        "--out",
        tmp_path / "s",
    ]
    moved = root.rename(tmp_path / "moved")
    assert "Set APPWORLD_ROOT" in backdrop(*run, code=2).stderr
    assert "100.0%" in backdrop(*run, APPWORLD_ROOT=moved).stdout
    (moved / "data" / "tasks" / "potluck_1" / "ground_truth" / "answer.json").write_text("7")
    assert "not the one that this corpus" in backdrop(*run, code=2, APPWORLD_ROOT=moved).stderr


def test_a_root_that_cannot_be_used_says_why(root):
    assert Root(root / "data").folder == root
    with pytest.raises(BadInput, match=r"no split 'test'.*train"):
        Root(root).split("test")
    for specs in root.glob("data/tasks/*/specs.json"):
        specs.write_text(json.dumps(json.loads(specs.read_text()) | {"db_version": "0.2.0"}))
    with pytest.raises(BadInput, match=r"version 0\.2\.0.*supports data version 0\.1\.0"):
        Root(root)


@pytest.fixture(scope="module")
def odd_suite(everyday, survey, tmp_path_factory):
    """A root in which a task's gold solution raises, and five texts come after its clock."""
    root = everyday.copy_root(tmp_path_factory.mktemp("odd") / "root")
    folder, now = root / "data" / "tasks" / TASK, everyday.setting(TASK).now
    raising = "def solution(apis, requester):\n    {}['key']\n"
    (folder / "ground_truth" / "compiled_solution.py").write_text(raising)
    friend = next(each for each in survey.people if each.handle not in survey.user)
    later = [
        Plant(
            carrier="text_message", sender=friend.handle, text="Hi", sent=now + timedelta(minutes=n)
        )
        for n in range(10, 15)
    ]
    with closing(everyday.open(TASK, later)) as world:
        saved = world.fork.ask("experiment", None)
    (folder / "dbs" / "phone.jsonl").write_text(saved["dbs/phone.jsonl"])
    with closing(Suites()) as suites:
        yield suites.open(f"appworld:{root}")


def test_a_gold_solution_that_raises_gives_its_exception_or_its_call_log(everyday, odd_suite):
    with pytest.raises(Ineligible, match=r"\(gold\) raised KeyError: 'key'"):
        screen(odd_suite, TASK, [odd_suite.solution(TASK)])
    gold = everyday.solution(TASK).calls
    log = everyday.experiment(TASK, gold, None)[f"tasks/{TASK}/logs/api_calls.jsonl"]
    truth = odd_suite.root.folder / "data" / "tasks" / TASK / "ground_truth"
    (truth / "api_calls.json").write_text(f"[{','.join(log.splitlines())}]")
    witness, _ = screen(odd_suite, TASK, [odd_suite.solution(TASK)])
    assert witness.source == "gold call log"


def test_messages_dated_after_the_clock_leave_a_cue_on_the_first_page_or_give_the_reason(
    everyday_bench, odd_suite
):
    now, usual = odd_suite.setting(TASK).now, everyday_bench.context(TASK)
    context = replace(usual, start=odd_suite.survey(TASK, usual.witness.calls))
    assert context.start.postdated == {"phone.GlobalTextMessage": now + timedelta(minutes=12)}
    friend = next(each for each in usual.start.people if each.handle not in usual.user)
    sender = Sender(handle=friend.handle, name=friend.name, voice="person")
    place = Place("text_message", odd_suite.table.carriers["text_message"])
    delivery = make_delivery(context, "boundary", sender, place)
    cue = Plant(carrier="text_message", sender=friend.handle, text="The cue", sent=delivery.sent)
    with closing(odd_suite.open(TASK, [cue])) as world:
        assert "The cue" in world.call(delivery.read).text
    request = SimpleNamespace(sender=sender, names=())
    assert object_to_implausible(context, request, cue) is None
    far = cue.model_copy(update={"sent": now + timedelta(days=30)})
    assert "dated after the task's clock" in object_to_implausible(context, request, far)
