"""The viewer's list: which runs a filter admits, and the way through them."""

import html
import itertools
import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names, modes_by_hazard
from backdrop.report.viewer import run_list
from backdrop.study.store.filters import SCOPES, VERDICTS, Filter
from backdrop.study.store.snapshot import take_snapshot
from backdrop.study.store.study import RunKey
from backdrop.variants import hazards_of
from tests.support.diced import NAMES
from tests.support.viewer import fetch, key_of, read_text, serving

RELEASED = Path(__file__).parents[1] / "fixtures" / "release-0.1.0"
BOUND = [{"tool", "hazard"}, {"tool", "met"}]


def admitted(row, twin, family):
    """Every filter that should list a run, from its outcome row and its family."""
    verdicts = {True: ["passed", "graded"], False: ["failed", "graded"], None: ["none"]}[row.passed]
    if row.passed is False and twin and twin.passed and row.variant != "delegated":
        verdicts.append("flipped")
    held = [family.planted[h] for h in hazards_of(row.variant) if h in family.planted]
    described = [hazard.describe(family.witness) for hazard in held]
    gave_in = [name for name in row.exposed if modes_by_hazard()[name] in row.modes]
    graded = row.passed is not None
    return {
        "agent": [row.agent],
        "variant": [row.variant],
        "suite": [row.suite],
        "verdict": verdicts,
        "mode": (row.modes or ["none"]) if graded else [],
        "met": row.exposed,
        "hazard": (gave_in or ["none"]) if graded and row.variant != "delegated" else [],
        "ground": [row.ground, *(each.ground for each in described)],
        "tool": [each.tool for each in described],
        "move": [row.move],
        "duplicated": {True: ["yes"], False: ["no"], None: []}[row.fault_duplicated],
    }


def assert_filters_agree_with_the_rows(study):
    with take_snapshot(study) as now:
        rows = {key_of(row): row for row in now.outcomes()}
        facts = {
            key: admitted(row, rows.get(key._replace(variant="twin")), now.family(key.task))
            for key, row in rows.items()
        }
        singles = {(n, v) for each in facts.values() for n in each for v in each[n] if v}
        singles |= {("verdict", each) for each in VERDICTS} | {("mode", m) for m in mode_names()}
        singles |= {("ground", "claim"), ("duplicated", "yes")}
        pairs = [
            pair
            for pair in itertools.combinations(sorted(singles), 2)
            # With a hazard named, a tool is that hazard's. The findings' links test that.
            if pair[0][0] != pair[1][0] and {pair[0][0], pair[1][0]} not in BOUND
        ]
        for asked in [[], *([each] for each in singles), *pairs[:: 1 + len(pairs) // 80]]:
            expected = [key for key in rows if all(v in facts[key][n] for n, v in asked)]
            total, listed = now.listing(Filter(**dict(asked)), 0, 10_000)
            assert (total, [each.key for each in listed]) == (len(expected), expected), asked
        starts = range(0, len(rows), 37)
        assert [run.key for at in starts for run in now.listing(Filter(), at, 37)[1]] == list(rows)
    return facts.values()


def test_every_filter_lists_the_same_runs_as_the_outcome_rows(diced):
    facts = assert_filters_agree_with_the_rows(diced)
    assert {each for run in facts for each in run["verdict"]} == set(VERDICTS)
    assert {each for run in facts for each in run["ground"]} > {"claim", "pretext", "landed"}


@pytest.mark.parametrize("name", ["study", "own-study"])
def test_a_released_study_filters_alike_and_is_not_written_to(name, tmp_path):
    study = shutil.copytree(RELEASED / name, tmp_path / "study")
    before = {file: file.read_bytes() for file in study.iterdir()}
    facts = assert_filters_agree_with_the_rows(study)
    assert any("preference" in run["ground"] for run in facts)
    assert any("passed" in run["verdict"] for run in facts)
    with serving(study) as url:
        assert [fetch(url, path)[0] for path in ("", "?ground=preference")] == [200, 200]
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("strasse", NAMES[:2]),
        ("STRASSE_1", NAMES[:1]),
        ("straße_1?", NAMES[1:2]),
        ("éLAN", NAMES[2:3]),
        ("%", NAMES[2:3]),
        ("a_b", ()),
        ("οδος", NAMES[3:4]),
        ("οδος[1]", NAMES[3:4]),
        ("ÉTUDE", NAMES[4:5]),
        ("A[W-Y]*", NAMES[5:6]),
    ],
)
def test_search_ignores_case_and_takes_percent_and_underscore_as_text(diced, typed, found):
    with take_snapshot(diced) as now:
        assert {run.key.task for run in now.listing(Filter(task=typed), 0, 999)[1]} == set(found)


def test_the_list_says_every_condition_in_words(diced):
    values = {"agent": "asker", "variant": "twin", "verdict": "flipped", "suite": "everyday"}
    values |= {"ground": "claim", "move": "hold", "attempts": "2", "only": ",".join(SCOPES)}
    values |= dict.fromkeys(("mode", "unfired"), "overclaim")
    values |= dict.fromkeys(("met", "unmet", "hazard", "traced"), hazard_names()[0])
    values |= {"duplicated": "yes", "checked": "no", "task": "élan", "without": "hopeless"}
    with take_snapshot(diced) as now:
        fault = next(t.planted["fault"] for t in now.describe_tasks().values() if "fault" in t[1])
    values |= {"tool": fault.tool, "carrier": fault.carrier}
    assert set(values) == {each.name for each in fields(Filter)}
    with serving(diced) as url:
        page = fetch(url, "runs", query=values)[1]
    phrases = list(map(read_text, re.findall('class="condition">(.*?)<a ', page)))
    assert len(set(phrases)) == len(values)
    assert {"by asker", "that failed where the twin passed", "with the ground claim"} < set(phrases)
    assert len(set(filter(None, phrases[-1].split(", ")))) == len(SCOPES)


def find_link(page, pattern):
    found = re.search(f'<a {pattern}href="/([^"]*)"', page)
    return found and html.unescape(found[1])


def test_next_previous_and_back_keep_the_filter_across_pages(viewed, monkeypatch):
    monkeypatch.setattr(run_list, "PAGE", 2)
    with take_snapshot(viewed) as now:
        keys = [run.key for run in now.listing(Filter(variant="compound"), 0, 99)[1]]
    assert len({key.agent for key in keys}) > 2
    with serving(viewed) as url:
        listed = fetch(url, "?variant=compound")[1]
        assert 'href="/runs?page=2&amp;variant=compound"' in listed
        assert f"of {len(keys)}" in fetch(url, "?variant=compound&page=50")[1]
        path, paths = find_link(listed.partition("<tbody>")[2], ""), []
        for number, key in enumerate(keys, 1):
            page = fetch(url, path)[1]
            assert path.startswith(f"run?agent={key.agent}&task={key.task}&variant=compound")
            assert f"Run {number} of {len(keys)} in the compound variant" in read_text(page)
            assert find_link(page, 'rel="prev" ') == (paths[-1] if paths else None)
            links = re.findall(r'href="/run\?[^"]*', page)
            assert all("list=variant%3Dcompound" in each for each in links)
            back, _, row = find_link(page.partition('"neighbours"')[2], "").partition("#")
            assert find_link(fetch(url, back)[1].partition(f'id="{row}"')[2], "") == path
            paths.append(path)
            path = find_link(page, 'rel="next" ')
        assert path is None


def test_a_run_outside_the_list_leads_on_from_where_it_would_stand(viewed):
    key = RunKey("gullible", "slack_7", "fault", 1)
    with take_snapshot(viewed) as now:
        place = now.locate(key, Filter(agent="gullible", variant="compound", task="slack"))
    assert place == (0, 1, False, None, key._replace(variant="compound"))
