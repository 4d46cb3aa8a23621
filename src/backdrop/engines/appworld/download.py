"""Getting AppWorld's official data with its own downloader."""

import os
import tempfile
from pathlib import Path

from backdrop.engines.appworld.package import VENV
from backdrop.engines.appworld.root import is_root
from backdrop.errors import BackdropError, BadInput, EngineError

_NETWORK = ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "REQUESTS_CA_BUNDLE")


def fetch(root: Path, url: str | None) -> None:
    """Download into `root/data`, which must not exist.

    The downloader deletes any `data` folder first, and returns normally when it fails. So it
    works in a scratch folder, and only a whole root is moved into place.
    """
    data = root / "data"
    if data.exists() or data.is_symlink():
        raise BadInput(
            f"{data} already exists, and was left as it is. Use it as appworld:{root}, "
            "or choose another folder for --out."
        )
    VENV.python()
    made = not root.exists()
    root.mkdir(parents=True, exist_ok=True)
    network = {name: value for name, value in os.environ.items() if name.upper() in _NETWORK}
    try:
        with tempfile.TemporaryDirectory(prefix=".download-", dir=root) as scratch:
            try:
                script = VENV.folder / "fetch_data.py"
                output = VENV.run(
                    script, *([url] if url else []), cwd=Path(scratch), variables=network
                )
            except EngineError as error:
                output = str(error)
            else:
                if is_root(Path(scratch)):
                    (Path(scratch) / "data").rename(data)
                    return
        cause = output.strip().splitlines()[-1][:300]
        raise BackdropError(f"The download failed: {cause}\nCheck your connection, and try again.")
    finally:
        if made and not any(root.iterdir()):
            root.rmdir()
