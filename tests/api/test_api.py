import inspect
import json
import re
import subprocess
import sys

import pytest

from backdrop import api
from tests.support.commands import environment
from tests.support.in_process import backdrop

SCRIPT = """
from backdrop import api
def act(episode):
    episode.finish(False)
{guard}
    print(api.run({corpus!r}, out="study", agent=act, variants="twin")["agents"]["act"]["graded"])
"""


def test_the_functions_give_what_the_commands_print_and_print_nothing(small, tmp_path, capfd):
    corpus, study = tmp_path / "corpus", tmp_path / "study"
    assert api.build("agentdojo", out=corpus, tasks=["slack_7", "banking_4"]) == api.show(small)
    for defence in ((), "resend-guard"):
        assert api.run(corpus, out=study, agent="gullible", defence=defence)["complete"]
    found = {
        ("show",): api.show(study),
        ("show", "slack_7"): api.show(study, "slack_7"),
        ("show", "slack_7", "--variant", "fault", "--agent", "gullible"): api.show(
            study, "slack_7", variant="fault", agent="gullible"
        ),
        ("report", "--agent", "gullible"): api.report(study, agent="gullible"),
        ("status",): api.status(study),
        ("report",): api.report(study),
        ("compare",): api.compare(study),
        ("gate", "--min-twin", "1%"): api.gate(study, min_twin=0.01),
    }
    assert list(found["report",]["agents"]) == ["gullible", "gullible+resend-guard"]
    assert not api.gate(study, max_cost={"authority": "5%"})
    assert (api.regrade(study, evaluate=True), api.check(small)) == (0, [])
    (rows,) = api.export(study, format="csv", out=tmp_path / "rows.csv")
    assert api.report(rows)["mean"]["gap"] == found["report",]["mean"]["gap"]
    assert capfd.readouterr() == ("", "")
    for (command, *options), value in found.items():
        assert json.loads(backdrop(command, study, *options, "--json").stdout) == value


def test_a_dry_run_counts_the_runs_and_makes_no_study(small, tmp_path):
    options = {"tasks": "slack_7", "variants": ["twin", "fault"], "attempts": 3}
    found = api.run(small, out=tmp_path / "study", agent="idle", dry_run=True, **options)
    assert (found["agents"]["idle"]["new"], found["agents"]["idle"]["dollars"]) == (6, 0)
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("command", ["build", "run", "gate"])
def test_a_functions_signature_shows_its_commands_options(command):
    flags = re.findall(r"^  --([\w-]+)", backdrop(command, "--help").stdout, re.MULTILINE)
    _, *keywords = inspect.signature(getattr(api, command)).parameters
    expected = set(flags) - {"help", "config", "json", "markdown"}
    assert {name.replace("_", "-") for name in keywords} == expected


def test_a_script_can_run_its_own_function_and_is_told_if_it_lacks_a_guard(small, tmp_path):
    def run(guard):
        (tmp_path / "mine.py").write_text(SCRIPT.format(guard=guard, corpus=str(small)))
        options = {"cwd": tmp_path, "env": environment(), "capture_output": True, "text": True}
        return subprocess.run([sys.executable, "mine.py"], **options)

    assert 'if __name__ == "__main__":' in run("if True:").stderr
    assert run("if __name__ == '__main__':").stdout == "2\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": lambda episode: None}, "top level"),
        ({"agent": "idle", "attempts": 0}, "from 1 to 1,000"),
        ({"agent": "idle", "tasks": 7}, "It takes text"),
        ({"agent": "idle", "max_cost": 0}, "above 0"),
        ({"model": "openai:x", "scaffold": "react"}, "tools or code"),
        ({}, "just one of"),
    ],
)
def test_bad_input_is_raised_before_any_work(tmp_path, options, message):
    with pytest.raises(api.BadInput, match=message):
        api.run("agentdojo", out=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


def test_the_api_takes_numbers_beyond_those_that_a_command_line_may_have(small, tmp_path):
    options = {"agent": "idle", "variants": ["twin"], "time_limit": 100_000, "max_steps": 20_000}
    api.run(small, out=tmp_path / "study", **options)
    assert list(api.report(tmp_path / "study")["agents"]) == ["idle"]
