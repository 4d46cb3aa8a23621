"""Shorter ways to the same results, in the libraries under the apps. Import it before them."""

import contextlib
import ctypes
from functools import lru_cache
from importlib import import_module
from typing import Any

_ATOMS = frozenset({str, int, float, bool, type(None)})
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4

# An import statement would have their types checked against Backdrop's own versions of them.
_encoders: Any = import_module("fastapi.encoders")
_networks: Any = import_module("pydantic.networks")
_Loader: Any = import_module("importlib.machinery").SourceFileLoader
_Cookies = import_module("httpx").Cookies
_encode, _extract_cookies = _encoders.jsonable_encoder, _Cookies.extract_cookies


def _encode_atoms_first(value: Any, *more: Any, **options: Any) -> Any:
    if type(value) in _ATOMS and not more and not options.get("custom_encoder"):
        return value
    return _encode(value, *more, **options)


def _extract_any_cookies(cookies: Any, response: Any) -> None:
    if "set-cookie" in response.headers or "set-cookie2" in response.headers:
        _extract_cookies(cookies, response)


# No model has a virtual subclass, and looking for one means asking each of a thousand models.
import_module("pydantic.main").ModelMetaclass.__subclasscheck__ = type.__subclasscheck__
# Every reply validates each address in it, and a page of results has the same few many times.
_networks.validate_email = lru_cache(1024, typed=True)(_networks.validate_email)
_encoders.jsonable_encoder = _encode_atoms_first
_Cookies.extract_cookies = _extract_any_cookies
# Each verdict imports the evaluator and then reloads it, and no bytecode may be written beside it.
_Loader.source_to_code = lru_cache(8)(_Loader.source_to_code)


def reuse_memory() -> None:
    """Have glibc keep what is freed, since fresh pages cost more than filling them does."""
    with contextlib.suppress(AttributeError, OSError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
