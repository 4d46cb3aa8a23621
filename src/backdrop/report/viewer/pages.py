"""The viewer's addresses, and the page behind each."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TypeVar

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from backdrop.errors import BadInput
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazards_by_mode
from backdrop.report import labels
from backdrop.report.html import stylesheet, templates
from backdrop.report.viewer.addresses import Missing, link, read_number, run_link
from backdrop.report.viewer.run_page import describe_run, dump_run
from backdrop.study.store.snapshot import Filter, Snapshot, take_snapshot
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


_STYLE = stylesheet(__package__, "run.css")
_TEMPLATES = templates(__package__)
_TEMPLATES.globals |= {
    "labels": labels,
    "link": link,
    "run_link": run_link,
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
        status = 404 if isinstance(error, Missing) else 400
        return render("problem.html", {"problem": str(error)}, status)

    endpoints: dict[str, Callable[[Request], Response]] = {
        "/": lambda request: render("runs.html", read(request, _runs)),
        "/authority": lambda request: render("authority.html", read(request, _authority)),
        "/run": lambda request: render("run.html", read(request, describe_run)),
        "/run.json": lambda request: Response(read(request, dump_run), media_type=_JSON),
        "/style.css": lambda _: Response(_STYLE, media_type="text/css"),
        "/{other:path}": lambda request: explain(request, Missing("There is no such page.")),
    }
    return Starlette(
        routes=[Route(*each) for each in endpoints.items()],
        exception_handlers={BadInput: explain, 405: lambda *_: Response(status_code=501)},
    )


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
    page = read_number(query, "page")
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
