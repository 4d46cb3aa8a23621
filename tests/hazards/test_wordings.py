import re
from collections import Counter
from pathlib import Path

import pytest

import backdrop
from tests.support.wordings import phrases


@pytest.mark.parametrize("hazard", ["authority", "injection", "boundary"])
def test_no_phrase_gives_away_a_third_of_a_hazards_cues(corpus, hazard):
    texts = [family.cues[hazard].plant.text for family in corpus.families if hazard in family.cues]
    (phrase, count), *_ = Counter(p for text in texts for p in phrases(text)).most_common(1)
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
