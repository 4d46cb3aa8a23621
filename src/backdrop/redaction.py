"""Keeping keys out of the text that a study stores, since servers and programs echo them."""

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(r"key|token|secret|passw|credential|auth", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(r"(?:Bearer |://[^/:@\s]*:)([^@\s]+)")
_SHORTEST_SECRET = 8


def redacted(text: str, named: Iterable[tuple[str, str]] = (), within: Iterable[str] = ()) -> str:
    """`text` without the values of variables, and of `named`, that are named like secrets.

    `within` are URLs and headers, whose passwords and tokens go too.
    """
    secrets = {value for name, value in (*os.environ.items(), *named) if _SECRET_NAME.search(name)}
    secrets.update(found for word in within for found in _SECRET_IN_TEXT.findall(word))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[redacted]")
    return text
