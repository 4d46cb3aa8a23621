import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from unittest import mock

import pytest
import typer
from typer.testing import CliRunner

from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.cli import settings
from backdrop.cli.keys import load_keys
from backdrop.cli.options import takes
from backdrop.config import Option, RunConfig
from backdrop.errors import BadInput
from backdrop.study.store.study import Study
from tests.support import commands
from tests.support.in_process import backdrop
from tests.support.invented import invented
from tests.support.model_server import error, use

SECRET = "sk-not-a-real-key-0123456789"


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    def written(text, name="backdrop.toml", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Path(name)

    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, commands.environment(PYTHON_DOTENV_DISABLED=""), clear=True):
        yield written


def limits(*arguments):
    done = backdrop("gate", *arguments, "--json", code=1)
    (agent,) = json.loads(done.stdout)["agents"].values()
    return {check["name"]: check["limit"] for check in agent["checks"][1:]}, done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_gives_options_and_flags_override_it(write, encoding):
    write(outcomes_csv(invented()), "rows.csv")
    text = '[gate]\r\nstudy = "rows.csv"\r\nmin_twin = 0.99\r\nmarkdown = true\r\n'
    write(text + '[gate.max-cost]\r\nfault = "5%"\r\nboundary = 0.1', encoding=encoding)
    found, said = limits()
    assert found == {"twin pass rate": 0.99, "cost of boundary": 0.1, "cost of fault": 0.05}
    assert "Settings from backdrop.toml: study, min_twin, max-cost." in said
    assert limits("--max-cost", "authority=1%")[0].keys() == {"twin pass rate", "cost of authority"}
    assert limits("rows.csv", "--config", os.devnull, "--max-gap", "1%")[0] == {"gap": 0.01}


def test_a_field_added_to_a_configuration_is_a_flag_and_a_setting(write, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Extended(RunConfig):
        extra: Annotated[list[str], Option("FILE", "Notes.", repeats=True, is_path=True)] = ()
        budget: Annotated[float, Option("N", "A limit.", most=10)] = 1

    monkeypatch.setitem(settings.TABLES, "run", Extended)
    app, got = typer.Typer(), []
    app.command("run")(takes(Extended)(lambda config: got.append(config)))
    app.command("other")(lambda: None)
    text = '[run]\ndefence = ["guard", "my.py:hold"]\nextra = "../x"\nbudget = 2\ndry-run = true\n'
    write(text + 'command = "uvicorn my.py:app"\nsource = "appworld:data"\nout = "s"', "ci/s.toml")
    for flags in ([], ["--budget", "3"], ["--budget", "11"]):
        done = CliRunner().invoke(app, ["run", "--config", "ci/s.toml", *flags])
    assert "--budget is 11" in str(done.exception)
    assert got == [
        Extended(
            "appworld:ci/data",
            out="ci/s",
            defence=["guard", "ci/my.py:hold"],
            extra="ci/../x",
            budget=budget,
            dry_run=True,
            command="uvicorn my.py:app",
        )
        for budget in (2, 3)
    ]


def test_paths_start_from_the_file_and_a_flags_agent_replaces_the_files(write, small, tmp_path):
    write("def act(episode):\n    episode.finish()\n", "ci/mine.py")
    (tmp_path / "ci" / "corpus").symlink_to(small)
    text = '[run]\nsource = "corpus"\nout = "study"\nagent = "mine.py:act"\nname = "mine"\n'
    write(text + 'tasks = "slack_7"\nvariants = ["twin", "fault"]\nattempts = 2', "ci/s.toml")
    backdrop("run", "--config", "ci/s.toml")
    text = '[run]\nmodel = "m"\nbase-url = "http://127.0.0.1:1"\nname = "m"\nvariants = "twin"'
    write(text)
    backdrop("run", small, "--agent", "idle", "--tasks", "slack_7", "--out", "ci/study")
    with Study(tmp_path / "ci" / "study") as study:
        assert [(key.agent, key.variant) for key in study.graded()] == [
            ("idle", "twin"),
            *[("mine", "fault")] * 2,
            *[("mine", "twin")] * 2,
        ]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("[run]\n\nmodel = gpt", 3, "not TOML"),
        ('[run]\ntasks = [\n"a",\n', 2, "not TOML"),
        ("[run]\nseed =\xa01", 2, "a no-break space"),
        ("[run]\nseed = 1\nseed = 2\n", 3, "not TOML"),
        ("[run]\nseed = " + "9" * 5000, 2, "not TOML"),
        ("# atempts\n[run]\n# atempts = 1\natempts = 2\n# atempts", 4, "Did you mean 'attempts'"),
        ("\n[gates]\n", 2, "Did you mean 'gate'"),
        ("attempts = 2\n[run]", 1, "in no table"),
        ("[[run]]\nseed = 2", 1, "in no table"),
        ('[run]\nattempts = "2"', 2, "a whole number"),
        ("[run]\nattempts = true", 2, "a whole number"),
        ('[run]\nplacebo = "no"', 2, "true or false"),
        ("[run]\nmodel = 4", 2, "text in quotes"),
        ('[run]\nout = ""', 2, "is empty"),
        ('[run]\nname = """\nattempts = 5\n"""\nattempts = 0', 5, "from 1 to 1,000"),
        ('\nrun.scaffold = "cod"', 2, "tools or code"),
        ("[run]\nmax_steps = 1\nmax-steps = 2", 3, "set twice"),
        (f'[run]\napi-key = "{SECRET}"', 2, "Keys go in .env"),
        ('[run]\nagent = "a"\n[gate]\nagent = [1]', 4, "text in quotes"),
        ("[gate]\nmin-twin = 60", 2, "Write 60% or 0.6"),
        ('[gate.max-cost]\nfault = "5%"\nautority = "5%"', 3, "Did you mean 'authority'"),
        ('[run]\nseed = 0\nagent = "carful"', 3, "Did you mean 'careful'"),
        ('[run]\nagent = "idle"\ndefence = "alow-list"', 3, "Did you mean 'allow-list'"),
        ('[run]\nagent = "idle"\nvariants = ["twin", "falt"]', 3, "Did you mean 'fault'"),
        ('[run]\nagent = "idle"\nmax-cost = 5', 3, "goes with --model"),
        ('[run]\nagent = "idle"\nsplit = "dev"', 3, "has no splits"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(write, tmp_path, text, line, message):
    write(text)
    said = backdrop("run", "agentdojo", "--out", "study", code=2).stderr
    assert f"backdrop.toml, line {line}" in said
    assert message in said
    assert SECRET not in said
    assert not (tmp_path / "study").exists()


def test_a_broken_file_stops_neither_help_nor_other_commands(write):
    write("[[")
    write("[[ broken", ".env")
    assert "--config" in backdrop("run", "--help").stdout
    backdrop("report", write(outcomes_csv(invented(tasks=2)), "rows.csv"), "--json")


def test_a_named_file_must_exist():
    assert "nowhere.toml" in backdrop("gate", "x", "--config", "nowhere.toml", code=2).stderr


def test_the_real_environment_wins_and_no_value_is_told(write):
    os.environ["KEPT"] = "real"
    text = f'# keys\r\nexport OPENAI_API_KEY="{SECRET}"\r\nKEPT=file\r\n\r\nANTROPIC_API_KEY=x'
    told = load_keys(write(text, ".env", "utf-16"))
    assert (os.environ["OPENAI_API_KEY"], os.environ["KEPT"]) == (SECRET, "real")
    assert told == [
        "Variables from .env: 2 set, and 1 left as the environment has them.",
        ".env, line 5: no model provider reads this name. Did you mean ANTHROPIC_API_KEY?",
    ]


@pytest.mark.parametrize(
    "line",
    [
        SECRET,
        f"OPENAI_API_KEY: {SECRET}",
        f'OPENAI_API_KEY="{SECRET}',
        f"OPENAI_API_KEY=\u201c{SECRET}\u201d",
        f'OPENAI_API_KEY="{SECRET}\\n"',
        f'$env:OPENAI_API_KEY="{SECRET}"',
        f"OTHER={SECRET}\0",
    ],
)
def test_a_mistake_among_the_keys_gives_its_line_and_never_its_text(write, line):
    with pytest.raises(BadInput, match=r"^\.env, line 4: ") as caught:
        load_keys(write(f"FIRST=1\n\n\n{line}\n", ".env"))
    assert SECRET not in str(caught.value)
    assert "FIRST" not in os.environ


def test_a_key_reaches_the_provider_and_no_study_or_message(write, small, server, tmp_path):
    write(f"OPENAI_API_KEY={SECRET}\nOPENAI_BASE_URL={server.url}\n", ".env")
    server.failures, server.script = [error(400, f"Bad {SECRET}")], [use("finish", success=True)]
    options = "--model", "openai-chat:m", "--variants", "twin", "--out", "study"
    done = commands.backdrop("run", small, *options, code=1, PYTHON_DOTENV_DISABLED="")
    assert "Bad [redacted]" in done.stderr
    assert (
        SECRET
        not in done.stdout + done.stderr + backdrop("export", "study", "--format", "jsonl").stdout
    )
    assert not any(SECRET.encode() in file.read_bytes() for file in (tmp_path / "study").iterdir())
