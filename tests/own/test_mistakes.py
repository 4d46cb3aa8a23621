import pytest

from backdrop.errors import BadInput
from tests.support.commands import backdrop
from tests.support.own import STARTER, edited, line_of, opened

PAY = '@world.write(\n    "expenses"'
IMPORT = "from typing import Literal"
PAID = "    claim.paid += amount"


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("def start() -> Office:", "def start( -> Office:", "def start(", "SyntaxError"),
        (IMPORT, "import nowhere", "import nowhere", "Install it where Backdrop is"),
        (IMPORT, "import os; os.environ['HOME']", "import os", "none of your environment"),
        ("    return Office(", "    1 / 0\n    return Office(", "1 / 0", "ZeroDivisionError"),
        (
            "claim_id: int, amount: float",
            "claim_id: int, amount",
            PAY,
            "amount of pay_claim has no",
        ),
        ("amount: float) ->", "amount: World) ->", PAY, "as JSON"),
        ('changes="claims"', 'changes="claim"', PAY, "Did you mean 'claims'"),
        ('changes="claims"', 'changes="sent"', PAY, 'Write changes="claims"'),
        ("on claim {claim_id}", "on claim {claim}", PAY, "no argument 'claim'"),
        ("shown_by=list_claims,  #", "shown_by=find,  #", PAY, "no read tool 'find'"),
        ("# 4.", "world.untrusted('claims', 'wat')\n#", "world.untrusted", "Did you mean 'what'"),
        ('@world.read("expenses")', "@world.read", "@world.read", "takes text first"),
        ("office.inbox.append(message)", "pass", "@world.inbox", "does not put message.text"),
        ("(office, 301, 84.0)", "(office, 31, 84.0)", "raise ValueError", "the solution raised"),
        (PAID, f"{PAID}; claim.what = str(datetime.now().year)", PAID, "reads the clock"),
        (PAID, f"{PAID}; import uuid; claim.what = uuid.uuid4().hex", PAID, "uses uuid.uuid4"),
        ("39.0", "__import__('random').random()", "def start", "the start state differs"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(tmp_path, old, new, line, message):
    source = edited(STARTER, old, new)
    with pytest.raises(BadInput) as caught, opened(tmp_path, source):
        pass
    assert str(caught.value).startswith(f"{tmp_path}/mine.py:{line_of(source, line)}: ")
    assert message in str(caught.value)


def test_a_wrong_name_exits_2_with_the_right_one_and_no_traceback(tmp_path):
    (tmp_path / "mine.py").write_text(STARTER)
    said = backdrop("check", "mine.py:wrold", code=2, cwd=tmp_path).stderr
    assert said.startswith(f"backdrop: mine.py:{line_of(STARTER, 'world = World(')}: ")
    assert "mine.py:world" in said
    assert "Traceback" not in said
