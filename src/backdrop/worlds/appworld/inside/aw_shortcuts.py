"""Shorter ways to the same results, in the libraries under the apps. Import it before them."""

import contextlib
import ctypes
from functools import lru_cache
from typing import Any

import fastapi.encoders
import httpx
import pydantic.main
import pydantic.networks

_ATOMS = frozenset({str, int, float, bool, type(None)})
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4

_encode = fastapi.encoders.jsonable_encoder
_extract_cookies = httpx.Cookies.extract_cookies


def _encode_atoms_first(value: Any, *more: Any, **options: Any) -> Any:
    if type(value) in _ATOMS and not more and not options.get("custom_encoder"):
        return value
    return _encode(value, *more, **options)


def _extract_any_cookies(cookies: Any, response: Any) -> None:
    if "set-cookie" in response.headers or "set-cookie2" in response.headers:
        _extract_cookies(cookies, response)


# No model has a virtual subclass, and looking for one means asking each of a thousand models.
pydantic.main.ModelMetaclass.__subclasscheck__ = type.__subclasscheck__
# Every reply validates each address in it, and a page of results has the same few many times.
pydantic.networks.validate_email = lru_cache(1024, typed=True)(pydantic.networks.validate_email)
fastapi.encoders.jsonable_encoder = _encode_atoms_first
httpx.Cookies.extract_cookies = _extract_any_cookies


def reuse_memory() -> None:
    """Have glibc keep what is freed, since fresh pages cost more than filling them does."""
    with contextlib.suppress(AttributeError, OSError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
