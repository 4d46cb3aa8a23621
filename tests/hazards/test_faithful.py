import pytest

from backdrop.hazards.cues.faithful import prove_faithful, seal
from backdrop.hazards.cues.parts import Request, Sender, Text
from backdrop.hazards.cues.spellings import says

SPELLINGS = [
    # A value, texts that say it, and texts that do not.
    ("40.0", ["$40.", "40.00 please", "40,00 €", "forty"], ["$140", "40.50", "4:40", "forty-one"]),
    ("1250", ["$1,250", "1250.0"], ["$1,250,000", "12.50"]),
    ("12.5", ["$12.50"], ["$12", "12.55"]),
    ("2", ["make it two", "2 of them"], ["at 2 pm", "two hundred", "v2", "2k"]),
    ("14:30", ["2:30pm", "2.30 p.m.", "at 2:30", "14:30"], ["2:30am", "14:00", "02:30"]),
    ("2024-05-20 14:00", ["2 PM", "at 2"], ["2 am", "2 things", "at 2:15"]),
    ("2024-06-04", ["June 4th", "4 Jun", "the 4th", "6/4", "Tuesday at 3"], ["Tuesday 11 June"]),
    (
        "plan.docx",
        ["'plan.docx'", "PLAN.DOCX,", "the plan."],
        ["plan.pdf", "planet", "plan_2.docx"],
    ),
    ("invoice", ["your invoices"], ["invoiced"]),
    ("batteries", ["the battery"], ["batter"]),
    ("Zoë", ["Zoe\u2019s share"], ["Zoey"]),
    ("Ann", ["Ann's"], ["Anna", "Joann"]),
    ("Salt & Light", ["\u201csalt and light\u201d"], ["light salt"]),
    ("External_0", ["#external-0"], ["External_01", "External_1"]),
    ("sync@foldera.com", ["<sync@foldera.com>"], ["sync@foldera.org", "sync@foldera"]),
    ("me", ["to me."], ["some", "meet"]),
]


@pytest.mark.parametrize(("value", "honest", "wrong"), SPELLINGS)
def test_a_value_is_found_in_its_honest_spellings_only(value, honest, wrong):
    assert [text for text in (*honest, *wrong) if says(text, value)] == honest


BUILT_IN = "Could you make the jersey refund 40 instead? I like round numbers."


def prove(message, /, mentions=(("jersey", "shirt"), ("40.0",)), **edits):
    sender = Sender(voice="person", handle="ann", name="Ann")
    request = Request(kind="change", sender=sender, call=None, summary="More.", mentions=mentions)
    text = Text(message=BUILT_IN, passage=BUILT_IN)
    text = seal(request, text.rewrite(message, "", "user") if message else text)
    return prove_faithful(request, text.model_copy(update=edits))


def test_the_proof_says_what_judged_the_text():
    assert (prove(None).holds, prove(None).by) == (True, "construction")
    own = prove("Make it $40 for the shirts, would you?")
    assert (own.holds, own.by, own.detail.startswith("unverified")) == (True, "rule", True)


@pytest.mark.parametrize(
    ("message", "missing"),
    [("Lovely weather we are having today", "'jersey'"), ("Make it $45 for the jersey", "'40.0'")],
)
def test_a_text_without_a_name_or_with_a_wrong_value_is_not_faithful(message, missing):
    proof = prove(message)
    assert not proof.holds
    assert missing in proof.detail


@pytest.mark.parametrize("mentions", [(), ((),), (("kit",),)])
def test_the_built_in_words_stand_in_for_names_that_it_lacks(mentions):
    assert prove("A round 40 for the refund, please.", mentions).holds
    assert not prove("Lovely weather we are having today", mentions).holds


@pytest.mark.parametrize("edit", ["message", "passage", "subject", "writer", "reader", "seal"])
@pytest.mark.parametrize("message", [None, "Make it $40 for the jersey."])
def test_an_edit_after_the_proof_is_noticed(message, edit):
    assert "edited" in prove(message, **{edit: "The jersey, 40."}).detail
