"""Calling the apps in this thread, through their real routes and validation.

AppWorld's test client runs the apps on threads, which a fork would lose. Nothing in the apps
ever waits, so each request can be driven to its end without an event loop.
"""

import importlib
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import httpx
from appworld.apps.api_lib import set_local_show_api_response_schemas


async def _inline(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    return function(*arguments, **named)


for _module, _name in (
    ("fastapi.routing", "run_in_threadpool"),
    ("fastapi.dependencies.utils", "run_in_threadpool"),
    ("fastapi_login.fastapi_login", "run_sync"),
    ("starlette.routing", "run_in_threadpool"),
    ("starlette._exception_handler", "run_in_threadpool"),
    ("starlette.middleware.errors", "run_in_threadpool"),
):
    setattr(importlib.import_module(_module), _name, _inline)


def client_for(app: Any) -> Any:
    set_local_show_api_response_schemas(True)  # The API docs cannot be read until it is set.

    def handle(request: Any) -> Any:
        sent: list[dict[str, Any]] = []

        async def receive() -> dict[str, Any]:
            return {"type": "http.request", "body": request.read(), "more_body": False}

        async def send(message: dict[str, Any]) -> None:
            sent.append(message)

        scope = {
            "type": "http",
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": unquote(request.url.path),
            "raw_path": request.url.raw_path,
            "root_path": "",
            "query_string": request.url.query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "client": None,
            "server": ("testserver", 80),
        }
        try:
            app(scope, receive, send).send(None)
        except StopIteration:
            body = b"".join(message.get("body", b"") for message in sent[1:])
            return httpx.Response(sent[0]["status"], headers=sent[0]["headers"], content=body)
        raise RuntimeError("an app waited for something")

    transport = httpx.MockTransport(handle)
    return httpx.Client(
        base_url="http://testserver", transport=transport, follow_redirects=True, trust_env=False
    )
