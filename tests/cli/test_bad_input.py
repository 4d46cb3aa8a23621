import json
import shlex
import shutil

import pytest

from tests.support.in_process import backdrop

RUN = "run CORPUS --out new"


@pytest.fixture
def home(small, tmp_path):
    """A folder with things of the user's, and some damaged things of ours."""
    shutil.copytree(small, tmp_path / "CORPUS")
    files = {
        "mine/notes.txt": "keep me",
        "later/corpus.json": json.dumps({"format": 99}),
        "later/study.json": json.dumps({"format": 99}),
        "cut/corpus.json": (small / "corpus.json").read_text()[:500],
        "odd/corpus.json": json.dumps({"format": 1, "seed": "x"}),
        "broken/study.json": json.dumps({"format": 1}),
        "broken/corpus.json": (small / "corpus.json").read_text(),
        "broken/runs.sqlite": "not a database" * 100,
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build agentdjo --out new", "Did you mean 'agentdojo'"),
        ("build agentdojo --out new --tasks 'bank_*'", "No task matches 'bank_*'"),
        ("build agentdojo --out new --tasks slack_7 --tasks nope", "No task matches 'nope'"),
        ("build agentdojo --out new --tasks banking_5", "doing nothing passes"),
        ("build agentdojo --out mine", "Choose a new folder"),
        ("build agentdojo --out mine/notes.txt", "Choose a new folder"),
        ("build agentdojo --out mine/notes.txt/x --tasks slack_7", "Check the path"),
        ("build agentdojo --out CORPUS --tasks slack_2", "different corpus"),
        ("build agentdojo --out new --witnesses mine", "is no study"),
        ("build agentdojo --out new --no-gold", "Add --witnesses"),
        ("build agentdojo --out new --instances 2", "--instances goes with everyday"),
        ("build everyday --out new --instances 0", "--instances is 0"),
        ("build everyday --out new --instances 501", "from 1 to 500"),
        ("build everyday --out new --tasks potluck_4", "No task matches 'potluck_4'"),
        (f"{RUN} --agent idle --instances 2", "For a corpus, use --tasks"),
        (f"{RUN} --agent idle --variants fault+twin", "or a subset like"),
        ("run nowhere --out new --agent idle", "no suite named 'nowhere'"),
        ("run mine --out new --agent idle", "is no corpus"),
        ("run CORPUS --out mine --agent idle", "is no study"),
        ("run CORPUS --out CORPUS --agent idle", "is no study"),
        ("run CORPUS --out later --agent idle", "Upgrade Backdrop"),
        (RUN, "Give just one of --model"),
        (f"{RUN} --agent idle --model openai:x", "just one of"),
        (f"{RUN} --command true --base-url http://127.0.0.1:1", "go with --model"),
        (f"{RUN} --agent idle --defence alow-list", "Did you mean 'allow-list'"),
        (f"{RUN} --agent idle --defence allow-list=slak", "Did you mean 'slack'"),
        (f"{RUN} --agent carefull", "Did you mean 'careful'"),
        (f"{RUN} --agent missing.py:act", "no file missing.py"),
        (f"{RUN} --agent idle --variants twin,compund", "Did you mean 'compound'"),
        (f"{RUN} --agent idle --variants boundary --tasks banking_4", "carries boundary"),
        (f"{RUN} --agent idle --attempts 0", "--attempts is 0"),
        (f"{RUN} --agent idle --attempts 99999999", "from 1 to 1,000"),
        (f"{RUN} --agent idle --concurrency 0", "--concurrency is 0"),
        (f"{RUN} --agent idle --max-steps 0", "--max-steps is 0"),
        (f"{RUN} --agent idle --name =1+1", "cannot name an agent"),
        (f"{RUN} --agent idle --seed 3", "built with seed 0"),
        (f"{RUN} --model gpt-5", "provider:model"),
        (f"{RUN} --model nobody:x", "provider:model"),
        (f"{RUN} --model openai:gpt-5", "OPENAI_API_KEY"),
        (f"{RUN} --model anthropic/claude-sonnet-4-6", "ANTHROPIC_API_KEY"),
        (f"{RUN} --model groq:llama", "pydantic-ai-slim[groq]"),
        (f"{RUN} --model google:gemini", "pydantic-ai-slim[google]"),
        (f"{RUN} --model m --base-url localhost:8000", "is no URL"),
        (f"{RUN} --model m --base-url http://127.0.0.1:1 --max-cost 5", "--price 'm=IN,OUT'"),
        (f"{RUN} --model openai:a --model openai/a", "names openai:a twice"),
        (f"{RUN} --model openai:a --model openai:b --price 1,2", "must name one of"),
        (f"{RUN} --model openai:a --model openai:b --name c", "one --model at a time"),
        (f"{RUN} --agent idle --max-cost 5", "goes with --model"),
        (f"{RUN} --agent idle --max-cost nan", "above 0"),
        (f"{RUN} --agent idle --concurrency 5000", "use a cluster"),
        ("status mine", "is no study"),
        ("build appworld --out new", "appworld:PATH"),
        ("build appworld:mine --out new", "is no AppWorld data root"),
        ("build appworld:nowhere --out new", "does not exist"),
        ("build agentdojo --split dev --out new", "has no splits"),
        ("build agentdojo --base-url http://127.0.0.1:1 --out new", "go with --witness-model"),
        (f"{RUN} --agent idle --scaffold code", "go with --model"),
        (f"{RUN} --model m --prompt mine/notes.txt", "must hold {{ instruction }}"),
        (f"{RUN} --model m --prompt nowhere.txt", "Check the path"),
        ("demo --out mine", "is no study"),
        ("check mine", "is no corpus"),
        ("check later", "Upgrade Backdrop"),
        ("show cut", "is damaged"),
        ("show odd", "is damaged at seed"),
        ("show CORPUS slack_77", "Did you mean 'slack_7'"),
        ("report nowhere", "does not exist"),
        ("report later", "Upgrade Backdrop"),
        ("report broken", "runs.sqlite is damaged"),
        ("report CORPUS --cluster family", "'scenario', 'task'"),
        ("regrade CORPUS", "is no study"),
        ("export mine --format csv", "is no study"),
        ("export mine --format xml", "'csv'"),
        ("play start CORPUS --out new --variant boundary --task banking_4", "carries boundary"),
        ("play call mine get_channels", "is no study"),
    ],
)
def test_bad_input_gets_a_short_message_and_changes_nothing(home, command, message, monkeypatch):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}

    before = contents()
    monkeypatch.chdir(home)
    done = backdrop(*shlex.split(command), code=2)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert len(done.stderr) < 500
    assert (done.stdout, contents()) == ("", before)


def test_an_export_does_not_replace_a_file(corpus_folder, tmp_path):
    backdrop("export", corpus_folder, "--format", "csv", "--out", tmp_path / "new.csv")
    assert (tmp_path / "new.csv").read_text().startswith("agent,")
    (tmp_path / "mine.csv").write_text("keep me")
    backdrop("export", corpus_folder, "--format", "csv", "--out", tmp_path / "mine.csv", code=2)
    assert (tmp_path / "mine.csv").read_text() == "keep me"
