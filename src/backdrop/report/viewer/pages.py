"""The viewer's addresses, and the page behind each."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from backdrop.errors import BadInput
from backdrop.hazards import hazards_by_mode
from backdrop.report import labels
from backdrop.report.html import stylesheet, templates
from backdrop.report.viewer.addresses import LIST, Missing, link, run_link
from backdrop.report.viewer.report_page import LatestReport
from backdrop.report.viewer.run_list import PARAMETERS, describe_list, describe_neighbours
from backdrop.report.viewer.run_page import describe_run, dump_run
from backdrop.study.store.snapshot import Snapshot, take_snapshot
from backdrop.variants import DELEGATED, hazards_of

_T = TypeVar("_T")
_JSON = "application/json; charset=utf-8"
_STYLE = stylesheet("viewer/top.css", "viewer/style.css", "viewer/run.css")
_REPORT_STYLE = stylesheet("page/style.css", "viewer/top.css")
_TEMPLATES = templates(__package__)
_TEMPLATES.globals |= {
    "labels": labels,
    "LIST": LIST,
    "link": link,
    "run_link": run_link,
    "DELEGATED": DELEGATED,
    "hazards_of": hazards_of,
    "hazards_by_mode": hazards_by_mode,
}


def create_app(study: Path, report: LatestReport) -> Starlette:
    def render(template: str, values: Mapping[str, object], status: int = 200) -> Response:
        page = _TEMPLATES.get_template(template).render(
            values, study=study.resolve().name, template=template
        )
        response = HTMLResponse(page, status)
        # Back can revive a page with its boxes as the reader left them, though its rows are for
        # another filter. Chromium does that in spite of no-store, unless a cookie has changed.
        response.set_cookie("backdrop-page", uuid4().hex, httponly=True, samesite="strict")
        return response

    def read(request: Request, view: Callable[[Snapshot, Mapping[str, str]], _T]) -> _T:
        query = {name: value for name, value in request.query_params.multi_items() if value}
        with take_snapshot(study) as now:
            return view(now, query)

    def explain(_: Request, error: Exception) -> Response:
        status = 404 if isinstance(error, Missing) else 400
        return render("problem.html", {"problem": str(error)}, status)

    def show_list(request: Request) -> Response:
        return render("runs.html", read(request, describe_list))

    def show_first(request: Request) -> Response:
        if PARAMETERS & request.query_params.keys():  # Earlier releases had their list here.
            return show_list(request)
        return render("report.html", read(request, lambda now, _: report.describe(now)))

    endpoints: dict[str, Callable[[Request], Response]] = {
        "/": show_first,
        LIST: show_list,
        "/run": lambda request: render("run.html", read(request, _describe_placed_run)),
        "/run.json": lambda request: Response(read(request, dump_run), media_type=_JSON),
        "/style.css": lambda _: Response(_STYLE, media_type="text/css"),
        "/report.css": lambda _: Response(_REPORT_STYLE, media_type="text/css"),
        "/{other:path}": lambda request: explain(request, Missing("There is no such page.")),
    }
    return Starlette(
        routes=[Route(*each) for each in endpoints.items()],
        exception_handlers={BadInput: explain, 405: lambda *_: Response(status_code=501)},
    )


def _describe_placed_run(now: Snapshot, query: Mapping[str, str]) -> dict[str, object]:
    return describe_run(now, query) | describe_neighbours(now, query)
