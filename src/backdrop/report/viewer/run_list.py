"""The list of runs: its filter, its pages, and the way from one run to the next."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from functools import partial
from urllib.parse import parse_qsl, urlencode

from backdrop.errors import BadInput
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.report.viewer.addresses import LIST, link, read_key, read_number, run_link
from backdrop.study.store.filters import LABELS, NONE, SCOPES, TRACES, VERDICTS, Filter, read_label
from backdrop.study.store.snapshot import Snapshot

PAGE = 100
"""Runs in one page of the list."""

PARAMETERS = {"page", *(each.name for each in fields(Filter))}
_UNFILTERED = "all"


def _list_choices(now: Snapshot) -> dict[str, list[str]]:
    """Give the values that each filter may have in this study."""
    tasks = now.describe_tasks().values()
    planted = [each for task in tasks for each in task.planted.values()]
    labels = {name: {read_label(each, name) for each in planted} - {""} for name in LABELS}
    hazards, modes = list(hazard_names()), list(mode_names())
    return {name: sorted(values) for name, values in labels.items()} | {
        "agent": list(now.scripted),
        "variant": now.variants(),
        "verdict": list(VERDICTS),
        "mode": [*modes, NONE],
        "suite": list(dict.fromkeys(task.suite for task in tasks)),
        "met": hazards,
        "hazard": [*hazards, NONE],
        "duplicated": ["yes", "no"],
        "checked": ["yes", "no"],
        "unmet": hazards,
        "unfired": modes,
        "traced": [*hazards, *TRACES],
    }


def _read_filter(query: Mapping[str, str], choices: Mapping[str, Collection[str]]) -> Filter:
    def require(name: str, value: str, known: Collection[str]) -> None:
        if value and value not in known:
            advice = f"Choose from: {', '.join(known)}." if known else "Leave that filter out."
            raise BadInput(f"There is no {name} {value!r} here. {advice}")

    wanted = Filter(**{each.name: query.get(each.name, "").strip() for each in fields(Filter)})
    for name, known in choices.items():
        require(name, getattr(wanted, name), known)
    for scope in wanted.only.split(","):
        require("condition", scope, SCOPES)
    if wanted.attempts:
        return replace(wanted, attempts=str(read_number(query, "attempts")))
    return wanted


def _name_given(wanted: Filter) -> dict[str, str]:
    return {name: value for name, value in asdict(wanted).items() if value}


def _carry(wanted: Filter) -> object:
    """Give a `run_link` whose addresses remember the list."""
    return partial(run_link, list=urlencode(_name_given(wanted)) or _UNFILTERED)


def describe_list(now: Snapshot, query: Mapping[str, str]) -> dict[str, object]:
    choices = _list_choices(now)
    wanted = _read_filter(query, choices)
    pages = max(1, -(-now.count(wanted) // PAGE))
    page = min(read_number(query, "page"), pages)
    total, rows = now.listing(wanted, (page - 1) * PAGE, PAGE)
    (graded, planned), scripted = now.progress(), now.scripted
    # A pass rate or a cost leads to its graded runs, and its reader wants the failures next.
    verdicts = ("passed", "failed", "flipped") if wanted.verdict == "graded" else ()
    return {
        "asked": _name_given(wanted),
        "choices": choices,
        "run_link": _carry(wanted),
        "rows": rows,
        "first": (page - 1) * PAGE + 1,
        "total": total,
        "tally": {each: now.count(replace(wanted, verdict=each)) for each in verdicts},
        "page": page,
        "pages": pages,
        "graded": graded,
        "planned": planned,
        "scripted": scripted,
        "has_controls": any(scripted[row.key.agent] for row in rows),
        "families": now.families,
        "tasks": now.describe_tasks(),
    }


def describe_neighbours(now: Snapshot, query: Mapping[str, str]) -> dict[str, object]:
    """Place a run in the list that led to it, or else among its agent's runs."""
    key = read_key(now, query)
    wanted = Filter(agent=key.agent)
    if "list" in query:
        wanted = _read_filter(dict(parse_qsl(query["list"])), _list_choices(now))
    place, asked = now.locate(key, wanted), _name_given(wanted)
    page = place.before // PAGE + 1
    back = link(LIST, **asked, page=page if page > 1 else None)
    return {
        "run_link": _carry(wanted),
        "place": place,
        "listed_by": asked,
        "back": f"{back}#run-{place.before + 1}" if place.is_listed else back,
    }
