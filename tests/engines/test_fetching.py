"""AppWorld's own downloader, against a server on loopback only."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from backdrop.engines.appworld.package import VENV
from tests.support.commands import backdrop

PACK = """
from appworld.common.constants import PASSWORD, SALT
from appworld.common.utils import pack_bundle
pack_bundle("./served/data-0.1.0.bundle", "source", ["data"], PASSWORD, SALT, include_license=False)
"""


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    for name in ("source/data/tasks/a_1/specs.json", "source/data/base_dbs/venmo.db"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(name)
    (folder / "pack.py").write_text(PACK)
    VENV.run(folder / "pack.py", cwd=folder)
    (folder / "served" / "cut").mkdir()
    (folder / "served" / "cut" / "data-0.1.0.bundle").write_bytes(b"not a bundle" * 8)
    handler = partial(SimpleHTTPRequestHandler, directory=folder / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def fetch(out, url, code):
    return backdrop(
        "fetch", "appworld", "--out", out, "--url", url, code=code, NO_PROXY="127.0.0.1"
    )


def test_the_data_is_unpacked_beside_what_the_folder_holds_and_never_over_it(mirror, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "backdrop build" in fetch(tmp_path, mirror, 0).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "notes.txt"]
    specs = tmp_path / "data" / "tasks" / "a_1" / "specs.json"
    specs.write_text("edited")
    assert "left as it is" in fetch(tmp_path, mirror, 2).stderr
    assert specs.read_text() == "edited"


@pytest.mark.parametrize(
    ("path", "cause"), [("missing", "Status code: 404"), ("cut", "BadZipFile")]
)
def test_a_failed_download_is_reported_and_leaves_nothing(mirror, tmp_path, path, cause):
    failed = fetch(tmp_path / "root", f"{mirror}/{path}", 1)
    assert cause in failed.stderr
    assert "Traceback" not in failed.stderr
    assert list(tmp_path.iterdir()) == []
