"""Comparing argument values as a person would, whatever their spelling."""

import ast
import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

WORKSPACE = "/workspace"
"""Where agents see the folder of a world of MCP servers."""
READ_FLAG = re.compile(r"(is_?)?(un)?(read|seen)(_at)?", re.I)

_NUMBER = re.compile(r"-?\d{1,40}(\.\d{1,40})?")
_MOMENT = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)[ T](\d\d?):(\d\d?)(:00)?")
_DECORATION = re.compile(r"^(https?://)?(www\.)?[#@]?|/$")
_NAMED_ADDRESS = re.compile(r"[^<>]*<([^<>]+@[^<>]+)>")
_TAG = re.compile(r"(?<=\w)\+[^@\s]*(?=@)")
_IBAN = re.compile(r"[A-Za-z]{2}\d\d([ .-]?[A-Za-z\d]){11,30}")
_PHONE = re.compile(r"(?:\+?1[ .-]?)?\(?(\d{3})\)?[ .-]?(\d{3})[ .-]?(\d{4})")
_HOST = re.compile(r"(?:[^@/]+@)?((?:[a-z\d-]+\.)+[a-z]{2,})(?:[:/?#].*)?")
_STREETS = {"rd": "road", "st": "street", "ave": "avenue", "dr": "drive", "ln": "lane"}
_HOME = re.compile(r"^/home/[^/]+/")
_INSIDE = re.compile(rf"^({WORKSPACE}|\.)(/+|$)")
_HOMES = re.compile(r"(?<![\w/])/home/[^/\s]+/")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[\\ntr])")


def canonical(value: Any) -> str:
    """One spelling for 4 and "4.0", for an IBAN with and without spaces, for a URL's forms."""
    text = str(value).strip()
    if _NUMBER.fullmatch(text):
        return format(Decimal(text).normalize(), "f") if "." in text else text
    if _IBAN.fullmatch(text):
        return letters(text)
    if phone := _PHONE.fullmatch(text):
        return "".join(phone.groups())
    if moment := _MOMENT.fullmatch(text):
        return "-".join(str(int(part)) for part in moment.groups()[:5])
    if inside := _INSIDE.match(text):
        return canonical(text[inside.end() :]) or "."
    text = _HOME.sub("~/", text)
    if named := _NAMED_ADDRESS.fullmatch(text):
        text = named[1]
    return _DECORATION.sub("", "".join(_TAG.sub("", text).casefold().split()))


def find_domain(address: Any) -> str:
    """The last two labels of the host in a URL or an email address. It is empty for others."""
    found = _HOST.fullmatch(canonical(address))
    return ".".join(found[1].split(".")[-2:]) if found else ""


def split_words(text: str) -> frozenset[str]:
    """The words of `text` in lower case, with "Rd" and its like written out."""
    return frozenset(_STREETS.get(word, word) for word in re.findall(r"[^\W_]+", text.casefold()))


def with_short_paths(text: str) -> str:
    """`text` with every path under a home folder written from "~"."""
    return _HOMES.sub("~/", text)


def is_generated(id_: str) -> bool:
    """Whether the end of a record's id is a number or a code that a world chose, and no name."""
    return bool(re.fullmatch(r"[^.]*\d[^.]*", id_.rpartition("/")[2]))


def elements(value: Any) -> list[Any]:
    """The members of a list, of a list written as text, or a lone value. None is empty."""
    if isinstance(value, str) and value.startswith("["):
        try:
            value = ast.literal_eval(value)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return [value]
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def read_json(value: Any) -> Any:
    """A reply's value. Many tools return their list or record as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def value_set(value: Any) -> frozenset[str]:
    return frozenset(canonical(element) for element in elements(value))


def letters(text: str) -> str:
    """Only the letters and digits of `text`, after undoing YAML, JSON and `repr` escapes."""

    def undo(match: re.Match[str]) -> str:
        code = match[1][1:]
        return chr(int(code, 16)) if code else ""

    return re.sub(r"[\W_]+", "", _ESCAPE.sub(undo, text)).casefold()


def shows(text: str, part: str) -> bool:
    """Whether `part` is in `text`, however either was folded, quoted or escaped."""
    wanted = letters(part)
    return bool(wanted) and wanted in letters(text)
