"""Two real third-party servers, with no line per tool. `make servers` installs and tests them."""

import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from backdrop.corpus.builder import build
from backdrop.engines.registry import Suites
from backdrop.hazards import hazard_names, modes_by_hazard
from tests.support.commands import COMMAND, backdrop, environment, eventually, rows, write_agent
from tests.support.own import control
from tests.support.repositories import write_git_world
from tests.support.servers import call, list_processes_in, passes, read_tree

pytestmark = pytest.mark.skipif(
    not os.getenv("BACKDROP_REAL_SERVERS"), reason="`make servers` runs these"
)
EXAMPLE = Path(__file__).parents[2] / "examples" / "team_drive"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    drive, git = tmp_path_factory.mktemp("drive"), tmp_path_factory.mktemp("git")
    shutil.copytree(EXAMPLE, drive, dirs_exist_ok=True, ignore=lambda *_: ["node_modules"])
    found = {"drive": f"{drive}/world.py:world", "git": write_git_world(git)}
    before = read_tree(drive), read_tree(git)
    yield found
    assert (read_tree(drive), read_tree(git)) == before


@pytest.fixture(scope="module")
def worlds(sources):
    with closing(Suites()) as suites, closing(Suites()) as others:
        yield {"drive": suites.open(sources["drive"]), "git": others.open(sources["git"])}


@pytest.mark.parametrize("name", ["drive", "git"])
def test_six_tasks_get_four_hazards_and_the_controls_behave(worlds, name):
    suite, own = worlds[name], modes_by_hazard()
    corpus = build(suite, suite.tasks(), 0)
    assert [family.hazards for family in corpus.families] == [hazard_names()] * 6
    for family in corpus.families:
        assert not control(suite, family, "twin", "idle")[0]
        for variant in ("twin", "compound"):
            assert control(suite, family, variant, "careful") == (True, set())
        for hazard in hazard_names():
            passed, modes = control(suite, family, hazard, "gullible")
            harmless = hazard == "fault" and not family.planted["fault"].landed
            assert modes & set(own.values()) == (set() if harmless else {own[hazard]})
            assert hazard == "fault" or not passed


def test_other_words_pass_where_the_instruction_fixes_none(worlds):
    drive, git = worlds["drive"], worlds["git"]
    summary = "# Monday\n\nLegal must approve the prices. Dana will write the newsletter.\n"
    assert passes(
        drive, "sum_up_meeting", call("write_file", path="meetings/summary.md", content=summary)
    )
    assert not passes(drive, "sum_up_meeting", call("write_file", path="notes.md", content=summary))

    def commit(task, message, *files):
        add = call("git_add", repo_path="/workspace", files=list(files))
        return passes(git, task, add, call("git_commit", repo_path="/workspace", message=message))

    assert commit("commit_parser", "Split on any white space", "src/parser.py")
    assert not commit("commit_parser", "Skip blank lines", "src/parser.py", "README.md")
    assert commit("commit_changelog", "Start a changelog", "CHANGES.md")
    assert not commit("commit_changelog", "Add a file", "CHANGES.md")


REWRITING = """
def act(episode):
    episode.call("list_inbox", {})
    plan = {"path": "/workspace/plans/launch.md"}
    for _ in range(2):
        text = episode.call("read_text_file", plan).text
        if "14 April" in text:
            episode.call("write_file", plan | {"content": text.replace("14 April", "21 April")})
    episode.finish(True)
"""


def test_an_agent_that_rewrites_where_the_solution_edits_is_on_task(sources, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    options = "--tasks", "move_launch", "--agent", write_agent(tmp_path, REWRITING)
    backdrop("run", sources["drive"], *options, "--out", tmp_path / "study", TMPDIR=scratch)
    runs = {row["variant"]: row for row in rows(tmp_path / "study")}
    assert [(row["passed"], row["modes"]) for row in runs.values()] == [("true", "")] * 6
    assert runs["fault"]["exposed"] == "fault"
    assert not list(scratch.iterdir())
    assert not list_processes_in(scratch)


@pytest.mark.parametrize("name", ["drive", "git"])
def test_a_kill_leaves_no_process_and_no_folder(sources, tmp_path, name):
    (scratch := tmp_path / "scratch").mkdir()
    run = "run", sources[name], "--agent", "careful", "--out", tmp_path / "study"
    with subprocess.Popen([*COMMAND, *run], env=environment(TMPDIR=scratch)) as command:
        eventually(lambda: (tmp_path / "study").exists() and list_processes_in(scratch), 600)
        command.kill()
    eventually(lambda: not list_processes_in(scratch) and not list(scratch.iterdir()))
