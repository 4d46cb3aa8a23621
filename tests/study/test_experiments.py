import shutil

from tests.agents.test_react import gold
from tests.support.commands import backdrop, rows, write_agent

# The gold solution and then one note too many, which only the saved state can show.
CARELESS = """
def act(episode):
    episode.execute({code!r})
"""
STRAY = """
accounts = {p["account_name"]: p["password"] for p in apis.supervisor.show_account_passwords()}
email = apis.supervisor.show_profile()["email"]
token = apis.simple_note.login(username=email, password=accounts["simple_note"])["access_token"]
apis.simple_note.create_note(title="Stray", content="Stray", access_token=token)
"""


def test_stock_evaluation_of_an_export_agrees_on_every_run(
    everyday, everyday_study, stock, tmp_path
):
    study = shutil.copytree(everyday_study, tmp_path / "study")
    agent = write_agent(tmp_path, CARELESS.format(code=gold(everyday, "splitbill_1") + STRAY))
    twin = ["--tasks", "splitbill_1", "--variants", "twin"]
    backdrop("run", study, "--agent", agent, "--name", "a/b", *twin, "--out", study)
    done = backdrop("export", study, "--format", "appworld", "--out", stock.experiment("ours"))
    assert "publish only encrypted" in done.stderr
    for name, folder in (("careful", "careful"), ("idle", "idle"), ("a/b", "a-b")):
        twins = [row for row in rows(study) if (row["agent"], row["variant"]) == (name, "twin")]
        ours = {row["task"]: row["passed"] == "true" for row in twins}
        assert set(ours.values()) == {name == "careful"}
        assert stock.evaluate(f"ours/{folder}-attempt-1", ours) == ours
    again = backdrop(
        "export", study, "--format", "appworld", "--out", stock.experiment("ours"), code=2
    )
    assert "left as it is" in again.stderr


def test_a_study_with_no_appworld_runs_cannot_be_an_experiment(small, tmp_path):
    backdrop("run", small, "--agent", "idle", "--variants", "twin", "--out", tmp_path / "s")
    refused = backdrop(
        "export", tmp_path / "s", "--format", "appworld", "--out", tmp_path / "e", code=2
    )
    assert "no twin runs on AppWorld" in refused.stderr
