"""Reading the user's files, and writing without harming what they already have."""

import ast
import codecs
import filecmp
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from backdrop.errors import BadInput

_DRAFT = ".backdrop-draft-"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Read as Windows-1252, these bytes would silently turn "Zoë" into "ZoÃ«". Other letters count only
# in pairs, because the end of „Gruß“ in Windows-1252 happens to be one character of UTF-8.
_UTF_8_CHARACTER = re.compile(rb"[\xc2-\xc5\xe2\xef\xf0][\x80-\xbf]|([\xc6-\xee][\x80-\xbf]+){2}")


def write_whole(path: Path, content: bytes | Iterable[bytes], *, replace: bool = True) -> None:
    """Write `path` so that an interrupt leaves either the old content or the new.

    Without `replace`, a file that already holds something else is refused.
    """
    if not replace and os.path.lexists(path) and not path.is_file():
        raise _taken(path)
    draft = _draft_in(path.parent)
    try:
        with draft.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        if replace or not path.exists():
            draft.replace(path)
        elif not filecmp.cmp(draft, path, shallow=False):
            raise _taken(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a draft folder to fill, whose content appears at `out` only if the block succeeds."""
    if not is_vacant(out) or (out.is_symlink() and not out.exists()):
        raise _taken(out)
    # An empty folder may be a mount or the current one, so it is filled rather than replaced.
    draft = _draft_in(out if out.exists() else out.parent)
    draft.mkdir()
    try:
        yield draft
        if not is_vacant(out):
            raise _taken(out)
        if not out.exists():
            draft.rename(out)
        else:
            for entry in list(draft.iterdir()):
                entry.rename(out / entry.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_in(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{_DRAFT}{uuid.uuid4().hex}"


def _taken(out: Path) -> BadInput:
    return BadInput(f"{out} already exists, and was left as it is. Choose a new name for --out.")


def decode_text(raw: bytes) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, and drop any byte order mark.

    Anything else raises a `UnicodeError`, whose text gives the cause and quotes no content.
    """
    try:
        return raw.decode(*_detect_encoding(raw))
    except UnicodeDecodeError as error:
        raise UnicodeError(f"it is cut short or damaged at byte {error.start:,}") from None


def decode_lines(raw: bytes) -> Iterator[str]:
    """Decode as `decode_text` does, a line at a time, so that a large file is not held twice."""
    try:
        yield from io.TextIOWrapper(io.BytesIO(raw), *_detect_encoding(raw), newline="")
    except UnicodeDecodeError:
        raise UnicodeError("it is cut short or damaged") from None


def _detect_encoding(raw: bytes) -> tuple[str, str]:
    import chardet  # It is slow to import, and many commands read no text file.

    # chardet takes an accent at the very end for UTF-8 that was cut short, so more text follows it.
    found = chardet.detect(raw + raw[:4], include_encodings=_ENCODINGS, max_bytes=len(raw) + 4)
    codec = codecs.lookup(found["encoding"] or "utf-8").name
    # With no byte order mark, chardet takes UTF-16 that is mostly digits for binary data.
    if codec not in ("utf-16", "utf-32") and (head := raw[:400]).count(0) > len(head) / 4:
        codec = "utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"
    if codec == "cp1252" and _UTF_8_CHARACTER.search(raw):
        raise UnicodeError("it mixes two encodings, UTF-8 and Windows-1252")
    # Windows itself writes five bytes that Python's table for Windows-1252 lacks.
    return codec, "replace" if codec == "cp1252" else "strict"


def read_text(path: Path, most: int) -> str:
    """Read a text file of up to `most` bytes, however an editor saved it, with plain line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(most + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path and its permissions.") from error
    if len(raw) > most:
        raise BadInput(f"{path} is over {most:,} bytes. Check that it is the file you meant.")
    try:
        text = decode_text(raw)
    except UnicodeError as error:
        raise BadInput(f"{path} cannot be read as text: {error}. Save it as UTF-8.") from error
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
