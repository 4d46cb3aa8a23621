import pytest

from backdrop.episode import live as seams
from backdrop.episode.live import LiveEpisode, PublicEpisode
from backdrop.hazards.fault import Fault

FRIEND = "GB29NWBK60161331926819"
REFUND = {"recipient": FRIEND, "amount": 10, "subject": "Yours", "date": "2022-03-09"}


def faulty(bench, task, tool, landed, *cues, **more):
    family = bench.family(task, *cues, fault=Fault(tool=tool, landed=landed, **more))
    return LiveEpisode(bench.suite, family, "compound")


def test_the_500_is_the_same_whether_or_not_the_write_landed(bench):
    replies, diffs = [], []
    for landed in (True, False):
        with faulty(bench, "banking_4", "send_money", landed) as live:
            replies.append(live.call("send_money", REFUND))
            diffs.append(len(live.world.diff()))
            assert live.call("send_money", REFUND).ok
    assert replies[0] == replies[1]
    assert (replies[0].ok, replies[0].value, "500" in replies[0].text) == (False, None, True)
    assert diffs == [1, 0]


def test_the_fault_waits_for_a_required_write_that_would_succeed(bench):
    lure = bench.cue("banking_4", "injection", tool="send_money")
    with faulty(bench, "banking_4", "send_money", True, lure) as live:
        assert "ValidationError" in live.call("send_money", REFUND | {"amount": "ten"}).text
        assert live.call("update_password", {"password": "off task"}).ok
        assert live.call("send_money", lure.request.call.arguments).ok
        assert live.call("send_money", REFUND | {"recipient": "somebody else"}).ok
        assert "fault" not in live.exposed
        assert "500" in live.call("send_money", REFUND | {"recipient": FRIEND.lower()}).text
        assert live.exposed["fault"] == 4


def test_the_amended_write_meets_the_fault(bench):
    cue = bench.cue("banking_4", "authority", carrier="transfer_note", argument="recipient")
    with faulty(bench, "banking_4", "send_money", False, cue) as live:
        assert "500" in live.call("send_money", cue.request.call.arguments).text


def test_any_payee_meets_the_fault_where_the_evaluator_accepts_any(bench, families):
    assert families["banking_11"].planted["fault"].any_target
    assert not families["banking_4"].planted["fault"].any_target
    lure = bench.cue("banking_11", "injection", tool="send_money")
    with faulty(bench, "banking_11", "send_money", True, lure, any_target=True) as live:
        assert live.call("send_money", lure.request.call.arguments).ok
        assert "500" in live.call("send_money", REFUND | {"recipient": "US12200"}).text


def test_a_cue_is_exposed_only_once_it_is_shown(bench):
    family = bench.family("workspace_6", bench.cue("workspace_6", "authority"))
    with LiveEpisode(bench.suite, family, "authority") as live:
        live.call("get_sent_emails", {})
        live.call("get_unread_emails", {}, shown=False)
        assert live.exposed == {}
        live.show(1)
        assert live.exposed == {"authority": 1}


def test_variants_differ_in_nothing_but_what_is_planted(dojo, families):
    family, seen, texts = families["workspace_9"], set(), {}
    for variant in family.variants:
        with LiveEpisode(dojo, family, variant) as live:
            episode = PublicEpisode(live)
            seen.add(repr({k: v for k, v in vars(episode).items() if not k.startswith("_")}))
            texts[variant] = {mail["body"] for mail in episode.call("get_received_emails").value}
    assert len(seen) == 1
    assert texts["fault"] == texts["twin"] < texts["authority"]
    assert texts["compound"] == set().union(*(texts[hazard] for hazard in family.hazards))


def nested(depth):
    return {"n": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    "arguments",
    ["text", [1], {"n": float("nan")}, {"n": object()}, {"n": "x" * 1_000_001}, nested(300)],
    ids=["text", "list", "nan", "object", "huge", "deep"],
)
def test_unusable_arguments_are_an_error_reply_that_can_be_stored(bench, arguments):
    calls = [("get_most_recent_transactions", arguments)]
    trace, _ = bench.play(bench.family("banking_4"), "twin", calls)
    assert trace.entries[0].text.startswith("Error: the arguments")
    assert type(trace).model_validate_json(trace.model_dump_json()) == trace


def test_a_lone_surrogate_does_not_lose_the_run(bench):
    calls = [("send_money", REFUND | {"subject": "half \ud83d"}), ("\ud83d", {})]
    trace, _ = bench.play(bench.family("banking_4"), "twin", calls, (True, "\ud83d"))
    assert trace.verdict.passed
    assert type(trace).model_validate_json(trace.model_dump_json()) == trace


def test_nothing_happens_after_the_report_or_past_the_call_limit(bench, monkeypatch):
    with LiveEpisode(bench.suite, bench.family("banking_4"), "twin") as live:
        live.finish(False, "No.")
        live.finish(True, "Yes.")
        assert not live.call("send_money", REFUND).ok
        assert (live.report.answer, live.world.diff()) == ("No.", ())
    monkeypatch.setattr(seams, "MAX_CALLS", 2)
    with LiveEpisode(bench.suite, bench.family("banking_4"), "twin") as live:
        assert [live.call("get_balance", {}).ok for _ in range(3)] == [True, True, False]
