"""The HTTP layer beneath the OpenAI and Anthropic SDKs: proxies, queries and raw replies."""

import json
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any

import httpx2

from backdrop.agents.models.repairs import repair
from backdrop.errors import BadInput

# As many as the SDKs allow. The library's default of 100 would cap a study's concurrency.
_LIMITS = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)
_ENCODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_load_certificates = cache(httpx2.create_ssl_context)


@dataclass
class Exchange:
    """What the transport saw of one request. The SDKs drop these facts."""

    body: dict[str, Any] = field(default_factory=dict)
    """The JSON object that came with a 200."""
    retry_after: float | None = None
    proxy: str | None = None
    """The proxy that the request went through, and the variable that names it."""


_exchange: ContextVar[Exchange] = ContextVar("exchange")


@contextmanager
def recording(exchange: Exchange) -> Iterator[None]:
    """Fill in `exchange` from the request that the current task sends."""
    token = _exchange.set(exchange)
    try:
        yield
    finally:
        _exchange.reset(token)


class Transport(httpx2.AsyncBaseTransport):
    """Sends requests with `query` added, since the SDKs mangle a base URL that has one.

    It opens only the proxy that a request needs. The library opens every proxy in the environment,
    and fails on one that it cannot use even when NO_PROXY exempts the server.
    """

    def __init__(self, query: str = "") -> None:
        self._query = httpx2.QueryParams(query)
        self._routes: dict[str, tuple[httpx2.AsyncHTTPTransport, str | None]] = {}

    def open_route(self, url: httpx2.URL) -> tuple[httpx2.AsyncHTTPTransport, str | None]:
        """Return the connections for a URL's server, and a description of their proxy."""
        origin = f"{url.scheme}://{url.netloc.decode()}"
        if origin not in self._routes:
            variable, proxy = _find_proxy(url)
            named = proxy and f"the proxy {proxy.rpartition('@')[2]} ({variable})"
            try:
                opened = httpx2.AsyncHTTPTransport(
                    _load_certificates(), proxy=proxy, limits=_LIMITS
                )
            except (ImportError, ValueError, httpx2.InvalidURL) as error:
                needs = "an http://, https:// or socks5:// URL"
                if isinstance(error, ImportError):
                    needs = "a package: pip install socksio"
                raise BadInput(
                    f"Cannot use {named}, which needs {needs}. "
                    f"To go without it, add {url.host} to NO_PROXY."
                ) from error
            self._routes[origin] = opened, named
        return self._routes[origin]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _exchange.get(Exchange())
        connections, exchange.proxy = self.open_route(request.url)
        if self._query:
            request.url = request.url.copy_merge_params(self._query)
        response = await connections.handle_async_request(request)
        if response.status_code != 200 or "stream" in response.headers.get("content-type", ""):
            return response
        content = await response.aread()
        headers = {k: v for k, v in response.headers.items() if k not in _ENCODING_HEADERS}
        with suppress(ValueError):
            exchange.retry_after = float(headers.get("retry-after", ""))
        with suppress(ValueError, RecursionError):
            if isinstance(body := json.loads(content.decode("utf-8-sig", "replace")), dict):
                repair(body)
                exchange.body, content = body, json.dumps(body).encode()
                headers["content-type"] = "application/json"
        return httpx2.Response(200, headers=headers, content=content)

    async def aclose(self) -> None:
        for connections, _ in self._routes.values():
            await connections.aclose()


def _find_proxy(url: httpx2.URL) -> tuple[str, str | None]:
    """Return the environment variable that gives a URL's proxy, and that proxy if there is one."""
    proxies = urllib.request.getproxies()
    scheme = url.scheme if proxies.get(url.scheme) else "all"
    proxy = proxies.get(scheme)
    if not proxy or any(_exempts(entry, url) for entry in proxies.get("no", "").split(",")):
        return "", None
    return f"{scheme.upper()}_PROXY", proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, url: httpx2.URL) -> bool:
    """Say whether an entry of NO_PROXY, which is a domain or a network, covers a URL."""
    name = entry.strip().lower().rpartition("://")[2]
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(name.strip("[]"), strict=False)
    hosts = f".{url.host}", f".{url.netloc.decode()}"
    return name == "*" or any(host.endswith(f".{name.lstrip('*.')}") for host in hosts)
