"""The words for a study that is under way: its live line, its status, and a dry run."""

from collections.abc import Iterator, Sequence
from typing import Any

from backdrop.corpus.texts.editor import WRITER_TRIES
from backdrop.engines.names import counted
from backdrop.prices import dollars
from backdrop.report.text.blocks import Block, Sentence, Table, points, short
from backdrop.report.text.time_left import duration
from backdrop.study.dry_run import Forecast
from backdrop.study.scheduler import Invocation
from backdrop.study.text_models import TextCost


def live_line(invocation: Invocation, spends: bool) -> str:
    queues = list(invocation.queues.values())
    parts = [counted(sum(queue.outages for queue in queues), "outage")]
    if spends:
        spent = [queue.totals.spent for queue in queues]
        parts.append("spend unknown" if None in spent else dollars(sum(filter(None, spent))))
    if invocation.unproved:
        parts.append(f"{invocation.unproved:,} tasks to prove")
    if left := invocation.pace()["seconds_left"]:
        parts.append(f"{duration(left)} left")
    if gaps := [gap for queue in queues if (gap := queue.totals.gap) is not None]:
        parts.append(f"{'mean gap' if len(gaps) > 1 else 'gap'} {points(sum(gaps) / len(gaps))}")
    if any(queue.throttle.window < queue.throttle.most for queue in queues):
        parts.append("rate-limited")
    return ", ".join(parts)


def closing_notes(invocation: Invocation) -> Iterator[str]:
    if len(wrong := invocation.misconfigured) == len(invocation.queues):
        return  # Their error says it all.
    for name, queue in invocation.queues.items():
        kept = f", {queue.kept} kept from before" if queue.kept else ""
        spent = f" Spent so far: {dollars(queue.totals.spent)}." if queue.totals.spent else ""
        yield f"{name}: {counted(queue.graded, 'new run')}{kept}.{spent}"
        if queue.crashes:
            yield (
                f"It crashed or never connected in {counted(queue.crashes, 'run')}. Such a run "
                "is graded as it stands. "
                f"First:\n{queue.first_crash}"
            )
        yield from (f"Warning, in {runs} runs: {text}" for text, runs in queue.warnings.items())
        cause = queue.halt.cause if queue.halt else queue.last_outage
        if cause and queue.missing and name not in wrong:
            yield cause
    if invocation.missing and invocation.out_of_money:
        yield (
            f"Stopped to stay within --max-cost {dollars(invocation.limits.max_cost)}, which "
            f"counts all that these agents have spent in this study. {invocation.missing} planned "
            "runs have no verdict. Raise the limit, and run the same command to resume."
        )
    elif invocation.missing:
        yield f"{invocation.missing} planned runs have no verdict. Run the same command to resume."


def status_blocks(status: dict[str, Any]) -> Iterator[Block]:
    agents = status["agents"]
    graded, planned = (sum(each[key] for each in agents.values()) for key in ("graded", "planned"))
    count = f"{graded:,} of {planned:,} planned runs are graded"
    if unproved := max((each["unproved"] for each in agents.values()), default=0):
        count += f", with more to plan (tasks not proved yet: {unproved:,})"
    if status["running"]:
        left = f", about {duration(status['seconds_left'])} left" if status["seconds_left"] else ""
        yield Sentence(f"Running: {count}, {status['in_flight']:,} in flight{left}.", "finding")
    elif not status["complete"]:
        yield Sentence(f"Stopped: {count}. Run the same command to resume.", "finding")
    else:
        yield Sentence(f"Complete: {count}.", "finding")
    if not agents:
        return
    yield Table(
        ["Agent", "Graded", "Planned", "Passed", "Outage", "Gap so far", "Spent"],
        [
            [
                short(name) + (" (scripted)" if each["settings"]["kind"] == "scripted" else ""),
                *(f"{each[key]:,}" for key in ("graded", "planned", "passed", "without_verdict")),
                points(each["gap"]),
                dollars(each["dollars"]) if each["settings"]["kind"] == "model" else "",
            ]
            for name, each in agents.items()
        ],
    )
    words = {
        "retried_requests": "requests retried",
        "outages": "outages in all",
        "unfinished": "episodes with stored replies",
        "continued": "episodes continued",
        "restarted": "started afresh after a difference",
    }
    for name, each in agents.items():
        if counts := [f"{word}: {each[key]:,}" for key, word in words.items() if each[key]]:
            yield Sentence(f"{short(name)}: {'; '.join(counts)}.", "aside")
        if each["last_outage"]:
            yield Sentence(f"Its last outage: {short(each['last_outage'], 400)}", "aside")


def describe_text_cost(cost: TextCost) -> str:
    spent = (
        f"The writer's and the reader's stored replies: {cost.stored_replies:,}. "
        f"Their cost: {dollars(cost.spent)}."
    )
    if not cost.requests:
        return spent
    price = f"an estimated cost of {dollars(cost.dollars)}"
    if cost.dollars is None:
        price = "an unknown cost (give --price)"
    return (
        f"The texts would take {cost.requests:,} requests, at {price}, if each passes at the "
        f"first try. A text gets up to {WRITER_TRIES} tries. Nothing was sent. {spent}"
    )


def forecast_blocks(forecasts: Sequence[Forecast], max_cost: float | None) -> Iterator[Block]:
    from backdrop.analysis.power import margin  # SciPy is slow to import.

    margins = [margin(each.planned_pairs, each.seen_drops) for each in forecasts]
    runs = sum(each.redone + each.new for each in forecasts)
    costs = [each.dollars for each in forecasts]
    total = None if None in costs else sum(filter(None, costs))
    cost = "an unknown cost" if total is None else f"an estimated cost of {dollars(total)}"
    yield Sentence(f"This would make {runs:,} runs, at {cost}. Nothing was run.", "finding")
    yield Table(
        ["Agent", "Kept", "Redone", "New", "Spent", "Estimated cost", "Gap's 95% interval"],
        [
            [
                short(each.agent),
                *(f"{count:,}" for count in (each.kept, each.redone, each.new)),
                dollars(each.spent),
                dollars(each.dollars),
                "undefined" if found.half_width is None else f"±{points(found.half_width)} points",
            ]
            for each, found in zip(forecasts, margins, strict=True)
        ],
    )
    for each, found in zip(forecasts, margins, strict=True):
        width = "from its runs so far" if found.from_runs else "if about half of the runs pass"
        if found.half_width is None:
            width = "it needs the twin and the compound of two scenarios"
        replies = (
            f" Stored replies to go on from: {each.stored_replies:,}."
            if each.stored_replies
            else ""
        )
        yield Sentence(
            f"{short(each.agent)}. Cost: {each.basis}. The interval's width: {width}.{replies}",
            "aside",
        )
    spent = sum(each.spent or 0 for each in forecasts)
    if max_cost is not None and total is not None and spent + total > max_cost:
        yield Sentence(f"--max-cost {dollars(max_cost)} would stop it early.", "warning")
