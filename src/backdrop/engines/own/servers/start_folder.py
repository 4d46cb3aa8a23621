"""The folder in which every episode begins. It is only ever read."""

import os
import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from backdrop.engines.own.servers.file_records import count_records, count_rows
from backdrop.engines.own.servers.repository import Repository
from backdrop.engines.own.state import MAX_RECORDS, MAX_ROWS, digest
from backdrop.engines.own.watching import file_digest
from backdrop.errors import BadInput

MAX_FILES = 20_000
MAX_BYTES = 500_000_000

GIT = ".git"
Stamp = tuple[int, ...]


def walk(
    folder: Path, prefix: str = "", *, into_git: bool
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything under `folder`, by its path from there. A folder's path ends in a slash."""
    for entry in sorted(os.scandir(folder), key=lambda each: each.name):
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name, entry
            continue
        yield f"{prefix}{entry.name}/", entry
        if into_git or entry.name != GIT:
            yield from walk(Path(entry), f"{prefix}{entry.name}/", into_git=into_git)


def stamp(entry: os.DirEntry[str]) -> Stamp:
    """What differs once a file has been written. For a folder it is empty."""
    if entry.is_dir(follow_symlinks=False):
        return ()
    found = entry.stat(follow_symlinks=False)
    return found.st_ctime_ns, found.st_mtime_ns, found.st_ino, found.st_size


class StartFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamps = self._survey()
        self._databases = [count_rows(path / name) for name in self.names]
        self.tables = [table for each in self._databases for table in each]
        self.has_repository = any(GIT in name.split("/") for name in self._stamps)
        self._require_few_records()
        self.digest = self._digest()
        self._held: dict[str, bool] = {}

    @property
    def names(self) -> list[str]:
        """Its files and folders, without the insides of git repositories."""
        return [name for name in self._stamps if GIT not in name.split("/")]

    @property
    def paths(self) -> list[Path]:
        return [self.path / name for name in self._stamps]

    def holds(self, text: str) -> bool:
        """Whether some file has `text` in its name or its content."""
        if text not in self._held:
            files = (self.path / name for name in self.names if self._stamps[name])
            self._held[text] = any(text in name for name in self._stamps) or any(
                file.is_file() and text.encode() in file.read_bytes() for file in files
            )
        return self._held[text]

    def copy_to(self, copy: Path, now: datetime) -> None:
        """Copy it, with every file last written a day before the world's time."""
        if (stamps := self._survey()) != self._stamps:
            before, self._stamps = self._stamps, stamps
            if self._digest() != self.digest:
                self._stamps = before
                raise BadInput(
                    f"{self.path} changed while Backdrop ran. Restore it and run the same command "
                    "again, or keep the change and choose a new folder for --out."
                )
        copy.mkdir()
        for name in stamps:
            if name.endswith("/"):
                (copy / name).mkdir()
            elif not name.endswith("-shm"):
                shutil.copy(self.path / name, copy / name, follow_symlinks=False)
        written = (now - timedelta(days=1)).timestamp()
        for entry in (copy, *(entry for _, entry in walk(copy, into_git=False))):
            # It was last read just now, as it would be after any read.
            read = os.lstat(entry).st_ctime
            os.utime(entry, (read, written), follow_symlinks=False)

    def _survey(self) -> dict[str, Stamp]:
        stamps: dict[str, Stamp] = {}
        size = 0
        try:
            for name, entry in walk(self.path, into_git=True):
                if entry.is_symlink() or (entry.name == GIT and entry.is_file()):
                    self._require_inside(Path(entry))
                elif not entry.is_dir() and not entry.is_file():
                    continue  # A socket or a pipe holds no state.
                stamps[name] = stamp(entry)
                size += stamps[name][-1] if stamps[name] else 0
                if len(stamps) > MAX_FILES or size > MAX_BYTES:
                    raise BadInput(
                        f"{self.path} has over {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB, "
                        "which is the most, since every episode copies it. Use a sample."
                    )
        except OSError as error:
            raise BadInput(f"{error.filename}: {error.strerror}. Check start=.") from error
        return stamps

    def _require_inside(self, link: Path) -> None:
        """A copy of a link that leads elsewhere would let a server change the real thing."""
        if link.is_symlink():
            target = link.readlink()
            steps = Path(os.path.normpath(link.parent.relative_to(self.path) / target)).parts
            if not target.is_absolute() and os.pardir not in steps:
                return
        raise BadInput(
            f"{link} points to another place, which episodes would really change. Put a copy there "
            "instead. For a git worktree or a submodule, use a clone."
        )

    def _require_few_records(self) -> None:
        records = sum(count_records(self.path / name) for name in self.names)
        rows = sum(count for each in self._databases for count in each.values())
        for count, most, what in ((records, MAX_RECORDS, "records"), (rows, MAX_ROWS, "rows")):
            if count > most:
                raise BadInput(
                    f"{self.path} has {count:,} {what}, and {most:,} is the most. Use a sample."
                )

    def _digest(self) -> str:
        """A repository counts by its branches, since even `git status` rewrites its files."""
        parts: list[object] = []
        for name in self.names:
            path = self.path / name
            if not name.endswith("-shm"):
                parts.append([name, file_digest(path) if path.is_file() else ""])
        for name in self._stamps:
            if f"/{name}".endswith(f"/{GIT}/"):
                parts.append(sorted(Repository((self.path / name).parent, "").read().items()))
        return digest(parts)
