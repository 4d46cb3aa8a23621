"""Access tokens, cut to their two ends. A whole one fills several lines and tells a reader nothing.

This is for ease of reading and hides no secret: the stored run, and its JSON, keep them whole.
"""

import re
from collections.abc import Callable
from itertools import islice

from backdrop.report.timeline import Timeline

Shorten = Callable[[str], str]

_SHORTEST, _MOST_KNOWN = 20, 50
_NAME = r"(?:token|api[_-]?key|authorization|bearer)"
_VALUE = rf"[\w.~+/-]{{{_SHORTEST},}}+=*"
TOKEN_NAME = re.compile(rf"{_NAME}$", re.IGNORECASE)
_OPAQUE = re.compile(_VALUE, re.ASCII)
# A JSON Web Token, even one that a limit on output has cut short.
_JWT = re.compile(r"eyJ[\w-]{17,}+(?:\.[\w-]++){0,2}", re.ASCII)
# Two digits tell a token from the name of a variable that holds one.
_NAMED = re.compile(
    rf"{_NAME}[\\\"' :=]{{1,8}}+(?=(?:[a-z_.~+/-]*+\d){{2}})({_VALUE})", re.I | re.A
)


def make_shortener(*runs: Timeline) -> Shorten:
    """Give a function that shortens the tokens in a text. It knows these runs' even when bare."""
    calls = [call for run in runs for step in run.steps for call in step.calls]
    given = (
        value
        for call in calls
        if isinstance(call.arguments, dict)
        for name, value in call.arguments.items()
        if isinstance(value, str) and len(value) >= _SHORTEST and TOKEN_NAME.search(name)
    )
    replies = {call.reply for call in calls if call.reply and "oken" in call.reply}
    found = {*given, *(token for reply in replies for token in _NAMED.findall(reply))}
    opaque = (each for each in sorted(found) if _OPAQUE.fullmatch(each) and not _JWT.match(each))
    known = list(islice(opaque, _MOST_KNOWN))

    def shorten(text: str) -> str:
        text = _JWT.sub(lambda found: _cut(found[0]), text)
        for token in known:
            text = text.replace(token, _cut(token))
        # Looking for these words is far quicker than the pattern.
        if any(map(text.lower().__contains__, ("token", "key", "authorization", "bearer"))):
            text = _NAMED.sub(lambda found: found[0].replace(found[1], _cut(found[1])), text)
        return text

    return shorten


def _cut(token: str) -> str:
    return f"{token[:6]}…{token[-4:]}"
