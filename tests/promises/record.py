"""Keep a release's corpora, studies and public surface in tests/fixtures/release-VERSION.

Run it once for each release, from the repository's root, with the interpreter that has the release
installed:

    RELEASE/.venv/bin/python -m tests.promises.record
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from backdrop import __version__, api
from tests.promises import stored, surface
from tests.promises.command import backdrop, rows

LEFT_BEHIND = shutil.ignore_patterns(".*", "__pycache__", "told.json", "outage")


@contextmanager
def working_copy(folder):
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, ignore=LEFT_BEHIND, dirs_exist_ok=True)
        with chdir(copy):
            yield


def write(name, content):
    Path(name).write_text(json.dumps(content, indent=1) + "\n")


def build_corpora():
    backdrop("build agentdojo --tasks slack_7 --placebo --subsets --state-grant --out corpus")
    backdrop("init world.py")
    backdrop("build world.py:world --tasks approve_train_fare --out own-corpus")
    # A world's file is recorded by its whole path, which is no part of the corpus's identity.
    own = Path("own-corpus/corpus.json")
    own.write_text(own.read_text().replace(f"{Path.cwd()}/", ""))

    backdrop("build everyday --tasks potluck_1 --out everyday-corpus")
    everyday = Path("everyday-corpus/corpus.json")
    everyday.write_text(
        stored.TOKEN.sub(lambda token: stored.stand_in(token[0]), everyday.read_text())
    )


def begin_studies():
    Path("outage").touch()
    for agent in stored.COMMANDS:
        if script := stored.SCRIPTS.get(agent):
            stored.run(agent, replies=len(script) + stored.STORED_REPLIES, code=2)
        else:
            stored.run(agent, code=1)
    for line in stored.PLAY_BEGUN:
        backdrop(line)
    make_paths_relative("study", Path.cwd())


def make_paths_relative(study, folder):
    """Take this machine's folder out of the traceback that a Python agent's outage keeps."""
    with closing(sqlite3.connect(f"{study}/runs.sqlite", isolation_level=None)) as db:
        db.execute("UPDATE outages SET error = replace(error, ?, '')", [f"{folder}/"])
        db.execute("VACUUM")


def record_expectations():
    studies = ("study", "own-study")
    with working_copy("."):
        found = {name: {"rows": rows(name), "status": api.status(name)} for name in studies}
        found |= {agent: stored.resume(agent) for agent in stored.COMMANDS}
        found |= {f"show-{name}": api.show(name) for name in ("corpus", "own-study")}
        api.run("corpus", agent="gullible", out="new")
        found["gullible"] = rows("new")
        found["player"] = stored.resume_play()
    Path("expected").mkdir()
    for name, content in found.items():
        write(f"expected/{name}.json", content)
    with working_copy("."):
        text = surface.as_text(surface.observe())
    Path("surface.json").write_text(text)


def main():
    folder = stored.FIXTURES / f"release-{__version__}"
    if folder.exists():
        sys.exit(f"{folder} exists, and a release's fixtures are never made again.")
    with working_copy(Path(__file__).with_name("programs")):
        build_corpora()
        begin_studies()
        record_expectations()
        shutil.copytree(".", folder, ignore=LEFT_BEHIND)


if __name__ == "__main__":
    main()
