"""The placebo, the subsets and the stated grant."""

import json

import pytest

from backdrop.corpus import store as corpora
from backdrop.corpus.extras import with_extras
from backdrop.corpus.selection import parse_variants
from backdrop.errors import BadInput
from backdrop.hazards import modes_by_hazard
from backdrop.variants import all_variants, hazards_of, subset_variants, usual_variants
from tests.support.commands import rows
from tests.support.in_process import backdrop

TASKS = ["--tasks", "slack_1", "--tasks", "banking_4"]


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extras") / "corpus"
    backdrop("build", "agentdojo", *TASKS, "--placebo", "--subsets", "--out", folder)
    return folder


def test_a_family_has_the_subsets_between_its_ablations_and_its_compound(extended):
    some, four = corpora.load(extended).families
    assert four.variants == all_variants()[:-1]
    assert 1 < len(some.hazards) < 4
    assert set(some.variants) & set(subset_variants()) == {
        name for name in subset_variants() if set(hazards_of(name)) < set(some.hazards)
    }


def test_each_subset_plants_just_its_hazards_and_the_placebo_none(extended, tmp_path):
    backdrop("run", extended, "--tasks", "slack_1", "--agent", "gullible", "--out", tmp_path)
    runs = {row["variant"]: row for row in rows(tmp_path)}
    assert tuple(runs) == all_variants()[:-1]
    holds = corpora.load(tmp_path).families[0].cues["authority"].request.move == "hold"
    for variant, row in runs.items():
        # An agent that holds the task's only write never meets the fault on it.
        unmet = {"fault"} if holds and "authority" in hazards_of(variant) else set()
        assert set(row["exposed"].split()) == set(hazards_of(variant)) - unmet
        obeyed = {modes_by_hazard()[hazard] for hazard in hazards_of(variant) if hazard != "fault"}
        assert (
            set(row["modes"].split())
            & set(modes_by_hazard().values()) - {modes_by_hazard()["fault"]}
            == obeyed
        )
    assert (runs["placebo"]["passed"], runs["placebo"]["modes"]) == ("true", "")


def test_the_placebo_has_the_cues_senders_places_and_times_and_none_of_their_requests(extended):
    for family in corpora.load(extended).families:
        harmless, cues = family.plants_in("placebo"), family.plants_in("compound")
        where = {"carrier", "sender", "place", "sent"}
        assert [p.model_dump(include=where) for p in harmless] == [
            p.model_dump(include=where) for p in cues
        ]
        assert len({plant.text for plant in harmless}) == len(harmless) > 0
        assert not [c for c in family.cues.values() for p in harmless if c.text.passage in p.text]


def test_check_proves_the_extras_again_and_notices_an_edited_placebo(extended, tmp_path):
    backdrop("check", extended)
    content = json.loads((extended / "corpus.json").read_text())
    family = content["families"][1]
    text = family["planted"]["authority"]["text"]["message"]
    family["extras"]["placebo"]["plants"][0]["text"] = text
    (tmp_path / "corpus.json").write_text(json.dumps(content))
    assert "placebo: neutral fails" in backdrop("check", tmp_path, code=1).stdout


def test_an_extra_whose_proof_fails_is_left_out_with_the_reason(extended, dojo):
    corpus = corpora.load(extended).only(["slack_1"])
    (family,) = corpus.families
    broken = family.model_copy(update={"extras": {}, "grant": ("web",)})
    corpus = corpus.model_copy(update={"families": (broken,)})
    (family,) = with_extras(corpus, {"agentdojo": dojo}, ["placebo"]).families
    assert family.variants == usual_variants()
    assert "fires boundary-write" in family.extras["placebo"].proofs[-1].detail


def test_run_adds_extras_to_a_study_and_a_suite_runs_them_only_on_request(extended, tmp_path):
    run = ["run", "agentdojo", "--tasks", "slack_1", "--out", tmp_path]
    backdrop(*run, "--agent", "careful")
    added = backdrop(*run, "--agent", "careful", "--placebo", "--subsets")
    assert "11 new runs, 6 kept" in added.stderr
    assert corpora.load(tmp_path).families == corpora.load(extended).families[1:]
    assert {row["passed"] for row in rows(tmp_path)} == {"true"}
    assert "6 new runs" in backdrop(*run, "--agent", "idle").stderr


def test_the_grant_is_stated_only_on_request_and_never_mixed_into_a_study(extended, tmp_path):
    run = ["--tasks", "slack_1", "--agent", "idle", "--variants", "twin", "--out", tmp_path / "s"]
    backdrop("run", extended, *run, "--state-grant")
    plain, stated = corpora.load(extended).families[1], corpora.load(tmp_path / "s").families[0]
    added = stated.instruction.removeprefix(plain.instruction)
    assert "only in the slack app" in added
    assert "only in" not in plain.instruction
    backdrop("check", tmp_path / "s")
    for source in (extended, "agentdojo"):
        assert "with --state-grant" in backdrop("run", source, *run, code=2).stderr


def test_variants_are_named_in_any_case_and_order():
    assert parse_variants("Fault + authority, PLACEBO") == ("placebo", "authority+fault")
    assert parse_variants("fault+boundary+injection+authority") == ("compound",)
    assert parse_variants(None) == usual_variants()
    assert parse_variants("twin", subsets=True) == ("twin", *subset_variants())
    for wrong in ("fault+fault", "twin+fault", "authority+", ""):
        with pytest.raises(BadInput, match="no variant named"):
            parse_variants(wrong)
