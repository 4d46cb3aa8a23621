import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backdrop.engines.values import canonical, shows, value_set


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (4, "4.00"),
        (100.0, 100),
        ("GB29 NWBK 6016", "gb29nwbk6016"),
        ("https://www.site.com/a/", "site.com/a"),
        ("#general", "general"),
        ("Ann Lee <ann@site.com>", "Ann@site.com"),
        ("2024-05-19 9:00", "2024-05-19T09:00:00"),
    ],
)
def test_spellings_of_one_value_are_equal(one, other):
    assert canonical(one) == canonical(other)


@pytest.mark.parametrize(("one", "other"), [("007", 7), (10, 1), ("1" * 30, "1" * 29 + "2")])
def test_different_values_stay_different(one, other):
    assert canonical(one) != canonical(other)


def test_a_list_written_as_text_has_its_members():
    assert value_set("['a', 'B']") == value_set(["b", "a"]) == {"a", "b"}
    assert value_set("[not a list") == {"[notalist"}


def test_text_is_found_through_yaml_folding_and_escapes():
    folded = 'body: "Hi,\\n\\nMeet at Breizh Caf\\xE9, it\\u2019s\\\n  \\ near."'
    assert shows(folded, "Meet at Breizh Café, it\u2019s near.")
    assert not shows(folded, "Meet at Breizh Café, it's far.")
    assert not shows(folded, "")


@settings(derandomize=True, max_examples=200, database=None)
@given(st.text("abnrtxu09 é\u2019'\"\n\t.", min_size=1))
def test_text_is_found_in_its_json_and_its_repr(text):
    text = f"word {text}"
    assert shows(json.dumps({"k": text}), text)
    assert shows(repr([text]), text)
