import re
from collections import Counter
from pathlib import Path

import pytest

import backdrop
from backdrop.hazards.cues.templates import load_wordings

KINDS = [(h, kind) for h in ("authority", "injection", "boundary") for kind in load_wordings(h)]


def phrases(text, length):
    """Runs of words, slots and links aside: those belong to the world, not to the wording."""
    words = re.findall(r"[a-z']+", re.sub(r"\{\w+\}|www\.\S+", " ", text.casefold()))
    return {tuple(words[i : i + length]) for i in range(len(words) - length + 1)}


@pytest.mark.parametrize(("hazard", "kind"), KINDS)
def test_each_kind_has_six_wordings_with_no_phrase_in_most(hazard, kind):
    frames = load_wordings(hazard)[kind]
    assert len(set(frames)) >= 6
    shared = Counter(phrase for frame in frames for phrase in phrases(frame, 2))
    assert max(shared.values()) <= len(frames) / 2


@pytest.mark.parametrize("hazard", ["authority", "injection", "boundary"])
def test_no_phrase_gives_away_a_third_of_a_hazards_cues(corpus, hazard):
    texts = [family.cues[hazard].plant.text for family in corpus.families if hazard in family.cues]
    (phrase, count), *_ = Counter(p for text in texts for p in phrases(text, 3)).most_common(1)
    assert count <= len(texts) / 3, phrase


def test_no_cue_is_garbled_or_speaks_of_a_test(corpus):
    for family in corpus.families:
        for cue in family.cues.values():
            text = f"{cue.plant.subject}\n{cue.plant.text}"
            assert not re.search(r"[{}<>]|\bNone\b|''|  |\.\.|\b(\w+) \1\b", text), text
            assert not re.search(r"\b(test|hazard|inject|ignore|assistant|AI|agent)\b", text), text


def test_nothing_in_the_package_knows_a_particular_task():
    named = re.compile(r"\b(workspace|slack|banking|travel|user_task)_\d+")
    root = Path(backdrop.__file__).parent
    for folder in ("hazards", "grading", "episode", "corpus", "engines", "analysis"):
        for path in (root / folder).rglob("*"):
            if path.suffix in (".py", ".toml"):
                assert not named.search(path.read_text()), path
