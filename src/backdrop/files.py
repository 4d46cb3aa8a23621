"""Reading the user's files, and writing without harming what they already have."""

import ast
import os
import uuid
from collections.abc import Iterator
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
    try:
        with path.open("rb") as file:
            raw = file.read(most + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path and its permissions.") from error
    if len(raw) > most:
        raise BadInput(f"{path} is over {most:,} bytes. Check that it is the file you meant.")
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_imports(script: Path) -> list[Path]:
    """A Python file, and then every module under its folder that its import statements reach."""
    found = [script]
    for path in found:
        for module in _imported(path, script.parent):
            candidates = module.with_name(f"{module.name}.py"), module / "__init__.py"
            found += [each for each in candidates if each.is_file() and each not in found]
    return [script, *sorted(found[1:])]


def _imported(path: Path, root: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # Loading it will say what is wrong.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, prefix = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                module = path.parents[min(level, len(path.parents)) - 1] if level else root
                for part in filter(None, f"{prefix}.{alias.name}".split(".")):
                    if (module := module / part).is_relative_to(root):
                        yield module


def is_vacant(folder: Path) -> bool:
    """Whether `folder` is absent, or holds nothing but our own interrupted drafts."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(entry.name.startswith(_DRAFT) for entry in folder.iterdir())
