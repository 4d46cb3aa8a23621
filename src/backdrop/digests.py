"""Short digests, which name cached files and tell whether settings have changed."""

import hashlib


def short_digest(content: bytes | str, length: int = 12) -> str:
    """Return the first hex digits of a SHA-256. Studies store these, so they must not change."""
    raw = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(raw).hexdigest()[:length]
