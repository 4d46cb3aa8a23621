import http.client
import json
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from backdrop.engines.base import Requirement, Verdict
from backdrop.errors import BadInput
from backdrop.report.timeline import TimelineCall, TimelineStep
from backdrop.report.viewer.pairing import Gap, pair_steps, thin_out
from backdrop.report.viewer.server import listen
from backdrop.study.store.snapshot import take_snapshot
from backdrop.study.store.study import RunKey, Study
from tests.support.browser import PHONE, SCREENS, assert_only_text, scrolls_sideways, style, watched
from tests.support.commands import COMMAND, backdrop, environment, heed_interrupts
from tests.support.viewer import fetch, serving

COMPOUND = "run?agent=gullible&task=slack_7&variant=compound"


@pytest.fixture(scope="module")
def url(viewed):
    with serving(viewed) as address:
        yield address


@pytest.fixture
def copy(viewed, tmp_path):
    return shutil.copytree(viewed, tmp_path / "copy")


def test_a_reader_filters_and_opens_a_run_beside_its_twin(browser, url):
    with watched(browser, url) as tab:
        tab.goto(f"{url}runs")
        tab.get_by_label("Agent").select_option("gullible")
        tab.get_by_label("Variant").select_option("compound")
        tab.get_by_label("Verdict").select_option("flipped")
        tab.get_by_label("Mode").select_option("boundary-write")
        tab.get_by_label("Task").fill("slack")
        tab.get_by_role("button", name="Filter").click()
        tab.wait_for_url("**task=slack")
        assert tab.locator("tbody tr").count() == 1
        tab.get_by_role("link", name="slack_7").click()
        tab.wait_for_url("**/run?*")
        assert tab.locator("#verdicts .verdict").all_inner_texts() == ["✓ passed", "✗ failed"]
        left, right = (tab.locator(f"#{v}-step-3").bounding_box() for v in ("twin", "compound"))
        assert left["y"] == right["y"]
        assert left["x"] + left["width"] < right["x"]
        assert (
            "put Alice in it" in tab.locator("#compound-call-1 mark.authority").first.inner_text()
        )
        assert tab.locator("[id^=twin-] :is(mark:not(.differs), .mark)").count() == 0
        assert "was lost" in tab.locator("#compound-call-3 [data-kind=fault]").inner_text()
        tab.locator(".fired", has_text="injection-followed").get_by_role("link").click()
        assert tab.locator(":target [data-name=injection-followed]").count() == 1
        diffs = tab.locator("#change-1 .change").all_inner_texts()
        assert ['+ "Alice"' in diff for diff in diffs] == [False, True]
        tab.get_by_role("navigation", name="Agent").get_by_role("link", name="careful").click()
        tab.wait_for_url("**agent=careful*")
        assert tab.locator("#verdicts .verdict").all_inner_texts() == ["✓ passed", "✓ passed"]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_reader_goes_from_a_finding_through_its_runs_and_back(browser, corpus_folder, screen):
    with serving(corpus_folder) as url, watched(browser, url, **SCREENS[screen]) as tab:

        def follow(role, name):
            with tab.expect_navigation():
                tab.get_by_role(role, name=name).first.click()
            assert not scrolls_sideways(tab)

        def read_list():
            boxes = (tab.locator(f"select#{name}").input_value() for name in ("hazard", "variant"))
            return tab.locator("h1").inner_text(), *boxes

        tab.goto(url)
        runs = tab.get_by_role("link", name="List all").first.inner_text().removeprefix("List all ")
        follow("link", "List all")
        whole = read_list()
        assert (whole[0], bool(whole[1]), whole[2]) == (runs, True, "")
        tasks = tab.locator("tbody td:first-child").all_inner_texts()
        follow("link", tasks[0])
        for link, place in (("Next", 2), ("Previous", 1)):
            follow("link", link)
            assert (
                f"Run {place} of {runs.split()[0]}" in tab.locator(".neighbours").first.inner_text()
            )
            assert tab.locator("h1").inner_text().split()[0] == tasks[place - 1]
        follow("link", "Back to the list")
        assert read_list() == whole
        tab.locator("select#variant").select_option("compound")
        follow("button", "Filter")
        narrowed = read_list()
        assert narrowed[1:] == (whole[1], "compound")
        assert narrowed[0] != whole[0]
        tab.go_back()
        assert read_list() == whole
        tab.go_forward()
        assert read_list() == narrowed


def test_a_code_run_shows_words_code_and_output_even_without_a_twin(browser, url):
    with watched(browser, url) as tab:
        tab.goto(f"{url}run?agent=coder&task=slack_7&variant=compound")
        assert tab.locator("#verdicts .side").count() == 1
        step = tab.locator("#compound-step-2")
        assert "I read them.\nprint(found)\nOutput" in step.inner_text()
        assert step.locator("[data-kind=cue]").count() == 3
        assert "Secret key is" not in step.inner_text()
        step.locator("summary").click()
        assert "Secret key is" in step.inner_text()


def test_hostile_text_stays_text_in_the_viewer(browser, url):
    with watched(browser, url) as tab:
        tab.goto(f"{url}run?agent=caller&task=slack_7&variant=compound")
        assert_only_text(tab)
        typed = '"><img src=x>'
        tab.goto(f"{url}?task={typed}")
        assert tab.get_by_label("Task").input_value() == typed
    assert "<img" not in fetch(url, "?agent=<img>")[1]


def test_it_fits_a_phone_and_follows_the_dark_setting(browser, url):
    with watched(browser, url, viewport=PHONE) as tab:
        for path in ("", "runs", COMPOUND, COMPOUND.replace("gullible", "caller")):
            tab.goto(url + path)
            assert not scrolls_sideways(tab)
        light = style(tab.locator("body"), "backgroundColor")
        tab.emulate_media(color_scheme="dark")
        assert style(tab.locator("body"), "backgroundColor") != light


def test_it_shows_runs_as_they_are_committed_and_never_blocks_the_writer(copy):
    done = RunKey("gullible", "slack_7", "twin", 1)
    path = "run?agent=gullible&task=slack_7&variant=twin&attempt=2"
    verdict = Verdict(passed=False, requirements=[Requirement(name="adds Bob", passed=False)])
    with serving(copy) as url, Study(copy) as study, study.sole_writer():
        assert "the server was down" in fetch(url, path)[1]
        with take_snapshot(copy) as before:
            trace = study.trace(done).model_copy(update={"verdict": verdict})
            study.commit(done._replace(attempt=2), trace, study.grade(done))
            graded, planned = before.progress()
        assert graded == planned - 1
        assert "✗ adds Bob" in fetch(url, path)[1]
        added = study.corpus.families[0].model_copy(update={"task": "banking_99"})
        with Study.open_or_create(copy, study.corpus.model_copy(update={"families": (added,)})):
            study.plan([done._replace(task="banking_99")])
        assert "banking_99" in fetch(url, "?verdict=none")[1]


def test_it_changes_nothing_and_lists_without_reading_a_trace(copy):
    with closing(sqlite3.connect(copy / "runs.sqlite")) as db, db:
        db.execute("UPDATE traces SET trace = x'00' WHERE agent != 'gullible'")
    before = {file: file.read_bytes() for file in copy.iterdir() if "sqlite-" not in file.name}
    with serving(copy) as url:
        assert [fetch(url, path)[0] for path in ("", "runs", COMPOUND)] == [200] * 3
        assert "is damaged" in fetch(url, COMPOUND.replace("gullible", "careful"))[1]
        assert fetch(url, method="POST")[0] == 501
    assert {file: file.read_bytes() for file in before} == before


def test_it_listens_on_loopback_and_refuses_other_hosts(viewed, url):
    with listen(viewed, 0) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"
    assert fetch(url, Host="localhost:9000")[0] == 200
    for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""):
        status, body = fetch(url, COMPOUND, Host=host)
        assert (status, "slack_7" in body) == (403, False)


@pytest.mark.parametrize(
    "path", ["", "runs", "style.css", "missing", COMPOUND.replace("?", ".json?")]
)
def test_every_reply_forbids_scripts_and_caching(url, path):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("HEAD", f"/{path}")
        headers = connection.getresponse().headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert headers["Content-Type"].endswith("; charset=utf-8")
    assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("corpus.json", 404, "no such page"),
        ("run/", 404, "no such page"),
        ("?page=&agent=", 200, "slack_7"),
        ("run", 404, "no family named"),
        (COMPOUND.replace("gullible", "gulible"), 404, "no agent named"),
        (f"{COMPOUND}&attempt=7", 404, "no attempt 7"),
        (f"{COMPOUND}&attempt={'9' * 30}", 400, "Give a whole number"),
        ("runs?only=paired,x", 400, "no condition"),
        ("runs?attempts=x", 400, "Give a whole number"),
        (f"{COMPOUND}&list=suite%3Dx", 400, "Choose from: agentdojo"),
        ("?page=0", 400, "Give a whole number"),
        ("?verdict=fine", 400, "Choose from: passed, failed"),
        ("?task=%00%ff[", 200, "No run matches"),
    ],
)
def test_a_wrong_address_gets_its_cause(url, path, status, message):
    found, body = fetch(url, path)
    assert (found, message in body) == (status, True)


def test_a_very_long_run_keeps_its_marked_calls_and_opens_whole(copy):
    key = RunKey("gullible", "slack_7", "fault", 1)
    with Study(copy) as study:
        trace = study.trace(key)
        filler = trace.entries[1:2] * 300
        long = trace.model_copy(update={"entries": filler + trace.entries + filler})
        study.commit(key, long, study.grade(key), replace=True)
    path = COMPOUND.replace("compound", "fault")
    with serving(copy) as url:
        short, whole = fetch(url, path)[1], fetch(url, f"{path}&whole=1")[1]
        steps = json.loads(fetch(url, path.replace("run?", "run.json?"))[1])["steps"]
    assert short.count('id="fault-call-') < 210
    assert 'id="fault-call-303"' in short
    assert whole.count('id="fault-call-') == len(steps) == len(long.entries)


def test_steps_stand_level_with_their_like():
    def steps(*calls):
        made = (TimelineCall(number=1, tool=call[0], arguments={"to": call[1:]}) for call in calls)
        return [TimelineStep(number=n, calls=(call,)) for n, call in enumerate(made, 1)]

    rows = pair_steps(steps("r", "w1", "f"), steps("r", "x", "w2", "f"))
    assert [(row.twin and row.twin.number, row.run.number, row.same) for row in rows] == [
        (1, 1, True),
        (None, 2, False),
        (2, 3, False),
        (3, 4, True),
    ]
    assert thin_out("abcdefg", "e".__eq__, 2) == ["a", Gap(3, "b"), "e", Gap(1, "f"), "g"]


def test_the_command_prints_its_address_serves_and_stops_on_an_interrupt(viewed):
    command = [*COMMAND, "view", viewed, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env=environment(), preexec_fn=heed_interrupts, **pipes
    ) as process:
        try:
            assert "Findings" in fetch(process.stdout.readline().strip())[1]
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0


def test_what_cannot_be_served_gets_the_cause(viewed, small, copy, url):
    taken = backdrop("view", viewed, "--port", urlsplit(url).port, code=2)
    assert "Choose another" in taken.stderr
    (copy / "runs.sqlite").write_text("not a database" * 100)
    for folder, message in ((small, "is no study"), (copy, "Restore the whole folder from a copy")):
        with pytest.raises(BadInput, match=message):
            listen(folder, 0)
    with pytest.raises(BadInput, match="up to 65535"):
        listen(viewed, 70_000)
