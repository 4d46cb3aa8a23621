"""How the viewer's addresses are written and read."""

from collections.abc import Mapping
from urllib.parse import urlencode

from backdrop.errors import BadInput
from backdrop.study.store.snapshot import MOST_ATTEMPTS, Snapshot
from backdrop.study.store.study import RunKey

LIST = "/runs"


class Missing(BadInput):
    """The address is well formed, and names nothing."""


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def run_link(key: RunKey, path: str = "/run", **changed: object) -> str:
    return link(path, **(key._asdict() | changed))


def read_number(query: Mapping[str, str], name: str) -> int:
    text = query.get(name, "1")
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MOST_ATTEMPTS):
        raise BadInput(f"The {name} is {text!r}. Give a whole number, counting from 1.")
    return int(text)


def read_key(now: Snapshot, query: Mapping[str, str]) -> RunKey:
    agent, task, variant = (query.get(name, "") for name in ("agent", "task", "variant"))
    key = RunKey(agent, task, variant, read_number(query, "attempt"))
    try:
        now.family(task)
    except BadInput as error:
        raise Missing(str(error)) from error
    if agent not in now.scripted:
        raise Missing(now.why_missing(key))
    return key
