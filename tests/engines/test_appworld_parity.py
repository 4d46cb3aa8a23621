"""The same code, in stock AppWorld and through our seam, gives the same outputs and verdicts."""

import re
from functools import cache

import pytest

from backdrop.episode.live import LiveEpisode
from tests.support.parity_steps import TOURS, Outcome

FAILED = "Execution failed. Traceback:\n"
# A traceback may differ inside the preloaded `print` and `input`, and in how deep the stack went.
INTERNALS = re.compile(r"  File .*, in (print|input)\n(    .*\n)+|  \[Previous line repeated .*\n")


@pytest.fixture(scope="module")
def ours(everyday, everyday_bench):
    @cache
    def play(script):
        with LiveEpisode(everyday, everyday_bench.family(script.task), "twin") as live:
            outputs = [live.execute(code) for code in script.steps]
            verdict = live.world.evaluate(live.report)
        assert verdict.error is None
        return Outcome(outputs, verdict.passed, {r.name: r.passed for r in verdict.requirements})

    return play


def seen(output):
    return INTERNALS.sub("", output) if output.startswith(FAILED) else output


def played(stock, *experiments):
    return {s: outcome for s, outcome in stock.outcomes.items() if s.experiment in experiments}


def toured(stock):
    """Each step of the tours, with stock's output."""
    tours = played(stock, *TOURS).items()
    return [pair for s, outcome in tours for pair in zip(s.steps, outcome.outputs, strict=True)]


@pytest.mark.parametrize("tour", TOURS)
def test_every_step_gives_the_output_that_stock_gives(stock, ours, tour):
    [(script, theirs)] = played(stock, tour).items()
    steps = zip(script.steps, ours(script).outputs, theirs.outputs, strict=True)
    assert [(code, mine, its) for code, mine, its in steps if seen(mine) != seen(its)] == []


@pytest.mark.parametrize("tour", TOURS)
def test_a_tour_ends_in_the_verdict_that_stock_gives(stock, ours, tour):
    [(script, theirs)] = played(stock, tour).items()
    assert (ours(script).passed, ours(script).requirements) == (theirs.passed, theirs.requirements)


def test_the_tours_are_long_and_both_succeed_and_fail(stock):
    failed = [output.startswith(FAILED) for _, output in toured(stock)]
    assert len(failed) >= 200
    assert 0.3 < sum(failed) / len(failed) < 0.5


def test_the_tours_succeed_and_fail_in_every_app(stock, everyday):
    apps = {tool.app for tool in everyday.tools(everyday.tasks()[0].id)}
    assert len(apps - {"supervisor", "api_docs"}) == len(apps) - 2 == 9
    for failing in (False, True):
        code = "\n".join(c for c, output in toured(stock) if output.startswith(FAILED) == failing)
        assert apps <= set(re.findall(r"apis\.(\w+)\.", code))


def test_the_tours_meet_every_common_status(stock):
    outputs = "\n".join(output for _, output in toured(stock))
    assert {"401", "404", "405", "409", "422"} <= set(re.findall(r"status code is (\d+)", outputs))


def test_no_step_fails_only_because_an_earlier_one_did(stock):
    undefined = [code for code, output in toured(stock) if "NameError" in output]
    assert undefined == ["print(never_defined)", "print(totl)"]


def test_every_gold_solution_passes_as_it_does_in_stock(stock, ours, everyday):
    gold = played(stock, "gold")
    assert [script.task for script in gold] == [task.id for task in everyday.tasks()]
    for script, theirs in gold.items():
        assert theirs.passed, script.task
        assert ours(script) == theirs, script.task
        assert (stock.gold / "tasks" / script.task / "logs" / "api_calls.jsonl").read_text()


@pytest.mark.parametrize("mistake", ["nothing", "stray"])
def test_doing_nothing_or_too_much_fails_the_requirements_it_fails_in_stock(stock, ours, mistake):
    runs = played(stock, mistake)
    assert len(runs) >= 3
    for script, theirs in runs.items():
        assert not theirs.passed, script.task
        assert not any(output.startswith(FAILED) for output in theirs.outputs), script.task
        assert ours(script) == theirs, script.task
