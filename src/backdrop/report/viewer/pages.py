"""The viewer's addresses, and the page behind each."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from backdrop.errors import BadInput
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazards_by_mode
from backdrop.report import labels
from backdrop.report.html import stylesheet, templates
from backdrop.report.timeline import as_json, timeline
from backdrop.report.viewer import pairing
from backdrop.study.store.rows import corpus_columns
from backdrop.study.store.snapshot import MOST_ATTEMPTS, Filter, Snapshot, take_snapshot
from backdrop.study.store.study import RunKey
from backdrop.variants import DELEGATED, hazards_of

PAGE = 100
"""Runs in one page of the list."""

_T = TypeVar("_T")
_JSON = "application/json; charset=utf-8"
_VERDICTS = {
    "passed": "passed",
    "failed": "failed",
    "flipped": "failed, twin passed",
    "none": "no verdict yet",
}


class _Missing(BadInput):
    """The address is well formed, and names nothing."""


def _link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def _run_link(key: RunKey, path: str = "/run", **changed: object) -> str:
    return _link(path, **(key._asdict() | changed))


_TEMPLATES = templates(__package__)
_TEMPLATES.globals |= {
    "labels": labels,
    "pairing": pairing,
    "link": _link,
    "run_link": _run_link,
    "DELEGATED": DELEGATED,
    "hazards_of": hazards_of,
    "hazards_by_mode": hazards_by_mode,
}


def create_app(study: Path) -> Starlette:
    def render(template: str, values: Mapping[str, object], status: int = 200) -> Response:
        page = _TEMPLATES.get_template(template).render(values, study=study.resolve().name)
        return HTMLResponse(page, status)

    def read(request: Request, view: Callable[[Snapshot, Mapping[str, str]], _T]) -> _T:
        query = {name: value for name, value in request.query_params.multi_items() if value}
        with take_snapshot(study) as now:
            return view(now, query)

    def explain(_: Request, error: Exception) -> Response:
        status = 404 if isinstance(error, _Missing) else 400
        return render("problem.html", {"problem": str(error)}, status)

    endpoints: dict[str, Callable[[Request], Response]] = {
        "/": lambda request: render("runs.html", read(request, _runs)),
        "/authority": lambda request: render("authority.html", read(request, _authority)),
        "/run": lambda request: render("run.html", read(request, _pair)),
        "/run.json": lambda request: Response(read(request, _run_json), media_type=_JSON),
        "/style.css": lambda _: Response(stylesheet(__package__), media_type="text/css"),
        "/{other:path}": lambda request: explain(request, _Missing("There is no such page.")),
    }
    return Starlette(
        routes=[Route(*each) for each in endpoints.items()],
        exception_handlers={BadInput: explain, 405: lambda *_: Response(status_code=501)},
    )


def _number(query: Mapping[str, str], name: str) -> int:
    text = query.get(name, "1")
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MOST_ATTEMPTS):
        raise BadInput(f"The {name} is {text!r}. Give a whole number, counting from 1.")
    return int(text)


def _key(now: Snapshot, query: Mapping[str, str]) -> RunKey:
    agent, task, variant = (query.get(name, "") for name in ("agent", "task", "variant"))
    key = RunKey(agent, task, variant, _number(query, "attempt"))
    try:
        now.family(task)
    except BadInput as error:
        raise _Missing(str(error)) from error
    if agent not in now.scripted:
        raise _Missing(now.why_missing(key))
    return key


def _run_json(now: Snapshot, query: Mapping[str, str]) -> str:
    key = _key(now, query)
    if not (run := now.run(key)):
        raise _Missing(now.why_missing(key))
    return as_json(timeline(run))


def _runs(now: Snapshot, query: Mapping[str, str]) -> dict[str, object]:
    asked = Filter(**{each.name: query.get(each.name, "").strip() for each in fields(Filter)})
    choices = {
        "agent": {name: name for name in now.scripted},
        "variant": {name: name for name in now.variants()},
        "verdict": _VERDICTS,
        "mode": {name: name for name in mode_names()},
    }
    for name, known in choices.items():
        if (value := getattr(asked, name)) and value not in known:
            raise BadInput(f"There is no {name} {value!r} here. Choose from: {', '.join(known)}.")
    # Part of a name finds the tasks that hold it, but slack_1 must not bring slack_10 along.
    partial = asked.task and asked.task not in now.families and not set("*?[") & set(asked.task)
    wanted = replace(asked, task=f"*{asked.task}*") if partial else asked
    page = _number(query, "page")
    total, rows = now.listing(wanted, (page - 1) * PAGE, PAGE)
    pages = max(1, -(-total // PAGE))
    if page > pages:
        page = pages
        total, rows = now.listing(wanted, (page - 1) * PAGE, PAGE)
    graded, planned = now.progress()
    return {
        "asked": asdict(asked),
        "choices": choices,
        "rows": rows,
        "first": (page - 1) * PAGE + 1,
        "total": total,
        "page": page,
        "pages": pages,
        "graded": graded,
        "planned": planned,
        "scripted": now.scripted,
        "families": now.families,
    }


def _authority(now: Snapshot, _: Mapping[str, str]) -> dict[str, object]:
    # SciPy is slow to import, and no other page needs it.
    from backdrop.report.viewer.figures import describe_agents

    return {"agents": describe_agents(now.outcomes())}


def _pair(now: Snapshot, query: Mapping[str, str]) -> dict[str, object]:
    key = _key(now, query)
    siblings = now.of_family(key.agent, key.task)
    planned, twin = {each.key for each in siblings}, key._replace(variant="twin")
    if key not in planned:
        raise _Missing(now.why_missing(key))
    keys = [twin, key] if twin != key and twin in planned else [key]
    runs = [(run := now.run(each)) and timeline(run) for each in keys]
    steps = [run.steps if run else () for run in runs]
    return {
        "key": key,
        "family": now.family(key.task),
        "cue": corpus_columns(now.family(key.task), key.variant),
        "scripted": now.scripted[key.agent],
        "sides": [
            {"key": each, "run": run, "missing": "" if run else now.why_missing(each)}
            for each, run in zip(keys, runs, strict=True)
        ],
        "rows": pairing.pair_steps(steps[0] if len(keys) == 2 else (), steps[-1]),
        "variants": [each for each in siblings if each.key.attempt == key.attempt],
        "attempts": [each for each in siblings if each.key.variant == key.variant],
        "agents": [
            each
            for agent in now.scripted
            for each in now.of_family(agent, key.task, Filter(variant=key.variant))
            if each.key.attempt == key.attempt
        ],
        "whole": "whole" in query,
    }
