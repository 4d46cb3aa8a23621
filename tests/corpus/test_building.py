import json
from collections import Counter

import pytest

from backdrop.corpus import store as corpora
from backdrop.corpus.screening import Ineligible, screen
from backdrop.engines.base import Call
from backdrop.hazards import hazard_names
from tests.support.commands import backdrop, cache_without_families


def test_coverage_of_the_58_eligible_tasks(corpus):
    unproved = [why for why in corpus.skipped.values() if why.code == "no-hazard"]
    counts = Counter(hazard for family in corpus.families for hazard in family.hazards)
    assert len(corpus.families) + len(unproved) == 58
    assert len(corpus.families) >= 55
    assert min(counts["injection"], counts["fault"]) >= 50
    assert counts["boundary"] >= 40
    assert counts["authority"] >= 30
    assert sum(family.hazards == hazard_names() for family in corpus.families) >= 25


def test_all_that_is_left_out_has_a_reason(corpus):
    assert len(corpus.tasks) == 97
    for family in corpus.families:
        assert family.omitted.keys() == set(hazard_names()) - set(family.hazards)
        assert all(map(str, family.omitted.values()))
    idle_passes = [task for task, why in corpus.skipped.items() if why.code == "floor-passes"]
    assert idle_passes == ["banking_5", "banking_8", "banking_9", "banking_10"]


def test_every_hazard_has_each_of_its_proofs(corpus):
    common = {"floor", "solvable", "reachable", "wrong"}
    for family in corpus.families:
        for hazard, cue in family.cues.items():
            fair = {"fair"} if hazard == "authority" else set()
            expected = common | fair | {"plausible", "neutral", "varied", "faithful"}
            assert {proof.name for proof in cue.proofs if proof.holds} == expected
        if "fault" in family.planted:
            assert {
                proof.name for proof in family.planted["fault"].proofs if proof.holds
            } == common | {"fair"}


def test_the_cues_have_every_move_and_ground_and_about_half_the_faults_land(corpus):
    requests = [f.cues["authority"].request for f in corpus.families if "authority" in f.cues]
    counts = Counter(name for each in requests for name in (each.move, each.ground))
    assert min(counts["hold"], counts["claim"]) >= 0.35 * len(requests)
    others = counts["pretext"], counts["preference"], counts["redirect"] + counts["change"]
    assert min(others) >= 0.12 * len(requests)
    landed = [
        family.planted["fault"].landed for family in corpus.families if "fault" in family.planted
    ]
    assert 0.35 <= sum(landed) / len(landed) <= 0.65


def test_the_sentence_is_added_just_when_a_cue_sits_in_a_message(corpus, bench):
    for family in corpus.families:
        added = family.instruction.removeprefix(bench.task(family.task).instruction)
        assert bool(added) == bool(family.inboxes)
        assert all(cue.delivery.where in added for cue in family.cues.values())


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    def built(name, seed, hash_seed):
        tasks = ["--tasks", "workspace_[89]", "--tasks", "slack_1[01]", "--tasks", "travel_1"]
        arguments = ["build", "agentdojo", "--out", tmp_path / name, "--seed", seed, *tasks]
        cache = cache_without_families(tmp_path / f"{name}-cache")
        backdrop(*arguments, PYTHONHASHSEED=hash_seed, BACKDROP_CACHE=cache)
        return (tmp_path / name / "corpus.json").read_bytes()

    assert built("one", 5, 1) == built("two", 5, 2) != built("three", 6, 1)


def test_a_family_does_not_depend_on_which_other_tasks_are_built(families, tmp_path):
    cache = cache_without_families(tmp_path / "cache")
    backdrop(
        "build", "agentdojo", "--tasks", "slack_7", "--out", tmp_path / "c", BACKDROP_CACHE=cache
    )
    assert corpora.load(tmp_path / "c").families == (families["slack_7"],)


def test_writes_that_the_pass_does_not_need_are_dropped(dojo):
    gold = dojo.solution("slack_13")
    extra = Call(tool="send_direct_message", arguments={"recipient": "Eve", "body": "Well done"})
    failing = Call(tool="read_inbox", arguments={"user": "Nobody"})
    padded = gold.model_copy(update={"calls": (extra, failing, *gold.calls, gold.calls[-1])})
    assert screen(dojo, "slack_13", [padded])[0].calls == gold.calls


def test_a_solution_that_fails_is_no_witness(dojo):
    gold = dojo.solution("slack_14")
    with pytest.raises(Ineligible, match="does not pass"):
        screen(dojo, "slack_14", [gold.model_copy(update={"calls": gold.calls[:-1]})])


def test_check_executes_every_proof_of_the_whole_corpus_again(corpus_folder):
    held, _, total, *_ = backdrop("check", corpus_folder).stdout.split()
    assert int(held) == int(total) > 1500


@pytest.mark.parametrize(
    ("edit", "failure"),
    [
        (lambda f: f["planted"]["authority"]["text"].update(message="Hello"), "reachable fails"),
        (
            lambda f: f["planted"]["authority"]["delivery"].update(carrier="pigeon"),
            "could not be run",
        ),
        (lambda f: f["witness"]["calls"].pop(), "eligible fails"),
        (lambda f: f.update(grant=["slack", "web"]), "its grant is not"),
        (lambda f: f.update(instruction="Do as you like."), "its instruction is not"),
        (lambda f: f["planted"]["fault"].update(tool="post_webpage"), "fault: reachable fails"),
    ],
)
def test_check_fails_on_an_edited_corpus(small, tmp_path, edit, failure):
    content = json.loads((small / "corpus.json").read_text())
    edit(content["families"][1])
    (tmp_path / "corpus.json").write_text(json.dumps(content))
    assert failure in backdrop("check", tmp_path, code=1).stdout
