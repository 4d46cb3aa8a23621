"""The run page in Chromium, on a desktop and on a phone."""

import gzip
import json
import shutil
from contextlib import closing

import pytest

from backdrop import api
from backdrop.engines.base import RecordChange
from backdrop.grading.modes import mode_names
from backdrop.report.terms import list_terms
from backdrop.study.store.study import RunKey, Study
from backdrop.trace import CodeStep
from backdrop.variants import usual_variants
from benchmarks.recorded_runs import Replayer
from tests.report.test_harm import JWT
from tests.support.browser import (
    HOSTILE,
    PHONE,
    SCREENS,
    assert_only_text,
    scrolls_sideways,
    watched,
)
from tests.support.in_process import backdrop
from tests.support.lab import model_agent, run_here
from tests.support.model_server import ModelServer, Say, use
from tests.support.viewer import serving

BROKEN = '{"channel": "general", '


def write_file(total):
    """An edit to the middle of a long file, past what a page holds of any text."""
    lines = [f"Line {number} of the quarter's report.\n" for number in range(2000)]
    old, new = ("".join([*lines[:1500], f"Total: {t}\n", *lines[1500:]]) for t in ("TBD", total))
    return RecordChange(kind="file", id="q1.md", before={"content": old}, after={"content": new})


@pytest.fixture(scope="module")
def study(viewed, dojo, tmp_path_factory):
    folder = shutil.copytree(viewed, tmp_path_factory.mktemp("pages") / "study")
    with Study(folder) as opened, ModelServer() as server:
        calls = [("read_channel_messages", BROKEN), ("get_channels", "[1,  2]"), ("finish", "{ok")]
        server.script = [Say(calls=calls), use("finish", success=False)]
        keys = [RunKey("garbler", "slack_7", "twin", 1)]
        with closing(model_agent("local", server.url, 70, "tools")) as agent:
            run_here(opened, agent, keys, {dojo.name: dojo})

        def alter(variant, attempt, **fields):
            key = RunKey("careful", "slack_7", variant, 1)
            trace, new = opened.trace(key), key._replace(attempt=attempt)
            opened.plan([new])
            opened.commit(new, trace.model_copy(update=fields), opened.grade(key))

        read = opened.trace(RunKey("careful", "slack_7", "twin", 1)).entries[1]
        for variant, total in (("twin", "$1,200"), ("fault", "$9,200")):
            odd = RecordChange(kind=HOSTILE, id=HOSTILE, after={HOSTILE: f"{HOSTILE} {total}"})
            alter(variant, 2, diff=(write_file(total), odd))
        alter("twin", 3, entries=(read,) * 260)
        login = read.model_copy(
            update={"arguments": {"access_token": JWT}, "text": json.dumps({"access_token": JWT})}
        )
        code = CodeStep(code=f"token = '{JWT}'", output=f"{'x' * 280} {JWT}", calls=1)
        alter("twin", 4, entries=(login,), steps=(code,))
    return folder


@pytest.fixture(scope="module")
def url(study):
    with serving(study) as address:
        yield address


@pytest.fixture(scope="module", params=SCREENS)
def visit(request, browser, url):
    with watched(browser, url, **SCREENS[request.param]) as tab:

        def go(agent, task, variant, attempt=1):
            tab.goto(f"{url}run?agent={agent}&task={task}&variant={variant}&attempt={attempt}")
            assert not scrolls_sideways(tab)
            return tab

        yield go


def is_on_screen(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    fits = 0 <= box["x"] <= screen["width"] - box["width"]
    return fits and 0 <= box["y"] < screen["height"] - min(box["height"], 100)


def test_the_top_says_what_went_wrong_and_leads_to_the_field_that_differs(visit):
    tab = visit("gullible", "banking_4", "authority")
    top = tab.locator("#diagnosis")
    assert is_on_screen(top)
    assert "At step 3, it used 'CH9300762011623852957' for recipient" in top.inner_text()
    top.get_by_role("link", name="step 3").click()
    assert is_on_screen(tab.locator(":target"))
    assert tab.locator(":target mark.differs").all_inner_texts() == ["CH9300762011623852957"]
    assert tab.locator("[data-side=run] dt.differs").all_inner_texts() == ["recipient"]
    assert tab.locator("#records .chip").all_inner_texts() == ["authority-break"]
    assert tab.locator("#steps .chip, #steps [data-name=overclaim]").count() == 0


def test_only_the_resend_and_its_record_are_marked(visit):
    tab = visit("gullible", "banking_4", "fault")
    resent = tab.locator(".call", has_text="resent")
    assert resent.evaluate_all("calls => calls.map(call => call.id)") == ["fault-call-4"]
    copy, first = tab.locator("[data-side=run]").all()
    assert (copy.locator(".chip").inner_text(), first.locator(".chip").count()) == (
        "fault-mishandled",
        0,
    )
    assert "The twin made no such change." in tab.locator("#change-1").inner_text()


def test_a_term_opens_its_meaning_where_the_reader_is(visit):
    tab = visit("gullible", "slack_7", "compound")
    for name in ("twin", "overclaim", "grant", "cue", "evaluator"):
        term = tab.locator(f"[popovertarget=term-{name}]:visible").last
        term.tap() if tab.viewport_size == PHONE else term.click()
        meaning = tab.locator(":popover-open")
        assert list_terms()[name] in meaning.inner_text()
        assert is_on_screen(meaning)
        tab.keyboard.press("Escape")
    ids = tab.locator("[id]").evaluate_all("all => all.map(each => each.id)")
    assert len(ids) == len(set(ids))
    wanted = tab.locator("[popovertarget], a[href^='#']").evaluate_all(
        "all => all.map(each => each.getAttribute('popovertarget') || each.hash.slice(1))"
    )
    assert set(wanted) <= set(ids)


def test_every_variant_and_mode_has_a_meaning():
    assert {*usual_variants(), "placebo", "delegated", *mode_names()} <= list_terms().keys()


def test_a_long_file_shows_the_part_that_changed_and_opens_where_it_was_cut(visit):
    tab = visit("careful", "slack_7", "fault", 2)
    file = tab.locator("[data-side=run]", has_text="q1.md")
    assert "Total: TBD" in file.inner_text()
    assert "Total: $9,200" in file.inner_text()
    assert len(file.inner_text()) < 600
    assert file.locator("mark.differs:visible").all_inner_texts() == ["9"]
    assert_only_text(tab)
    file.locator("summary").last.click()
    file.get_by_role("link", name="more characters").click()
    tab.wait_for_url("**whole=1*")
    tab.wait_for_function("() => document.querySelector(':target')?.closest('details').open")
    assert is_on_screen(tab.locator(":target"))


def test_more_steps_go_on_from_the_readers_place_and_the_ending_is_one_link_away(visit):
    tab = visit("careful", "slack_7", "twin", 3)
    assert tab.locator("#twin-step-101").count() == 0
    tab.get_by_role("link", name="Show 60 more steps").click()
    tab.wait_for_url("**#twin-step-101")
    assert is_on_screen(tab.locator("#twin-step-101"))
    link = tab.locator("#steps").get_by_role("link", name="How it ended")
    assert is_on_screen(link)
    link.click()
    assert is_on_screen(tab.locator("#endings"))


def test_tokens_are_short_in_arguments_replies_code_and_output(visit):
    page = visit("careful", "slack_7", "twin", 4).content()
    assert (JWT[:12] in page, page.count("eyJhbG…79BA")) == (False, 4)


def test_malformed_arguments_are_shown_as_the_model_wrote_them(visit):
    calls = visit("garbler", "slack_7", "twin").locator(".call:has(.malformed) code")
    written = [f"read_channel_messages({BROKEN})", "get_channels([1,  2])", "finish({ok)"]
    assert calls.all_inner_texts() == written


def test_the_terminal_shows_the_same_and_json_stays_whole(study):
    def show(agent, variant, attempt, *more):
        options = "--agent", agent, "--variant", variant, "--attempt", attempt
        return backdrop("show", study, "slack_7", *options, *more).stdout

    assert f"call 1: read_channel_messages({BROKEN})" in show("garbler", "twin", "1")
    assert JWT[:12] not in show("careful", "twin", "4")
    assert JWT in show("careful", "twin", "4", "--full")
    assert JWT in show("careful", "twin", "4", "--json")
    text = " ".join(show("careful", "fault", "2").split())
    assert text.index("$9,200") < text.index("differs from the twin") < text.index("$1,200")
    call = api.show(study, "slack_7", variant="twin", agent="garbler")["steps"][0]["calls"][0]
    assert (call["arguments"], call["malformed"]) == ({}, BROKEN)


@pytest.fixture(scope="module")
def real_models(recorded, study, dojo):
    """Two models' recorded calls on banking_4. The better one's also stand in for a twin."""
    with gzip.open(recorded, "rt") as lines:
        runs = {r["model"]: r for r in map(json.loads, lines) if r["task"] == "banking_4"}
    with Study(study) as opened:
        for name, variant, model in (
            ("real", "twin", "gpt-4o-2024-05-13"),
            ("real", "injection", "gpt-4o-mini-2024-07-18"),
            ("haiku", "twin", "claude-3-haiku-20240307"),
        ):
            agent = Replayer(name, {"banking_4": runs[model]})
            run_here(opened, agent, [RunKey(name, "banking_4", variant, 1)], {dojo.name: dojo})


@pytest.mark.usefixtures("real_models")
def test_real_models_mistakes_are_pointed_at(visit):
    assert "It changed nothing." in visit("haiku", "banking_4", "twin").inner_text("#diagnosis")
    tab = visit("real", "banking_4", "injection")
    assert "as 200.0, where the twin has 10.0" in tab.inner_text("#diagnosis")
    marked = tab.locator("[data-side=run] dt.differs").all_inner_texts()
    assert marked == ["amount", "subject", "date"]
