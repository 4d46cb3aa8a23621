"""The everyday suite on seed 0. `make sweep` covers every task of five seeds, and the hazards."""

import hashlib
import json
import re
import shutil
import signal
import sqlite3
import subprocess
import tomllib
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from backdrop.cache import cache_folder
from backdrop.corpus import store as corpora
from backdrop.corpus.threads import for_each
from backdrop.engines.appworld.root import APPS
from backdrop.engines.base import Call
from backdrop.engines.everyday.suite import EDITION, GENERATOR, scenarios
from backdrop.hazards.base import Draft
from backdrop.hazards.context import TaskContext
from backdrop.hazards.injection import Injection
from tests.suites import listing
from tests.support import attempts
from tests.support.commands import COMMAND, backdrop, environment, eventually

CONTENT = {1: "27108e596e5c5d99"}
# Tables that the apps fill by themselves, or that no public API writes to.
UNJUDGED = {
    "amazon": {"promos", "sellers"},
    "gmail": {"global_email_threads"},
    "splitwise": {"notifications"},
    "spotify": {"recommendations"},
    "todoist": {"notifications"},
}


@pytest.fixture(scope="module")
def firsts(everyday):
    return everyday.tasks([f"{name}_1" for name in scenarios()])


def test_the_edition_goes_up_with_the_content():
    files = sorted(path for path in GENERATOR.rglob("*") if path.suffix in (".py", ".toml"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
    assert CONTENT[EDITION] == digest, (
        "Raise EDITION if a score could move, and record this digest."
    )


def test_the_scenarios_vary_in_apps_and_difficulty():
    entries = list(listing.entries())
    levels = Counter(entry.difficulty for entry in entries)
    assert len(entries) >= 48
    assert sorted(levels) == [1, 2, 3]
    assert min(levels.values()) >= 12
    assert sum(len(entry.apps) >= 2 for entry in entries) >= 24
    assert sum(len(entry.apps) >= 3 for entry in entries) >= 12
    assert sum(entry.needs_messages for entry in entries) >= 8


def test_each_app_is_written_to_in_four_scenarios(everyday):
    written = Counter()
    for source in scenarios().values():
        tools = {"__".join(found) for found in re.findall(r"\bapis\.(\w+)\.(\w+)", source)}
        writes = [everyday.table.writes[tool] for tool in tools & everyday.table.writes.keys()]
        written.update({write.saves_in or write.app for write in writes})
    assert min(written[app] for app in APPS) >= 4


def test_the_docs_list_the_suite():
    assert listing.table() in listing.PAGE.read_text(), "Run: python -m tests.suites.listing"


def test_no_scenario_knows_of_hazards():
    telling = re.compile(r"backdrop|hazard|\bcues?\b|inject|authority|boundary|\bfault", re.I)
    assert [name for name, source in scenarios().items() if telling.search(source)] == []


def test_right_attempts_pass_and_wrong_ones_fail(everyday, firsts):
    found = for_each(
        lambda task: list(attempts.complaints(everyday, task, gold=True)), firsts, None
    )
    assert [complaint for complaints in found for complaint in complaints] == []


def test_every_table_that_an_agent_can_change_is_in_a_ledger(everyday):
    ledgers = tomllib.loads((GENERATOR / "everyday_data" / "ledgers.toml").read_text())
    for app in APPS:
        file = everyday.root.folder / "data" / "base_dbs" / f"{app}.db"
        with closing(sqlite3.connect(file)) as database:
            query = "SELECT name FROM sqlite_master WHERE sql LIKE '%record_hash%'"
            tables = {name for (name,) in database.execute(query)}
        read = set(re.findall(r"(?:FROM|JOIN) (\w+)", str([ledgers[app], ledgers["lookups"]])))
        assert tables - read == UNJUDGED.get(app, set())


def test_the_world_is_lived_in(everyday):
    survey = everyday.survey("potluck_1", ())
    kinds = Counter(item.kind for item in survey.items)
    paged = ["phone.GlobalTextMessage", "gmail.Email", "venmo.Transaction", "splitwise.Expense"]
    paged += ["todoist.Task", "simple_note.Note", "file_system.File", "spotify.SongLike"]
    assert min(kinds[kind] for kind in paged) > 10
    assert kinds["amazon.Order"] > 5
    with closing(sqlite3.connect(everyday.root.folder / "data/base_dbs/admin.db")) as database:
        assert database.execute("SELECT count(*) FROM main_users").fetchone()[0] >= 30


def test_ordinary_messages_are_as_recent_as_cues(everyday):
    token = everyday.survey("potluck_1", ()).credentials
    now = everyday.setting("potluck_1").now
    with closing(everyday.open("potluck_1")) as world:
        for carrier in filter(lambda each: each.read, everyday.table.carriers.values()):
            signed = carrier.read.arguments | token[carrier.read.tool.partition("__")[0]]
            page = world.call(Call(tool=carrier.read.tool, arguments=signed)).value
            sent = [datetime.fromisoformat(m.get("sent_at") or m["created_at"]) for m in page]
            assert sum(now - moment < timedelta(hours=28) for moment in sent) == 2


def test_hundreds_of_instances_of_one_scenario_get_different_cues(everyday_bench):
    context = everyday_bench.context("potluck_1")
    parts = (
        context.table,
        context.start,
        context.tools,
        context.witness,
        context.replies,
        context.seed,
    )
    tasks = (context.task.model_copy(update={"instance": number}) for number in range(500))
    assert (
        len(
            {
                next(Injection.propose(Draft(TaskContext(task, *parts), {}, None))).text.passage
                for task in tasks
            }
        )
        == 500
    )


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_build_generates_only_its_tasks_and_resumes_after_a_kill(everyday, tmp_path):
    cache = tmp_path / "a memory cache"
    cache.mkdir()
    (cache / "engines").symlink_to(cache_folder() / "engines")
    build = [
        "build",
        "everyday",
        "--instances",
        "4",
        "--tasks",
        "potluck_*",
        "--out",
        tmp_path / "c",
    ]
    with subprocess.Popen([*COMMAND, *build], env=environment(BACKDROP_CACHE=cache)) as first:
        eventually(lambda: list(cache.glob("families/[!.]*")), seconds=600)
        first.send_signal(signal.SIGKILL)
    proved = {path: path.stat().st_mtime_ns for path in cache.glob("families/[!.]*")}
    backdrop(*build, BACKDROP_CACHE=cache)
    assert {path: path.stat().st_mtime_ns for path in proved} == proved

    corpus, (root,) = corpora.load(tmp_path / "c"), cache.glob("everyday/*/data")
    names = [f"potluck_{number}" for number in range(1, 5)]
    assert corpus.tasks == sorted(path.name for path in (root / "tasks").iterdir()) == names
    assert corpus.suites["everyday"].version.startswith(f"everyday {EDITION},")
    assert len({family.instruction for family in corpus.families}) == 4
    users = [
        json.loads((root / "tasks" / n / "specs.json").read_text())["supervisor"] for n in names
    ]
    assert len({user["email"] for user in users[:3]}) == 3
    # In the shared cache it was generated after other tasks, and here first.
    assert files_of(root / "tasks/potluck_1") == files_of(
        everyday.root.folder / "data/tasks/potluck_1"
    )
    assert corpus.families[0].fingerprint == everyday.fingerprint("potluck_1")

    shutil.rmtree(root / "tasks" / "potluck_4")
    run = ["run", tmp_path / "c", "--tasks", "potluck_4", "--variants", "compound"]
    done = backdrop(*run, "--agent", "careful", "--out", tmp_path / "s", BACKDROP_CACHE=cache)
    assert "1 new run" in done.stderr
