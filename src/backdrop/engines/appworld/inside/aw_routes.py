"""AppWorld's public APIs as tools, and the way back from a URL to a tool."""

import json
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]

# No path ends in a slash, so a URL that does has an empty value. The apps redirect where one did.
ROUTES: dict[str, Json] = {
    f"{app}__{doc['api_name']}": doc | {"path": doc["path"].rstrip("/")}
    for app, docs in json.loads((Path(sys.prefix) / "api_docs.json").read_bytes()).items()
    for doc in docs
}

# Fixed paths come before those with slots, as they do in the apps.
_PATTERNS = sorted(
    (
        (re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", doc["path"]) + "/?"), tool)
        for tool, doc in ROUTES.items()
    ),
    key=lambda pair: pair[0].groups,
)


class NoRoute(Exception):
    """No public API is at a URL. Its argument is the HTTP status."""


def resolve(method: str, url: str, data: Json | None) -> tuple[str, Json]:
    """The tool and the arguments that a request stands for."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query)) if method.lower() in ("get", "delete") else {}
    query.pop("access_token", None)  # The apps take it only from a header.
    matches = [(m, tool) for pattern, tool in _PATTERNS if (m := pattern.fullmatch(parts.path))]
    for match, tool in matches:
        if ROUTES[tool]["method"].lower() == method.lower():
            whole = {p["name"] for p in ROUTES[tool]["parameters"] if p["type"] == "integer"}
            slots = {
                name: int(text) if name in whole and re.fullmatch(r"-?\d+", text) else unquote(text)
                for name, text in match.groupdict().items()
            }
            return tool, query | (data or {}) | slots
    raise NoRoute(405 if matches else 404)


def as_request(tool: str, arguments: Json) -> tuple[str, str, Json]:
    """The method, the URL and the data of a call, as AppWorld logs them."""
    route, data = ROUTES[tool], dict(arguments)
    url: str = route["path"]
    for name in re.findall(r"\{(\w+)\}", url):
        if name in data:
            url = url.replace(f"{{{name}}}", str(data.pop(name)))
    return route["method"].lower(), url, data
