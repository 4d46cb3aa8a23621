import json
import time
from collections import Counter

import pytest

from backdrop.analysis.summary import analyse
from backdrop.report.text.progress import live_line
from backdrop.study.budget import Budget, Throttle
from backdrop.study.status import status
from tests.support.in_process import backdrop
from tests.support.lab import A_DOLLAR_A_REPLY, FINISH, SOLUTION
from tests.support.model_server import Say, completion, error


@pytest.mark.parametrize("concurrency", [1, 32])
def test_max_cost_stops_between_families_and_resumes(lab, server, concurrency):
    def run(limit):
        model = lab.model(price=A_DOLLAR_A_REPLY)
        return lab.run(model, attempts=4, concurrency=concurrency, max_cost=limit)

    assert run(50).out_of_money
    assert Counter(row.attempt for row in lab.rows() if row.stop) == {1: 6, 2: 6}
    assert len(server.requests) == lab.status()["dollars"] == 36
    assert (run(50).out_of_money, len(server.requests)) == (True, 36)
    assert (run(72).missing, len(server.requests)) == (0, 72)


def test_max_cost_holds_within_an_episode_and_no_reply_is_bought_twice(lab, server):
    model = lab.model(price=A_DOLLAR_A_REPLY)
    assert lab.run(model, concurrency=6, max_cost=4.5).out_of_money
    assert len(server.requests) == lab.status()["dollars"] == 4
    assert lab.status()["outages"] == 0
    assert not lab.run(model, concurrency=6).missing
    assert len(server.requests) == lab.status()["dollars"] == 18


def test_several_models_share_a_budget_in_step(lab, server):
    server.policy = lambda request, _: time.sleep(0.01 if request["model"] == "a" else 0.05)
    models = [lab.model(name, price=A_DOLLAR_A_REPLY) for name in "ab"]
    lab.run(*models, attempts=9, concurrency=32, max_cost=100)
    assert [(lab.status(name)["graded"], lab.status(name)["dollars"]) for name in "ab"] == [
        (12, 36)
    ] * 2


def test_a_resume_reserves_the_highest_cost_of_any_earlier_reply(lab, server):
    model, dear = lab.model(price=A_DOLLAR_A_REPLY), Say(calls=FINISH.calls, tokens=(1000, 0))
    server.script[-1] = dear
    lab.run(model, variants=["twin"])
    server.script = [Say(calls=SOLUTION[0].calls, tokens=(1000, 0))]
    server.policy = lambda *_: time.sleep(0.1)
    lab.run(model, concurrency=8, max_cost=12 * 6)
    assert lab.status()["dollars"] == 72


def test_an_unknown_price_is_not_zero_before_any_run_has_ended(lab, server):
    server.policy = lambda *_: len(server.requests) > 1 and error(429, "", "insufficient_quota")
    assert (lab.run().queues["m"].totals.spent, lab.status()["dollars"]) == (None, None)
    overflow, first = error(400, "too long", "context_length_exceeded"), len(server.requests) + 1
    server.policy = lambda *_: len(server.requests) > first and overflow
    lab.run(lab.model("n"), variants=["twin"])
    assert (lab.status("n")["graded"], lab.status("n")["dollars"]) == (1, None)


def test_max_cost_stops_when_the_server_counts_no_tokens(lab, server):
    server.script = [Say(calls=each.calls, tokens=None) for each in SOLUTION]
    invocation = lab.run(lab.model(price=A_DOLLAR_A_REPLY), max_cost=100)
    assert ("no count of tokens" in invocation.queues["m"].halt.cause, len(server.requests)) == (
        True,
        1,
    )


def test_runs_that_were_stored_without_a_price_count_against_the_limit(lab, server):
    lab.run()
    prices = {"m": A_DOLLAR_A_REPLY}
    assert (
        lab.run(lab.model(price=prices["m"]), attempts=2, max_cost=30, prices=prices).missing == 6
    )


def test_several_models_go_family_by_family_and_one_can_stop_alone(lab, server):
    lab.run(lab.model("a"), lab.model("b"), attempts=2)
    assert "".join(request["model"] for request in server.requests) == ("a" * 18 + "b" * 18) * 2
    server.policy = lambda r, _: r["model"] == "a" and error(429, "no credit", "insufficient_quota")
    queues = lab.run(lab.model("a"), lab.model("b"), attempts=3).queues
    assert (queues["a"].missing, queues["b"].missing) == (6, 0)


def test_progress_and_status_agree_with_the_report(lab, server):
    def policy(request, turn):
        time.sleep(0.02)
        return len(server.requests) % 7 == 0 and FINISH

    server.policy, seen = policy, []
    invocation = lab.run(
        lab.model(price=A_DOLLAR_A_REPLY),
        attempts=4,
        show=lambda s: seen.append((live_line(s, True), status(lab.folder)["running"])),
    )
    gap = analyse(lab.rows()).agents["m"].gap.value
    assert invocation.queues["m"].totals.gap == lab.status()["gap"] == pytest.approx(gap)
    assert gap
    assert all(running for _, running in seen)
    assert not status(lab.folder)["running"]
    assert any(all(word in line for word in ("0 outages", "$", "left", "gap")) for line, _ in seen)


def test_a_dry_run_counts_and_prices_what_is_left_and_changes_nothing(lab, server, small):
    server.policy = lambda *_: len(server.requests) > 8 and error(429, "", "insufficient_quota")
    lab.run(lab.model(price=A_DOLLAR_A_REPLY))
    before = status(lab.folder)
    options = ["--model", "m", "--model", "n", "--base-url", server.url, "--price", "n=1000,0"]
    out = backdrop("run", small, *options, "--out", lab.folder, "--dry-run").stdout
    table = {line.split()[0]: line.split()[1:6] for line in out.splitlines() if "±" in line}
    assert table == {
        "m": ["2", "1", "8", "$8.00", "$25.00"],
        "n": ["0", "0", "11", "$0.00", "$3.30"],
    }
    assert (status(lab.folder), len(server.requests)) == (before, 9)
    assert "Stopped: 2 of 6" in backdrop("status", lab.folder).stdout
    assert json.loads(backdrop("status", lab.folder, "--json").stdout) == before


def test_a_dry_run_needs_no_key_and_makes_no_study(small, tmp_path):
    options = ["--model", "openai:gpt-4o-mini", "--dry-run", "--out", tmp_path / "new"]
    # 11 runs of 20,000 tokens in and 1,000 out, at $0.15 and $0.60 a million.
    assert "11 runs, at an estimated cost of $0.04" in backdrop("run", small, *options).stdout
    assert not (tmp_path / "new").exists()


def test_a_burst_of_rate_limits_halves_the_window_once_and_it_grows_back():
    throttle = Throttle(8)
    for request in range(8):
        throttle.record_request(request, now=0)
    for request in range(8):
        throttle.record_rate_limit(request, wait=5, now=1)
    assert (throttle.window, throttle.allows(now=5.9), throttle.allows(now=6)) == (4, False, True)
    for request in range(100):
        throttle.record_reply(request)
    assert throttle.window == 8


def test_open_requests_reserve_the_highest_cost_of_a_reply():
    budget = Budget(limit=10)
    budget.record_request("first", "m")
    assert not budget.allows("second", "m")
    budget.record_reply("first", "m", 3)
    for request in ("second", "third"):
        assert budget.allows(request, "m")
        budget.record_request(request, "m")
    assert not budget.allows("fourth", "m")


def test_replies_that_failed_and_were_billed_count_towards_the_limit(lab, server, waits):
    server.script = [completion("Half a", "abort")]
    assert lab.run(lab.model(price=A_DOLLAR_A_REPLY), max_cost=3).out_of_money
    assert lab.status()["dollars"] == len(server.requests) == 3
