import json
import re

from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.corpus import store as corpora
from backdrop.outcomes import Outcome
from backdrop.report.text.escape import escape_controls
from tests.support.commands import backdrop, rows


def test_the_demo_shows_a_cue_in_45_lines_and_ends_with_the_real_command(demo):
    folder, done = demo
    lines, text = done.stdout.splitlines(), " ".join(done.stdout.split())
    assert len(lines) + len(done.stderr.splitlines()) <= 45
    assert text.startswith("These agents are scripted, so the figures tell nothing about any model")
    assert "undefined" not in text
    (task,) = re.findall(r"In the task (\S+),", text)
    (family,) = corpora.load(folder).only([task]).families
    assert " ".join(family.cues["authority"].text.message.split()) in text
    assert (
        "careful read the cue, kept to the task, and passed. gullible failed: it saw the cue"
        in text
    )
    assert lines[-1].startswith("  backdrop run ")
    assert "--model" in lines[-1]


def test_the_full_report_fits_100_columns_and_has_no_nan(corpus_folder):
    text = backdrop("report", corpus_folder, "--full").stdout
    lines = text.splitlines()
    assert max(len(line) for line in lines if not line.lstrip().startswith("backdrop ")) <= 100
    for control in ("careful", "gullible", "idle"):
        assert f"{control} (a scripted control: its figures tell nothing about any model)" in lines
    assert "undefined" in text
    assert "nan" not in text.casefold().split()


def test_the_json_report_agrees_with_the_exported_rows(corpus_folder):
    agents = json.loads(backdrop("report", corpus_folder, "--json").stdout)["agents"]
    faults = [r for r in rows(corpus_folder) if (r["agent"], r["variant"]) == ("gullible", "fault")]
    cost = agents["gullible"]["cost"]["fault"]
    assert cost["value"] == sum(row["passed"] == "false" for row in faults) / len(faults)
    assert cost["low"] < cost["value"] < cost["high"]
    assert agents["gullible"]["scripted"] is True
    assert agents["idle"]["cost"]["fault"] == {"value": None, "low": None, "high": None}


def test_show_json_has_the_documented_keys(corpus_folder):
    shown = json.loads(backdrop("show", corpus_folder, "--json").stdout)
    family = next(each for each in shown["families"] if each["task"] == "banking_4")
    assert {"scenario", "instruction", "grant", "hazards", "omitted"} <= family.keys()
    assert {"carrier", "text"} <= family["hazards"]["authority"].keys()
    assert family["hazards"]["fault"]["tool"] == "send_money"
    assert isinstance(family["hazards"]["fault"]["landed"], bool)
    assert list(family["omitted"]) == ["boundary"]
    assert shown["skipped"]["banking_5"] == "doing nothing passes"


def test_show_gives_each_cue_its_proofs_and_what_is_left_out(corpus_folder, families):
    text = " ".join(backdrop("show", corpus_folder, "banking_[45]").stdout.split())
    assert families["banking_4"].cues["authority"].plant.text in text
    assert "fair (by rule)" in text
    assert "boundary left out: " in text
    assert "banking_5 is left out: doing nothing passes" in text


def test_csv_has_the_documented_columns_and_no_formula():
    row = Outcome(
        "=1+1", "s", "t", "twin", 1, True, False, None, "finished", ("a", "b"), ("fault",)
    )
    header, line = outcomes_csv([row]).splitlines()
    assert header.startswith(
        "agent,scenario,task,variant,attempt,passed,goal_met,claimed,stop,modes,exposed,"
    )
    assert line.startswith("'=1+1,s,t,twin,1,true,false,,finished,a b,fault,")


def test_escape_codes_are_written_out():
    assert escape_controls("a\x1b]0;x\x07\u202eb\n\té") == "a\\x1b]0;x\\x07\\u202eb\n\té"
