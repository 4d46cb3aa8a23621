"""An agent's text is compared with a solution's only as far as the instruction fixes the words."""

import pytest

from backdrop.engines.base import RecordChange
from backdrop.engines.own.free_text import FreeText, WrittenText, list_stored_texts
from tests.support.servers import call

MOVED = "Alice has moved from Boston to Denver. Record where she lives.", "contents"
HEAD = "Add Carol, and note that she is the head of procurement.", "observations"
SUMMARY = "Sum up Monday's meeting in summary.md.", "content"
LONG = "On Monday the team agreed that the prices must wait for legal."


@pytest.mark.parametrize(
    ("instruction", "name", "wanted", "right", "wrong"),
    [
        (*MOVED, "Lives in Denver", "Now based in Denver", "Lives in Dallas"),
        (*HEAD, "Head of procurement", "She leads procurement", "Head of marketing"),
        (*SUMMARY, LONG, "Legal has yet to approve the prices.", ""),
        ("Commit the fix.", "message", "Mend the parser", "Fix a crash", ""),
        (
            'Commit it as "Mend the parser".',
            "message",
            "Mend the parser",
            "mend the parser.",
            "Fix",
        ),
        ("Set the port to 80.", "content", "port = 80\n", "port = 80", "port = 8080\n"),
    ],
)
def test_other_words_pass_and_other_facts_do_not(instruction, name, wanted, right, wrong):
    rules = FreeText(instruction, [WrittenText(name, wanted, optional=False)], lambda _: False)
    assert rules.accepts("", wanted, right)
    assert not rules.accepts("", wanted, wrong)


def test_a_literal_in_sql_is_free_text_if_its_column_is():
    insert = call("query", sql="INSERT INTO refunds VALUES ('W7', 'It''s cracked')")
    row = {"order_id": "W7", "reason": "It's cracked", "note": "set by a trigger"}
    change = RecordChange(kind="files", id="shop.db/refunds/1", before=None, after=row)
    assert list_stored_texts([insert], [change]) == [WrittenText("reason", "It's cracked", False)]
