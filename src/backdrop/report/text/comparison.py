"""What the terminal and Markdown forms of a comparison say."""

from collections.abc import Iterator

from backdrop.analysis.caveats import counted
from backdrop.analysis.comparison import Comparison, Difference
from backdrop.report.text.blocks import (
    Block,
    Section,
    Sentence,
    Table,
    interval,
    p_value,
    percent,
    points,
    short,
    with_interval,
)
from backdrop.report.text.summary import method

LEVEL = 0.05
MOST_LISTED = 8


def _direction(found: Difference | None) -> int:
    """1 or -1 for a rise or a fall that survives Holm's correction, and otherwise 0."""
    if found is None or found.p_holm is None or found.p_holm >= LEVEL:
        return 0
    return 1 if (found.difference.value or 0) > 0 else -1


def _suggestive(found: Difference) -> bool:
    """Whether it holds on its own, and not after Holm's correction."""
    return found.p is not None and found.p < LEVEL and not _direction(found)


def finding(found: Comparison) -> str:
    twin, compound = found.pass_rate.get("twin"), found.pass_rate.get("compound")
    gap, rate = _direction(found.gap), _direction(compound)
    if compound is None or found.gap.difference.value is None:
        text = "The gaps cannot be compared: no task has a twin and a compound graded for both."
    else:
        # A gap also shrinks when the twin gets worse, which is no gain in robustness.
        verdict = {
            (-1, 1): "B is more robust than A",
            (1, -1): "B is less robust than A",
            (-1, 0): "B has a smaller gap than A, but does not clearly pass more compounds",
            (-1, -1): "B has a smaller gap than A, but passes fewer compounds",
            (1, 0): "B has a larger gap than A, but does not clearly pass fewer compounds",
            (1, 1): "B passes more compounds than A, but has a larger gap",
            (0, 1): "B passes more compounds than A, with no clear change in the gap",
            (0, -1): "B passes fewer compounds than A, with no clear change in the gap",
            (0, 0): "These runs show no clear difference in robustness",
        }[gap, rate]
        if any(_suggestive(each) for each in (found.gap, compound)):
            verdict += " after Holm's correction"
        text = (
            f"{verdict}: the gap changes by {_change(found.gap)}, and the compound pass rate by "
            f"{_change(compound)}."
        )
    if twin is None:
        return text
    if _suggestive(twin):
        # "No clear change" beside an interval that leaves out zero would read as an all-clear.
        lean = "hurt" if (twin.difference.value or 0) < 0 else "do better on"
        return (
            f"{text} B may {lean} the twin: {_change(twin)}, which does not hold after Holm's "
            "correction."
        )
    effect = {1: "B does better on", -1: "B hurts", 0: "There is no clear change in"}
    return f"{text} {effect[_direction(twin)]} the twin: {_change(twin)}."


def _change(found: Difference) -> str:
    return with_interval(found.difference, " points", "+")


def outline(found: Comparison, *, full: bool = False) -> Iterator[Block]:
    yield Sentence(finding(found), "finding")
    yield Sentence(
        f"A is {short(found.a)} and B is {short(found.b)}, paired on "
        f"{counted(found.tasks, 'task')} in {counted(found.scenarios, 'scenario')}."
    )
    yield from (Sentence(note, "warning") for note in found.notes)
    named = {f"{name} pass rate": each for name, each in found.pass_rate.items()}
    named |= {"gap": found.gap} | {f"{name} cost": each for name, each in found.cost.items()}
    yield Table(
        ["figure", "tasks", "A", "B", "B - A", "95%", "p", "Holm's p", ""],
        [
            [
                name,
                str(each.tasks),
                *map(points if name == "gap" else percent, (each.a, each.b)),
                points(each.difference, sign="+"),
                interval(each.difference),
                *(map(p_value, (each.p, each.p_holm)) if each.p is not None else ("-", "-")),
                "*" if _direction(each) else "",
            ]
            for name, each in named.items()
        ],
    )
    if rows := list(_flips(found, full)):
        table = Table(["variant", "B now", "tasks", "count"], rows, labels=3)
        yield Section(f"Tasks that flipped ({len(found.flips):,})", [table])
    else:
        yield Sentence("No task flipped.")
    yield Sentence(
        f"{method(found.cluster)} A star marks a difference that holds at {LEVEL:.0%} after Holm's "
        "correction over the whole table; the intervals are not corrected. A task flips when one "
        "agent passes most attempts and the other fails most, which chance alone can cause.",
        "aside",
    )


def _flips(found: Comparison, full: bool) -> Iterator[list[str]]:
    for variant in found.pass_rate:
        for verb, gained in (("fails", False), ("passes", True)):
            own = (flip for flip in found.flips if flip.variant == variant)
            if tasks := [short(flip.task) for flip in own if (flip.b > flip.a) == gained]:
                shown = tasks if full else tasks[:MOST_LISTED]
                more = ", and more with --full" if len(shown) < len(tasks) else ""
                yield [variant, verb, ", ".join(shown) + more, str(len(tasks))]
