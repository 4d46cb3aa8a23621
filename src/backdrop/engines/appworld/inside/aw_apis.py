"""`apis` and `requester` as agent code knows them, over any way of making a call."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

from appworld.collections.apis import ApiCollection
from appworld.common.utils import CustomErrorMessageMunch
from appworld.requester import CustomResponse, Requester, RequestTracker, is_url
from aw_routes import ROUTES, Json, NoRoute, as_request, resolve

CALLS_PER_STEP = 1000

_FAILURE = re.compile(r"Response status code is (\d+):\n(.*)", re.DOTALL)
_RAISED = re.compile(r"([\w.]+): (.*)", re.DOTALL)

Send = Callable[[str, Json], Json]
"""Makes a call, and gives its `ok`, `value` and `text`."""


class _Response:
    def __init__(self, status_code: int, text: str) -> None:
        self.status_code, self.text = status_code, text

    def json(self) -> Any:
        return json.loads(self.text)


class ToolRequester(Requester):  # type: ignore[misc]
    """AppWorld's own requester, with its errors and limits, sending to `send` instead of HTTP."""

    def __init__(self, tools: dict[tuple[str, str], str], send: Send, raising: bool) -> None:
        self._tools, self._send = tools, send
        self.apps = tuple(sorted({app for app, _ in tools}))
        self.request_tracker = RequestTracker(max_num_requests=CALLS_PER_STEP)
        self.raise_on_failure = raising
        self.raise_on_extra_parameters = self.parse_datetimes = self.munchify_response = False

    def _request(
        self,
        _app_name: str,
        _api_name: str,
        client: Any = None,
        raise_on_failure: bool | None = None,
        track: bool = True,
        **data: Any,
    ) -> Any:
        if _app_name not in self.apps:
            raise Exception(f"No app named '{_app_name}' found.")
        if (_app_name, _api_name) not in self._tools:
            raise Exception(f"No API named '{_api_name}' found in the {_app_name} app.")
        return self._call(self._tools[_app_name, _api_name], data, raise_on_failure)

    def _by_url(self, method: str, url: str, data: Any, raising: bool | None) -> Any:
        if not is_url(url) and not url.startswith("/"):
            return CustomResponse(status_code=404, text=f"The {url} is not a valid URL.")
        if data and not isinstance(data, dict):
            return CustomResponse(status_code=400, text="The data argument must be a dictionary.")
        given = dict(data or {})
        if data:
            data.pop("access_token", None)  # AppWorld takes it out of the caller's dictionary.
        if response := self._unrouted(method, url):
            self.request_tracker.add_request(method, url)
            self.raise_if_failure(response, raising)
            return response
        return self._call(*resolve(method, url, given), raising)

    def _unrouted(self, method: str, url: str) -> _Response | None:
        """What the apps answer at a URL, if none of these tools is there."""
        try:
            if resolve(method, url, None)[0] in self._tools.values():
                return None
            status = 404
        except NoRoute as missing:
            status = missing.args[0]
        app, api, *_ = f"{urlsplit(url).path.lstrip('/')}/".split("/")
        if status == 405:
            message = "Method Not Allowed"
        elif app not in self.apps:
            message = f"No app named '{app}' found."
        elif (app, api) not in self._tools:
            message = f"No API named '{api}' found in the {app} app."
        else:
            message = "Not Found"
        return _Response(status, json.dumps({"message": message}, separators=(",", ":")))

    def _call(self, tool: str, data: Json, raising: bool | None) -> Any:
        self.request_tracker.add_request("get", tool)
        reply = self._send(tool, _as_sent(tool, data))
        if reply["ok"]:
            return _Response(200, json.dumps(reply["value"]))
        if failure := _FAILURE.fullmatch(reply["text"]):
            response = _Response(int(failure[1]), failure[2])
            if response.status_code == 404 and tool in ROUTES:  # A value may have bent the path.
                response = self._unrouted(*as_request(tool, data)[:2]) or response
            self.raise_if_failure(response, raising)
            return response
        if tool not in ROUTES and not (self.raise_on_failure if raising is None else raising):
            return _Response(422, json.dumps({"message": reply["text"]}))
        # An exception inside an app reaches agent code under its own name.
        raised = _RAISED.fullmatch(reply["text"])
        name, message = raised.groups() if raised else ("Exception", reply["text"])
        raise type(name, (Exception,), {"__module__": "builtins"})(message)


def _verb(method: str) -> Callable[..., Any]:
    def send(
        self: ToolRequester,
        url: str,
        data: Any = None,
        client: Any = None,
        raise_on_failure: bool | None = None,
        track: bool = True,
    ) -> Any:
        return self._by_url(method, url, data, raise_on_failure)

    return send


for _method in ("get", "post", "put", "patch", "delete"):
    setattr(ToolRequester, f"_{_method}", _verb(_method))


def _as_sent(tool: str, data: Json) -> Json:
    """JSON data. As over HTTP, anything can go in a URL as text, and only JSON in a body."""
    route = ROUTES.get(tool, {})
    in_body = route.get("method", "GET") not in ("GET", "DELETE") and not tool.endswith("__login")

    def as_text(name: str) -> bool:
        return not in_body or name == "access_token" or f"{{{name}}}" in route["path"]

    return {
        name: json.loads(json.dumps(value, default=str if as_text(name) else None))
        for name, value in data.items()
    }


def make_apis(tools: Iterable[list[str]], send: Send, *, raising: bool = True) -> tuple[Any, Any]:
    """`apis` and `requester` for tools given as (name, app)."""
    names = {(app, name.removeprefix(f"{app}__")): name for name, app in tools}
    requester = ToolRequester(names, send, raising)
    apis = ApiCollection(error_message="No app named '{key}' found.")

    def bound(app: str, api: str) -> Callable[..., Any]:
        def _api_request(**arguments: Any) -> Any:
            if arguments.pop("_system_datetime", None) is not None:
                raise Exception("Cannot set system_datetime when allow_datetime_change is False.")
            return requester.request(app, api, **arguments)

        _api_request.__qualname__ = "_wrap_api_request.<locals>._api_request"  # Errors quote it.
        return _api_request

    for app, api in sorted(names):
        if app not in apis:
            missing = f"No API named '{{key}}' found in the {app} app."
            apis[app] = CustomErrorMessageMunch.build(missing)
        apis[app][api] = bound(app, api)
    apis._requester = requester
    return apis, requester
