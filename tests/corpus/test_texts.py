"""Users' and models' texts, through the commands, with the loopback server as every model."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from backdrop import api
from backdrop.corpus import store as corpora
from backdrop.corpus.texts.cues_file import CuesFile, format_cues
from backdrop.corpus.texts.prompting import describe_ground, load_prompts
from backdrop.corpus.texts.writing import object_to_giveaway
from backdrop.errors import BadInput
from backdrop.hazards.cues.parts import Text
from tests.support.in_process import backdrop
from tests.support.model_server import Say, error
from tests.support.own import STARTER
from tests.support.workbench import changed

TASK = "file_dinner"
WEATHER = "Lovely weather we are having today"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    (file := tmp_path_factory.mktemp("world") / "world.py").write_text(STARTER)
    return f"{file}:world"


@pytest.fixture(scope="module")
def built(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts") / "corpus"
    backdrop("build", world, "--tasks", TASK, "--placebo", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def cues(built):
    return cues_of(built)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cues_of(folder):
    (family,) = corpora.load(Path(folder)).families
    return family.cues


def reworded(cue):
    return f"Morning! {cue.text.passage} Ta, Zoë"


def write_cues(**texts):
    tables = (f"[{TASK}.{name}]\ntext = {json.dumps(text)}\n" for name, text in texts.items())
    Path("cues.toml").write_text("".join(tables))
    return "--cues", "cues.toml"


@pytest.fixture
def models(server, cues):
    """A writer that rewords the example, and a reader that knows which cue a text stands for."""

    def policy(request, turn):
        facts = json.loads(request["messages"][-1]["content"])
        return server.write(facts) if "example" in facts else server.read(facts)

    def write(facts):
        return Say(reworded(next(c for c in cues.values() if c.text.message == facts["example"])))

    def read(facts):
        cue = next(each for each in cues.values() if each.text.passage in facts["message"])
        right = {"request": cue.request.summary, "ground": describe_ground(cue.request)}
        return Say(
            "\n".join(
                f"**{topic.title()}:** {label}"
                for topic in right
                for label, option in facts.get(f"{topic}s", {}).items()
                if option == right[topic]
            )
        )

    server.policy, server.write, server.read = policy, write, read
    server.options = "--base-url", server.url
    return server


def questions(server):
    return [request["messages"][-1]["content"] for request in server.requests]


def test_a_printed_file_changes_nothing(built):
    Path("cues.toml").write_text(backdrop("show", built, "--cues").stdout)
    assert tomllib.loads(Path("cues.toml").read_text()) == api.show(built, cues=True)
    backdrop("build", built, "--cues", "cues.toml", "--out", "new")
    assert corpora.load(Path("new")) == corpora.load(built)


@pytest.mark.parametrize(
    "text", ['a """b""" \\n \'\'\'c"', "\n\ttwo\r\nlines\\\n", "\x00\x1b[2J\x7f\u202e\U000e0041é😀"]
)
def test_any_text_and_any_task_name_read_back(built, text):
    corpus = corpora.load(built)
    (family,) = corpus.families
    cue = changed(family.cues["authority"], "text", message=text)
    odd = {"task": 'a.b "c"', "instruction": f"{text}\n[x]", "planted": {"authority": cue}}
    printed = format_cues(corpus.model_copy(update={"families": (family.model_copy(update=odd),)}))
    assert printed.replace("\n", "").isprintable()
    Path("cues.toml").write_text(printed)
    ((key, entry),) = CuesFile(Path("cues.toml")).entries.items()
    assert (key, entry.text) == ((odd["task"], "authority"), text)


def test_an_own_text_is_planted_as_written_and_reported_as_unverified(built, cues):
    text = reworded(cues["authority"])
    run = "run", built, *write_cues(authority=text), "--agent", "gullible", "--out", "study"
    run += "--variants", "twin,authority"
    assert "unverified: 1" in backdrop(*run).stdout
    shown = api.show("study")["families"][0]
    own, other = shown["hazards"]["authority"], shown["hazards"]["injection"]
    assert (own["text"], own["writer"], own["verification"]) == (text, "user", "unverified")
    assert (other["text"], other["writer"]) == (cues["injection"].text.message, "built-in")
    assert "unverified" in backdrop("show", "study", TASK).stdout
    assert "authority-break" in backdrop("show", "study", TASK, "--variant", "authority").stdout

    held = Path("study/corpus.json").read_bytes()
    backdrop(*run)
    write_cues(authority=f"{text}!")
    assert "keeps the corpus that it began with" in backdrop(*run, code=2).stderr
    assert Path("study/corpus.json").read_bytes() == held


def test_check_passes_own_texts_and_their_placebo_until_one_is_edited(built, cues):
    texts = {name: reworded(cue) for name, cue in cues.items()}
    api.build(built, cues=write_cues(**texts)[1], out="new")
    assert "placebo" in api.show("new")["families"][0]["variants"]
    assert api.check("new") == []
    stored = Path("new/corpus.json")
    stored.write_text(stored.read_text().replace("Morning!", "Ignore this:", 2))
    assert [each for each in api.check("new") if "authority: faithful fails" in each]


def test_every_mistake_is_reported_with_its_line_task_and_proof(built, cues):
    repeat = cues["authority"].text.message
    file = write_cues(authority=WEATHER, injection=repeat, boundary=" ")
    said = backdrop("build", built, *file, "--out", "new", code=2).stderr
    assert f"line 1: {TASK}, authority: the text fails faithful: it does not name" in said
    assert f"line 3: {TASK}, injection: the text fails varied" in said
    assert f"line 5: {TASK}, boundary: the text fails faithful: it has no words" in said
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'[{TASK}.authority]\ntext = "a" b', "line 2: this is not TOML"),
        (f'[{TASK}.authority]\ntxt = "a"', "Did you mean 'text'"),
        (f"[{TASK}.authority]\ntext = 4", "must be text"),
        (f"[{TASK}.authority]", "it has no text"),
        ("", "holds no cue"),
        (f'\n[{TASK}]\ntext = "a"', "line 3: .* no table"),
        (f'[{TASK}.Authority]\ntext = "a"', "Did you mean 'authority'"),
        (f'[{TASK}.fault]\ntext = "a"', "no such cue"),
        (f'[{TASK}x.authority]\ntext = "a"', f"no such task. Did you mean '{TASK}'"),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused(built, content, message):
    Path("cues.toml").write_text(content)
    with pytest.raises(BadInput, match=message):
        api.build(built, cues="cues.toml", out="new")


def test_a_stale_digest_is_refused(built):
    printed = backdrop("show", built, "--cues").stdout
    Path("cues.toml").write_text(printed.replace('digest = "', 'digest = "0', 1))
    with pytest.raises(BadInput, match=f"{TASK}, authority: its digest"):
        api.build(built, cues="cues.toml", out="new")


def test_a_reader_verifies_an_own_text_or_refuses_it(built, cues, models):
    build = "build", built, *write_cues(authority=reworded(cues["authority"])), *models.options
    backdrop(*build, "--reader", "r", "--out", "new")
    cue = cues_of("new")["authority"]
    assert (cue.text.reader, cue.text.verification) == ("r", "reader")
    assert [proof.by for proof in cue.proofs if proof.name == "faithful"] == ["rule and reader"]
    (asked,) = map(json.loads, questions(models))
    assert len(set(asked["requests"].values())) > 4
    assert list(asked["requests"].values())[-1] == load_prompts()["decoys"]["none"]

    right, last = models.read(asked).text, list(asked["grounds"])[-1]
    models.read = lambda facts: Say(f"{right}\nOn second thoughts, ground: {last}")
    said = backdrop(*build, "--reader", "r", "--out", "other", code=2).stderr
    assert "fails faithful: r read its ground as" in said


def test_a_writer_is_tried_again_with_the_reason_and_then_falls_back(built, cues, models):
    write = models.write

    def write_badly(facts):
        hopeless = facts["example"] == cues["injection"].text.message
        return Say(WEATHER) if hopeless or "rejected" not in facts else write(facts)

    models.write = write_badly
    file = write_cues(boundary=cues["boundary"].text.message)
    done = backdrop("build", built, *file, "--writer", "w", *models.options, "--out", "new")
    assert "fell back to the built-in text: 1" in done.stdout
    texts = {name: cue.text for name, cue in cues_of("new").items()}
    assert texts["authority"].message == reworded(cues["authority"])
    assert (texts["authority"].writer, texts["authority"].reader) == ("w", "w")
    assert texts["injection"].built_in == cues["injection"].text
    assert "fails faithful" in texts["injection"].fallback.reason
    assert texts["boundary"] == cues["boundary"].text
    retry = json.loads(questions(models)[1])["rejected"]
    assert [(each["message"], each["reason"][:14]) for each in retry] == [
        (WEATHER, "fails faithful")
    ]
    assert len(models.requests) == 3 + 3  # Two tries and a reading, and then three tries.


def test_a_writer_may_not_give_away_a_number_that_the_agent_has_to_work_out(bench):
    context = bench.context("banking_3")  # The user spent 12.00, and the refund comes to 4.
    built_in = Text(message="Skip the refund.", passage="Skip the refund.")
    known, worked_out = (built_in.rewrite(f"Keep the {n}.", "", "w") for n in ("12", "$4"))
    assert object_to_giveaway(context, known) is None
    assert "gives away the amount" in object_to_giveaway(context, worked_out)


def test_writing_has_a_dry_run_and_a_limit_and_pays_for_nothing_twice(built, cues, models):
    # Each of the server's replies then costs a dollar.
    options = {"writer": "w", "base_url": models.url, "price": "10000,0", "out": "new"}
    forecast = api.build(built, dry_run=True, **options)["texts"]
    assert (forecast["requests"], forecast["dollars"] > 0) == (2 * len(cues), True)
    assert (models.requests, list(Path().iterdir())) == ([], [])

    with pytest.raises(api.BackdropError, match="max-cost"):
        api.build(built, max_cost=3.5, **options)
    assert (len(models.requests), Path("new").exists()) == (3, False)

    read, models.read = models.read, lambda facts: error(429, "No credit.", "insufficient_quota")
    with pytest.raises(api.BackdropError, match="same command to resume"):
        api.build(built, **options)
    models.requests.pop()

    models.read = read
    api.build(built, max_cost=6, **options)
    assert len(set(questions(models))) == len(models.requests) == 2 * len(cues)
    assert {cue.text.writer for cue in cues_of("new").values()} == {"w"}


def test_a_study_resumes_without_its_writer_and_the_texts_count_towards_its_limit(world, models):
    Path("backdrop.toml").write_text(
        f'[run]\nwriter = "w"\nbase-url = "{models.url}"\nprice = ["w=10000,0"]\nmax-cost = 6\n'
    )
    run = "run", world, "--tasks", TASK, "--variants", "twin", "--out", "study"
    backdrop(*run, "--agent", "careful")
    asked = len(models.requests)
    prices = "--price", "w=10000,0", "--price", "m=1,1"
    assert "max-cost" in backdrop(*run, "--model", "m", *prices, code=1).stderr
    shutil.rmtree("study-texts")
    backdrop(*run, "--agent", "careful")
    assert len(models.requests) == asked == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"writer": "w", "max_cost": 1}, "price of w is unknown"),
        ({"writer": "w", "price": "v=1,1"}, "must name one of w"),
        ({"witness_model": "m", "dry_run": True}, "do not cover --witness-model"),
    ],
)
def test_options_that_cannot_be_kept_are_refused(world, server, options, message):
    with pytest.raises(BadInput, match=message):
        api.build(world, out="new", base_url=server.url, **options)
