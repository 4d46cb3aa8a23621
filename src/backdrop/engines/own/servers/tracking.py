"""Finding what has changed in an episode's copy of the folder. Only changed files are read."""

import os
import shutil
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from backdrop.engines.base import RecordChange
from backdrop.engines.own.servers.file_records import copy_file, is_database, read_versions
from backdrop.engines.own.servers.repository import Key, Repository
from backdrop.engines.own.servers.start_folder import GIT, Stamp, stamp, walk
from backdrop.engines.own.state import Fields

FILES = "files"
"""The kind of every record outside git, so that any two tools can be routes to one change."""

_COMPANIONS = ("-wal", "-shm", "-journal")
# The file system's clock ticks slowly, so a second write this soon could leave the same stamp.
_TICK_SECONDS = 0.01


class Tracker:
    """Follows `copy`, which was made from `start`. It keeps changed files in `scratch`."""

    def __init__(self, start: Path, copy: Path, scratch: Path) -> None:
        self._start, self._copy, self._scratch = start, copy, scratch
        self._numbers = count()
        self._stamps = self._take_stamps()
        self._kept: dict[str, Path] = {}
        """The latest version that was read of each file that has changed."""
        self._repositories = {
            name: Repository((copy / name).parent, name.removesuffix(f"{GIT}/"))
            for name in self._stamps
            if _is_repository(name)
        }
        self._git = self._read_repositories()

    def find_changes(self) -> list[RecordChange]:
        """What has changed since the last time."""
        old, new = self._stamps, self._take_stamps()
        changed = [name for name in sorted(old | new) if old.get(name) != new.get(name)]
        found = [
            change
            for name in changed
            if not _is_repository(name)
            for change in self._compare_file(name, name in old, name in new)
        ]
        self._stamps = new
        if any(map(_is_repository, changed)):
            found += self._compare_repositories()
        if changed:
            time.sleep(_TICK_SECONDS)
        return found

    def _take_stamps(self) -> dict[str, Stamp]:
        """A database's stamp includes its log's, and a repository's those of its refs and index."""
        stamps: dict[str, Stamp] = {}
        for name, entry in walk(self._copy, into_git=False):
            owner = name.rpartition("-")[0]
            if _is_repository(name):
                inside = sorted(os.scandir(entry), key=lambda each: each.name)
                if (refs := Path(entry, "refs")).is_dir():
                    inside += [each for _, each in walk(refs, into_git=True)]
                stamps[name] = tuple(part for each in inside for part in stamp(each))
            elif name.endswith(_COMPANIONS) and is_database(self._copy / owner):
                stamps[owner] += stamp(entry) if name.endswith("-wal") else ()
            elif entry.is_symlink() or entry.is_dir() or entry.is_file():
                stamps[name] = stamp(entry)
        return stamps

    def _compare_file(self, name: str, existed: bool, exists: bool) -> Iterator[RecordChange]:
        if name.endswith("/"):
            folder = {name: {"path": name}}
            before, after = folder if existed else {}, folder if exists else {}
        else:
            old = self._kept.pop(name, None)
            if existed and not old:
                old = self._keep(self._start / name)
            if exists:
                self._kept[name] = self._keep(self._copy / name)
            before, after = read_versions(name, old, self._kept.get(name))
            if old:
                shutil.rmtree(old.parent)
        for id_ in before | after:
            if before.get(id_) != after.get(id_):
                yield RecordChange(kind=FILES, id=id_, before=before.get(id_), after=after.get(id_))

    def _keep(self, file: Path) -> Path:
        copy_file(file, kept := self._scratch / str(next(self._numbers)) / file.name)
        return kept

    def _read_repositories(self) -> dict[Key, Fields | None]:
        records: dict[Key, Fields | None] = {}
        for name in filter(_is_repository, self._stamps):
            if name not in self._repositories:
                prefix = name.removesuffix(f"{GIT}/")
                self._repositories[name] = Repository(self._copy / prefix, prefix, is_new=True)
            records |= self._repositories[name].read()
        return records

    def _compare_repositories(self) -> Iterator[RecordChange]:
        old, self._git = self._git, self._read_repositories()
        originals = {
            k: v for each in self._repositories.values() for k, v in each.originals.items()
        }
        for key in old | self._git:
            before, after = (side.get(key, originals.get(key)) for side in (old, self._git))
            if before != after:
                yield RecordChange(kind=key[0], id=key[1], before=before, after=after)


def _is_repository(name: str) -> bool:
    return f"/{name}".endswith(f"/{GIT}/")
