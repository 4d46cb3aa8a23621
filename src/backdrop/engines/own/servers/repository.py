"""Reading a git repository as records: its branches, what they have gained, and what is staged.

A new commit's hash depends on its message, so a branch is known by the commit of the start state
that it grows from, and by the files in which its tree differs from that commit's.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from backdrop.engines.own.servers.file_records import read_content
from backdrop.engines.own.state import Fields
from backdrop.errors import BadInput

BRANCHES, HEAD, COMMITS, STAGED = KINDS = ("branches", "head", "commits", "staged")
Key = tuple[str, str]
"""A record's kind and id."""

# A repository's own settings must start no program here, and reading must write nothing.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "safe.directory=*")
_REFS = ("refs/heads", "refs/tags", "refs/stash")
_SUBMODULE = "160000"


class Repository:
    """The repository of `folder`. Its records' ids start with `prefix`.

    The commits that it has now are the start state's, unless it `is_new`.
    """

    def __init__(self, folder: Path, prefix: str, *, is_new: bool = False) -> None:
        self._folder, self._prefix = folder, prefix
        self._known = [] if is_new else list(self._list_refs().values())
        self._blobs: dict[str, Fields] = {}
        self.originals: dict[Key, Fields] = {}
        """Each file that a new commit has changed, as it was before any."""

    def read(self) -> dict[Key, Fields | None]:
        """The records as they are now. None is a file that a commit has deleted."""
        refs = self._list_refs()
        branch = self._run("symbolic-ref", "--quiet", "--short", "HEAD").strip()
        head = self._run("rev-parse", "--quiet", "--verify", "HEAD").strip()
        if head and not branch:
            refs["HEAD"] = head
        records: dict[Key, Fields | None] = {
            (HEAD, f"{self._prefix}HEAD"): {"branch": branch or None}
        }
        for name, tip in refs.items():
            records.update(self._read_ref(name, tip))
        for path, _, new in self._compare("diff-index", "--cached", head or self._empty_tree()):
            records[STAGED, self._prefix + path] = {"path": path} | (new or {"deleted": True})
        return records

    def _read_ref(self, name: str, tip: str) -> Iterator[tuple[Key, Fields | None]]:
        base = tip
        messages: list[str] = []
        if tip not in self._known:
            listed = ("rev-list", "--first-parent", "--format=%P%x00%B%x00", "--no-commit-header")
            given = "".join(f"^{each}\n" for each in self._known)
            parts = self._run(*listed, "--stdin", tip, given=given).split("\0")
            for parents, message in zip(parts[::2], parts[1::2], strict=False):
                base = next(iter(parents.split()), "")
                messages.insert(0, message.strip())
        yield (BRANCHES, self._prefix + name), {"name": name, "from": base[:12]}
        if not messages:
            return
        yield (COMMITS, self._prefix + name), {"branch": name, "message": "\n".join(messages)}
        for path, old, new in self._compare("diff-tree", "-r", base or self._empty_tree(), tip):
            key, place = (COMMITS, f"{self._prefix}{name}:{path}"), {"branch": name, "path": path}
            if old:
                self.originals[key] = place | old
            yield key, place | new if new else None

    def _list_refs(self) -> dict[str, str]:
        listed = self._run("for-each-ref", "--format=%(refname) %(objectname)", *_REFS)
        pairs = (line.split() for line in listed.splitlines())
        return {name.removeprefix("refs/").removeprefix("heads/"): tip for name, tip in pairs}

    def _compare(self, command: str, *between: str) -> Iterator[tuple[str, Fields, Fields]]:
        """Each file that differs, with its old and its new content."""
        parts = self._run(command, "--raw", "-z", "--no-renames", *between).split("\0")
        for line, path in zip(parts[::2], parts[1::2], strict=False):
            old_mode, new_mode, old, new, _ = line.lstrip(":").split()
            yield path, self._read_blob(old_mode, old), self._read_blob(new_mode, new)

    def _read_blob(self, mode: str, name: str) -> Fields:
        if not name.strip("0"):
            return {}
        if mode == _SUBMODULE:
            return {"commit": name}
        if name not in self._blobs:
            self._blobs[name] = read_content(self._run_raw("cat-file", "blob", name))
        return self._blobs[name]

    def _empty_tree(self) -> str:
        return self._run("hash-object", "-t", "tree", "--stdin").strip()

    def _run(self, *arguments: str, given: str = "") -> str:
        return self._run_raw(*arguments, given=given).decode(errors="backslashreplace")

    def _run_raw(self, *arguments: str, given: str = "") -> bytes:
        """Git's output. A repository that an agent has broken reads as an empty one."""
        env = {"PATH": os.getenv("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        command = [*_GIT, f"--git-dir={self._folder / '.git'}", *arguments]
        try:
            done = subprocess.run(
                command, input=given.encode(), env=env, cwd=self._folder, capture_output=True
            )
        except FileNotFoundError:
            raise BadInput("The state has a git repository. Install git to read it.") from None
        return done.stdout
