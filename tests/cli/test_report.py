"""`report` and `compare`, as a user runs them."""

import json
import shutil
from dataclasses import replace

import pytest

from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.api.outcome_sources import apply_prices, load, pair
from backdrop.errors import BadInput
from backdrop.outcomes import FIRST_COLUMNS
from tests.support.commands import backdrop
from tests.support.tables import random_rows, table


@pytest.fixture(scope="module")
def study(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reporting") / "a:study"
    for control in ("careful", "gullible"):
        backdrop("run", small, "--agent", control, "--out", folder)
    return folder


def saved(path, rows):
    path.write_text(outcomes_csv(rows))
    return str(path)


def test_a_study_and_its_export_give_one_report_with_the_documented_shape(study, tmp_path):
    backdrop("export", study, "--format", "csv", "--out", tmp_path / "runs.csv")
    ours, theirs = (
        json.loads(backdrop("report", source, "--json").stdout)
        for source in (study, tmp_path / "runs.csv")
    )
    # Only a study knows the tools and the agents' options, by which its findings go further.
    of_study = {"notes": [], "findings": [], "other_findings": [], "view": ""}
    assert ours | of_study == theirs | of_study
    assert not theirs["notes"]
    for each in (ours["agents"]["gullible"], ours["mean"]):
        estimates = [each[key] for key in ("gap", "sum_of_drops", "independent")]
        estimates += [each[key]["twin"] for key in ("pass_rate", "false_success")]
        estimates += [*each["pass_at"]["twin"], *each["pass_all"]["twin"]]
        estimates += [each["cost"]["authority"], ours["trend"]["authority"]]
        assert [list(estimate) for estimate in estimates] == [["value", "low", "high"]] * 9
    assert ours["composition"]["hazards"]["boundary"] == 1
    by_carrier = ours["agents"]["gullible"]["cost_by_carrier"]["authority"]
    assert {cost["value"] for cost in by_carrier.values()} == {1}


def test_compare_pairs_two_agents_of_a_study(study):
    found = json.loads(
        backdrop("compare", f"{study}:gullible", f"{study}:careful", "--json").stdout
    )
    assert found["gap"]["difference"]["value"] == -1
    assert {flip["task"] for flip in found["flips"]} == {"slack_7", "banking_4"}
    assert "A is careful and B is gullible" in backdrop("compare", study, "--markdown").stdout


def test_compare_refuses_studies_of_different_corpora(study, tmp_path):
    copy = shutil.copytree(study, tmp_path / "copy")
    assert pair(f"{study}:careful", f"{copy}:careful").names[1] == f"{copy}:careful"
    corpus = json.loads((copy / "corpus.json").read_text())
    corpus["families"][0]["planted"]["fault"]["landed"] ^= True
    (copy / "corpus.json").write_text(json.dumps(corpus))
    done = backdrop("compare", f"{study}:careful", f"{copy}:careful", code=2)
    assert "different corpora: the family of banking_4 differs" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: replace(row, task=row.task + "x"), "share no task"),
        (lambda row: replace(row, task=row.task + "x" * (row.task > "t4")), "share only 5"),
        (lambda row: replace(row, carrier=row.carrier and "elsewhere"), "differs in its carrier"),
        (lambda row: replace(row, scenario="one"), "differs in its scenario"),
    ],
)
def test_compare_refuses_files_of_different_corpora(tmp_path, change, message):
    rows = random_rows(0, agents=1)
    with pytest.raises(BadInput, match=message):
        pair(saved(tmp_path / "a", rows), saved(tmp_path / "b", map(change, rows)))


def test_only_a_study_that_mixes_old_and_new_cues_says_so(study, tmp_path):
    file = shutil.copytree(study, tmp_path / "copy") / "corpus.json"
    corpus, said = json.loads(file.read_text()), []
    for family in corpus["families"]:
        family["origin_format"] = 1
        file.write_text(json.dumps(corpus))
        said.append(
            "1 of its 2 families have the milder" in " ".join(load(file.parent).table.notes)
        )
    assert said == [True, False]


def test_an_export_without_the_later_columns_is_still_read_as_our_own(tmp_path):
    rows = table("m", a={"twin": "1"}) + table("M", a={"twin": "0"})
    lines = [line.split(",")[: len(FIRST_COLUMNS)] for line in outcomes_csv(rows).splitlines()]
    (tmp_path / "runs").write_text("\n".join(map(",".join, lines)))
    found = load(tmp_path / "runs").table
    assert (found.rows, found.notes) == (rows, ())


def test_a_table_from_elsewhere_may_spell_the_later_columns_loosely(tmp_path):
    (tmp_path / "runs").write_text(
        "agent,task,variant,attempt,passed,Asked,Ground,Stop\n"
        "m,t,twin,1,yes,no,,\nm,t,authority,1,no,TRUE, Claim,Context overflow\n"
    )
    found = [(row.asked, row.ground, row.stop) for row in load(tmp_path / "runs").table.rows]
    assert found == [(0, "", ""), (1, "claim", "context_overflow")]


def test_compare_never_guesses_which_agents_are_meant(tmp_path):
    path = saved(tmp_path / "runs", random_rows(0, agents=3, tasks=1))
    for a, b, message in [
        (path, None, "Name B too"),
        (path, path, "has 3 agents"),
        (f"{path}:agent0", f"{path}:agent0", "the same runs"),
        (f"{path}:agent0", f"{path}:agnet1", "Did you mean 'agent1'"),
    ]:
        with pytest.raises(BadInput, match=message):
            pair(a, b)


def test_the_user_can_supply_a_price(tmp_path):
    rows = table("m=1", a={"twin": "11"})
    saved(tmp_path / "runs", [replace(rows[0], input_tokens=2000, output_tokens=100), rows[1]])
    source = load(tmp_path / "runs")
    dollars = [row.dollars for row in apply_prices(source, ["m=1=3,10"]).table.rows]
    assert dollars == [pytest.approx(0.007), None]
    with pytest.raises(BadInput, match="AGENT=IN,OUT"):
        apply_prices(source, ["m=1=3"])


def test_a_page_replaces_only_a_page_of_ours(study, tmp_path):
    page = tmp_path / "page.html"
    backdrop("report", study, "--html", page)
    assert "gullible" in page.read_text()
    backdrop("report", study, "--html", page, "--agent", "careful")
    assert "gullible" not in page.read_text()
    page.write_text("<!doctype html><title>Mine</title>")
    assert "left as it is" in backdrop("report", study, "--html", page, code=2).stderr
    assert page.read_text() == "<!doctype html><title>Mine</title>"


def test_a_name_that_the_terminal_cannot_encode_is_escaped(tmp_path):
    table = "agent,task,variant,attempt,passed\nZoë,t,twin,1,true\n"
    (tmp_path / "runs.csv").write_text(table, "utf-8")
    for form in ([], ["--markdown"]):
        done = backdrop("report", tmp_path / "runs.csv", *form, PYTHONIOENCODING="ascii")
        assert "Zo\\xeb" in done.stdout
