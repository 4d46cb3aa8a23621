"""Writing files without harming what the user already has."""

import os
import uuid
from pathlib import Path

from backdrop.errors import BadInput

_DRAFT = ".backdrop-draft-"


def write_whole(path: Path, content: bytes) -> None:
    """Write `path` so that an interrupt leaves either the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(_DRAFT + uuid.uuid4().hex)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path, most: int) -> str:
    """A text file of up to `most` bytes, however an editor saved it, with plain line ends."""
    with path.open("rb") as file:
        raw = file.read(most + 1)
    if len(raw) > most:
        raise BadInput(f"{path} is over {most:,} bytes. Check that it is the file you meant.")
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_vacant(folder: Path) -> bool:
    """Whether `folder` is absent, or holds nothing but our own interrupted drafts."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(entry.name.startswith(_DRAFT) for entry in folder.iterdir())
