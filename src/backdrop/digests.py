"""Short digests, which name cached files and tell whether settings have changed."""

import hashlib
from functools import cache
from pathlib import Path


def short_digest(content: bytes | str, length: int = 12) -> str:
    """Return the first hex digits of a SHA-256. Studies store these, so they must not change."""
    raw = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(raw).hexdigest()[:length]


@cache
def package_digest(package: Path = Path(__file__).parent) -> str:
    """Return a digest of all of Backdrop's code, prompts, tables and pins, wherever it is."""
    files = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".toml", ".txt"))
    return short_digest(
        b"\0".join(bytes(path.relative_to(package)) + b"\0" + path.read_bytes() for path in files)
    )
