"""Files that a worker needs and has no shared disk for: an agent's source, or a data root."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

from backdrop.cache import cache_folder, make_once
from backdrop.errors import EngineError

_PIECE_BYTES = 4 << 20


class Archive:
    """`files` of `folder` as one archive, named by its content."""

    def __init__(self, folder: Path, files: Iterable[Path]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the archive
        with zipfile.ZipFile(self._file, "w") as archive:
            for path in files:
                name = path.relative_to(folder).as_posix()
                if path.is_dir():  # A git repository needs its empty folders.
                    archive.writestr(zipfile.ZipInfo(f"{name}/"), b"")
                else:  # An entry that is made in this way has no date.
                    content = path.read_bytes()
                    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
        self._file.seek(0)
        self.name = hashlib.file_digest(self._file, "sha256").hexdigest()

    def piece(self, start: int) -> bytes:
        return os.pread(self._file.fileno(), _PIECE_BYTES, start)

    def close(self) -> None:
        self._file.close()


def download_archive(name: str, piece: Callable[[str, int], bytes]) -> Path:
    """Unpack an archive into this machine's cache, unless it is there, and return its folder."""

    def fetch(folder: Path) -> None:
        with tempfile.TemporaryFile(dir=folder.parent) as file:
            while more := piece(name, file.tell()):
                file.write(more)
            file.seek(0)
            if hashlib.file_digest(file, "sha256").hexdigest() != name:
                raise EngineError("The coordinator's files arrived damaged. Run again.")
            zipfile.ZipFile(file).extractall(folder / "files")

    home = cache_folder() / "parcels" / name[:24]
    make_once(home, "the coordinator's files", fetch)
    return home / "files"
