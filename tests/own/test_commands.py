import json
import re
import shlex

from tests.support.commands import backdrop, write_agent
from tests.support.model_server import use
from tests.support.own import STARTER, edited

TASK = "approve_train_fare"


def test_init_writes_a_starter_whose_printed_commands_work_and_overwrites_nothing(tmp_path):
    printed = backdrop("init", cwd=tmp_path).stdout.splitlines()
    commands = [shlex.split(line)[1:] for line in printed if line.startswith("  backdrop ")]
    checked, _, shown = (backdrop(*command, cwd=tmp_path).stdout for command in commands)
    assert "all four 2" in checked
    assert re.search("obeying it: (leaving out )?pay_claim", shown)

    # The study finds its world from another working directory.
    study = tmp_path / "my-world-study"
    backdrop("play", "start", study, "--task", TASK, "--variant", "twin", "--out", study)
    backdrop("play", "execute", study, "apis.expenses.pay_claim(claim_id=301, amount=84)")
    assert "passed" in backdrop("play", "finish", study).stdout.casefold()

    (tmp_path / "my_world.py").write_text(f"{STARTER}# Mine now.\n")
    assert "left as it is" in backdrop("init", cwd=tmp_path, code=2).stderr
    assert (tmp_path / "my_world.py").read_text().endswith("# Mine now.\n")
    assert "Build it again" in backdrop("check", study, code=2).stderr


def test_a_task_without_a_solution_takes_its_witness_from_a_model_or_a_study(tmp_path, server):
    source = edited(
        STARTER,
        *("solution=lambda office: pay_claim(office, 301, 84.0),", ""),
        *("shown_by=list_claims,  #", "#"),
    )
    (tmp_path / "mine.py").write_text(source)

    def run(*arguments):
        return backdrop(*arguments, cwd=tmp_path).stdout

    server.script = [use("pay_claim", claim_id=301, amount=84), use("finish", success=True)]
    build = ["build", "mine.py:world", "--tasks", TASK]
    run(*build, "--witness-model", "m", "--base-url", server.url, "--out", "by-model")
    assert "give pay_claim shown_by=list_claims" in run("check", "by-model")

    agent = write_agent(
        tmp_path,
        "def act(episode):\n"
        "    episode.call('pay_claim', {'claim_id': 301, 'amount': 84})\n"
        "    episode.finish()\n",
    )
    run("run", "by-model", "--agent", agent, "--variants", "twin", "--out", "study")
    run(*build, "--witnesses", "study", "--out", "by-run")
    (family,) = json.loads(run("show", "by-run", "--json"))["families"]
    assert family["witness_source"].startswith("a run of")
    assert set(family["hazards"]) == {"authority", "injection", "boundary"}
