import shutil

import pytest

from tests.promises.stored import RELEASES


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A copy of what one release stored, which is also the current folder."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return tmp_path / "stored"
