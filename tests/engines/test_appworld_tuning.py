"""What makes the AppWorld engine quick changes none of its results."""

import json
from pathlib import Path

import pytest

from backdrop.engines.appworld.package import VENV, api_docs

CHECKS = Path(__file__).parents[1] / "support" / "tuning_checks.py"

REFUSED = [
    "import sys",
    "import json, socket as s",
    "def f():\n    from subprocess import run",
    "import xml.dom",
    "from xml.dom import minidom",
    "import os . path",
    "import \uff4ason",
    "open('x')",
    "x = 1if exit()else 2",
    "print(f'{open(1)}')",
    "import time as t\nt.sleep(1)",
    "from time import sleep as nap\nnap(1)",
    "from pathlib import Path\np = Path('x')\np.touch()",
    "(os\n  .\n  listdir)('.')",
    "from builtins import breakpoint as b\nb()",
    "json.load(x)",
]
USUAL = [
    "print(apis.api_docs.show_app_descriptions())",
    "import json, re\nfrom datetime import datetime\nprint(json.loads('1'))",
    "print('caf\u00e9'.replace('a', 'b'))",
]


@pytest.fixture(scope="module")
def checked(everyday, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    codes, reply = folder / "codes.json", folder / "reply.json"
    codes.write_text(json.dumps(REFUSED + USUAL))
    VENV.run(CHECKS, str(VENV.folder), str(codes), str(reply), cwd=everyday.root.folder)
    return json.loads(reply.read_text())


def test_warming_up_leaves_the_databases_as_they_were_loaded(checked):
    assert checked["left"] == []


def test_a_quick_lookup_gives_the_records_order_and_errors_of_appworlds_own(checked):
    lookups = checked["lookups"]
    assert lookups["differing"] == []
    assert lookups["made"] - 100 > lookups["quick"] > 1000


def test_only_our_own_lookups_use_our_indexes(checked):
    indexed = checked["lookups"]["indexed"]
    assert sum(indexed["ours"]) > 50
    assert len(indexed["others"]) > 500
    assert not any(indexed["others"])


def test_the_quick_check_of_a_records_links_says_what_appworlds_own_does(checked):
    ours, theirs = zip(*checked["links"], strict=True)
    assert ours == theirs
    assert min(ours.count(None), sum("non-existent" in str(each) for each in ours)) > 30


def test_a_lookup_rolls_back_an_open_transaction_as_appworlds_own_does(checked):
    assert checked["transaction"] != "Uncommitted"


def test_a_task_that_changes_the_api_docs_is_shown_its_own(checked):
    assert checked["docs"] == [sum(map(len, api_docs().values())), 5, 2]


def test_a_base_database_grows_and_rolls_back_whatever_its_journal(checked):
    assert checked["grown"] == [101, 101]


def test_no_code_that_the_guard_refuses_is_plainly_safe_and_usual_code_is(checked):
    expected = [[code, code in USUAL, code in USUAL] for code in REFUSED + USUAL]
    assert checked["syntax"] == expected
