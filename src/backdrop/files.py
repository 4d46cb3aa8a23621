"""Writing files without harming what the user already has."""

import os
import uuid
from pathlib import Path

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


def is_vacant(folder: Path) -> bool:
    """Whether `folder` is absent, or holds nothing but our own interrupted drafts."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(entry.name.startswith(_DRAFT) for entry in folder.iterdir())
