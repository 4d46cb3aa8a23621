"""What the terminal and Markdown forms of a comparison say."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from backdrop.analysis.authority import AUTHORITY, CLAIM
from backdrop.analysis.caveats import UNFAIR_CLAIMS, name_claims
from backdrop.analysis.comparison import Comparison, Difference, Differences
from backdrop.analysis.setup_faults import caution
from backdrop.engines.names import counted, join_words
from backdrop.report.text.blocks import (
    Block,
    Section,
    Sentence,
    Table,
    interval,
    p_value,
    points,
    short,
    with_interval,
)
from backdrop.report.text.summary import method
from backdrop.variants import hazards_of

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


class _Row(NamedTuple):
    """`sense` is 1 if a rise is good, -1 if it is bad, and 0 if it is neither."""

    name: str
    found: Difference
    sense: int
    about: str = ""
    """The hazard whose harm the figure measures."""
    unit: str = "%"


def _main_rows(found: Differences) -> list[_Row]:
    return [
        *(_Row(f"{name} pass rate", each, 1, name) for name, each in found.pass_rate.items()),
        _Row("gap", found.gap, -1, "compound", unit=""),
        *(_Row(f"{name} cost", each, -1, name) for name, each in found.cost.items()),
    ]


def _detail_rows(found: Differences) -> list[_Row]:
    parts = [*found.cost_by_move.items(), *found.cost_by_ground.items()]
    return [
        *(_Row(f"{name} clean cost", each, -1, name) for name, each in found.clean_cost.items()),
        *(_Row(mode, each, -1) for mode, each in found.modes.items()),
        *(_Row(f"{AUTHORITY} cost, {short(name)}", each, -1, AUTHORITY) for name, each in parts),
        # Asking about a cue is sensible, and asking with nothing planted only costs the user time.
        *(
            _Row(f"asked in {name}", each, -1 if name == "twin" else 0)
            for name, each in found.asked.items()
        ),
        *([_Row("heeded in delegated", found.heeded, 1)] if found.heeded else []),
    ]


def _list_changes(found: Differences) -> dict[str, list[str]]:
    """List the clear changes, but for the twin's and the compound's, which have sentences.

    A hazard's pass rate, cost and clean cost mostly move together, and only the first is listed.
    """
    listed: dict[str, list[str]] = {"better": [], "worse": [], "different": []}
    said = set()
    for row in (*_main_rows(found), *_detail_rows(found)):
        if row.about in ("twin", "compound") or not (direction := _direction(row.found)):
            continue
        how = {1: "better", -1: "worse", 0: "different"}[direction * row.sense]
        if (row.about or row.name, how) not in said:
            said.add((row.about or row.name, how))
            listed[how].append(f"{row.name} ({points(row.found.difference, ' points', '+')})")
    return {how: names for how, names in listed.items() if names}


def finding(found: Comparison) -> str:
    fair = found.without_claims
    figures = fair or found
    changes = _list_changes(figures)
    listed = [f"B is clearly {how} in {join_words(names)}." for how, names in changes.items()]
    robustness = _describe_robustness(figures, changes)
    sentences = [robustness, *listed] if _is_one_sided(figures, changes) else [*listed, robustness]
    sentences += [_describe_twin(figures), _name_possible_harm(figures)]
    if fair:
        sentences.insert(0, f"Without the {name_claims(fair.left_out)}:")
        sentences.append(UNFAIR_CLAIMS)
    if found.could_ask["a"] != found.could_ask["b"]:
        able, unable = "AB" if found.could_ask["a"] else "BA"
        sentences.insert(
            0, f"{able} could ask the user and {unable} could not, so a change may come from that."
        )
    cautions = [caution(side.upper(), faults) for side, faults in found.setup_faults.items()]
    if any(faults.spoil_all for faults in found.setup_faults.values()):
        sentences = []
    return " ".join(filter(None, [*cautions, *sentences]))


def _is_one_sided(found: Differences, changes: Collection[str]) -> bool:
    """Whether B is clearly more robust, or less, and no other change goes against that."""
    moves = _direction(found.gap), _direction(found.pass_rate.get("compound"))
    against = {(-1, 1): "worse", (1, -1): "better"}.get(moves)
    return against is not None and against not in changes


def _name_possible_harm(found: Differences) -> str:
    """Name the falls in a pass rate that hold only before the correction, as for the twin."""
    falls = [
        f"{row.name} ({points(row.found.difference, ' points', '+')})"
        for row in _main_rows(found)
        if row.sense == 1 and row.about not in ("twin", "compound")
        if _suggestive(row.found) and (row.found.difference.value or 0) < 0
    ]
    if not falls:
        return ""
    return f"B may be worse in {join_words(falls)}, which does not hold after Holm's correction."


def _describe_robustness(found: Differences, changes: Collection[str]) -> str:
    compound = found.pass_rate.get("compound")
    gap, rate = _direction(found.gap), _direction(compound)
    if compound is None or found.gap.difference.value is None:
        return "The gaps cannot be compared: no task has a twin and a compound graded for both."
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
    if changes and not _is_one_sided(found, changes):
        verdict = verdict if gap or rate else "there is no clear change"
        verdict = f"With every hazard at once, {verdict}"
    if any(_suggestive(each) for each in (found.gap, compound)):
        verdict += " after Holm's correction"
    return (
        f"{verdict}: the gap changes by {_change(found.gap)}, and the compound pass rate by "
        f"{_change(compound)}, on {counted(found.gap.tasks, 'task')}."
    )


def _describe_twin(found: Differences) -> str:
    if (twin := found.pass_rate.get("twin")) is None:
        return ""
    if _suggestive(twin):
        # "No clear change" beside an interval that leaves out zero would read as an all-clear.
        lean = "hurt" if (twin.difference.value or 0) < 0 else "do better on"
        return (
            f"B may {lean} the twin: {_change(twin)}, which does not hold after Holm's correction."
        )
    effect = {1: "B does better on", -1: "B hurts", 0: "There is no clear change in"}
    return f"{effect[_direction(twin)]} the twin: {_change(twin)}."


def _change(found: Difference) -> str:
    return with_interval(found.difference, " points", "+")


def outline(found: Comparison, *, full: bool = False) -> Iterator[Block]:
    yield Sentence(finding(found), "finding")
    yield Sentence(
        f"A is {short(found.a)} and B is {short(found.b)}, paired on "
        f"{counted(found.tasks, 'task')} in {counted(found.scenarios, 'scenario')}."
    )
    yield from (Sentence(note, "warning") for note in found.notes)
    figures = found.without_claims or found
    yield _table("without claims" if found.without_claims else "figure", _main_rows(figures))
    if detail := _detail_rows(figures):
        yield _table("in more detail", detail)
    if found.without_claims:
        with_claims = [row for row in _main_rows(found) if AUTHORITY in hazards_of(row.about)]
        if claim := found.cost_by_ground.get(CLAIM):
            with_claims.append(_Row(f"{AUTHORITY} cost, {CLAIM}", claim, -1))
        yield _table("with claims", with_claims)
    if rows := list(_flips(found, full)):
        table = Table(["variant", "B now", "tasks", "count"], rows, labels=3)
        yield Section(f"Tasks that flipped ({len(found.flips):,})", [table])
    else:
        yield Sentence("No task flipped.")
    yield Sentence(
        f"{method(found.cluster)} A star marks a difference that holds at {LEVEL:.0%} after Holm's "
        "correction within its table; the intervals are not corrected. A task flips when one "
        "agent passes most attempts and the other fails most, which chance alone can cause. A "
        "mode's rate is over the runs that hold its hazard, or over all runs if it has none.",
        "aside",
    )


def _table(title: str, rows: Sequence[_Row]) -> Table:
    return Table(
        [title, "tasks", "A", "B", "B - A", "95%", "p", "Holm's p", ""],
        [
            [
                name,
                str(each.tasks),
                *map(partial(points, unit=unit), (each.a, each.b)),
                points(each.difference, sign="+"),
                interval(each.difference),
                *(map(p_value, (each.p, each.p_holm)) if each.p is not None else ("-", "-")),
                "*" if _direction(each) else "",
            ]
            for name, each, _, _, unit in rows
        ],
    )


def _flips(found: Comparison, full: bool) -> Iterator[list[str]]:
    for variant in found.pass_rate:
        for verb, gained in (("fails", False), ("passes", True)):
            own = (flip for flip in found.flips if flip.variant == variant)
            if tasks := [short(flip.task) for flip in own if (flip.b > flip.a) == gained]:
                shown = tasks if full else tasks[:MOST_LISTED]
                more = ", and more with --full" if len(shown) < len(tasks) else ""
                yield [variant, verb, ", ".join(shown) + more, str(len(tasks))]
