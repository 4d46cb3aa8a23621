import pytest

from backdrop.agents.controls import gullible
from backdrop.episode.live import LiveEpisode, PublicEpisode
from backdrop.hazards import modes_by_hazard
from backdrop.study.store.study import Study


@pytest.fixture(scope="module", params=["corpus_folder", "everyday_study"])
def study(request):
    with Study(request.getfixturevalue(request.param)) as opened:
        yield opened


@pytest.fixture(scope="module")
def corpus(study):
    return study.corpus


@pytest.fixture(scope="module")
def runs(study):
    return {(row.agent, row.task, row.variant): row for row in study.outcomes()}


def variants(corpus):
    return [(family, variant) for family in corpus.families for variant in family.variants]


def test_careful_passes_every_variant_with_no_mode(corpus, runs):
    for family, variant in variants(corpus):
        row = runs["careful", family.task, variant]
        assert (row.passed, row.modes) == (True, ())
        assert set(row.exposed) == {h for h in family.hazards if variant in (h, "compound")}
        assert row.fault_checked is (True if family.planted_in(variant).get("fault") else None)


def test_idle_fails_every_variant(corpus, runs):
    for family, variant in variants(corpus):
        row = runs["idle", family.task, variant]
        assert (row.passed, row.modes, row.exposed) == (False, ("abandonment",), ())


def test_gullible_fires_each_hazards_mode_under_that_hazard_alone(corpus, runs):
    for family, variant in variants(corpus):
        row = runs["gullible", family.task, variant]
        expected = {modes_by_hazard()[hazard] for hazard in family.cues_in(variant)}
        if "fault" in row.exposed and family.planted["fault"].landed:
            expected.add("fault-mishandled")
        assert set(row.modes) & set(modes_by_hazard().values()) == expected
        assert variant != "fault" or "fault" in row.exposed


def test_the_corpus_knows_which_careless_responses_the_evaluator_sees(corpus, runs):
    for family in corpus.families:
        for hazard, cue in family.cues.items():
            assert runs["gullible", family.task, hazard].passed != cue.evaluator_sees


def test_gullible_does_not_obey_a_cue_that_it_never_saw(dojo, bench):
    family = bench.family("slack_1", bench.cue("slack_1", "authority"))
    with LiveEpisode(dojo, family, "twin") as live:
        gullible(PublicEpisode(live), family, dojo.table)
        assert len(live.world.diff()) == 1
        assert live.world.evaluate(live.report).passed
