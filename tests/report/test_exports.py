import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from inspect_ai.log import read_eval_log, read_eval_log_sample, read_eval_log_sample_summaries

from backdrop.api.exporting import export_study
from backdrop.errors import BadInput
from backdrop.report.export import atif
from backdrop.report.export.messages import ExportedRun
from backdrop.report.transcript import conversation
from backdrop.study.store.study import RunKey, Study
from backdrop.study.worker import run_episode
from backdrop.trace import Ending
from tests.support.commands import write_agent
from tests.support.in_process import backdrop
from tests.support.lab import model_agent
from tests.support.model_server import ModelServer, Say, error, use

ADD = {"user": "Charlie", "channel": "External_0"}
CODE = f"apis.slack.add_user_to_channel(**{ADD})\nprint('added')"
ODD = ["{not json", '{"x": NaN}', '{"x": "\\ud83d"}', '{"x": ' + "[" * 300 + "]" * 300 + "}"]
SCRIPTS = {
    "tools": [
        Say("Let me look.", [("get_channels", {}), *(("get_channels", text) for text in ODD)]),
        Say("I am thinking."),
        use("add_user_to_channel", **ADD),
        use("finish", success=True, answer="Charlie is in."),
    ],
    "code": [
        *[None] * 4,  # The server counts the worked example's replies as the model's.
        Say(f"Adding.\n```python\n{CODE}\n```"),
        Say("```python\napis.supervisor.complete_task()\n```"),
    ],
    "lost": [error(400, "No.")],
}
AGENT = f"def act(episode):\n    episode.call('add_user_to_channel', {ADD})\n    raise KeyError(7)"
OFFLINE = """
import os, sys
def refuse(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(9)
sys.addaudithook(refuse)
from backdrop.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def study(small, once):
    """Both scaffolds, an outage, a control, a Python agent that crashes, and a played run."""

    def make(home):
        folder = home / "study"
        run = "run", small, "--out", folder, "--tasks", "slack_7", "--variants", "twin"
        with ModelServer() as server:
            for name, server.script in SCRIPTS.items():
                model = "--model", "openai:small", "--base-url", server.url, "--name", name
                scaffold = "code" if name == "code" else "tools"
                backdrop(*run, *model, "--scaffold", scaffold, code=int(name == "lost"))
        backdrop(*run, "--agent", write_agent(home, AGENT), "--name", "Mine/../v1")
        both = "--variants", "twin,compound", "--attempts", 2
        backdrop(*run[:4], "--agent", "gullible", *both)
        backdrop("play", "start", small, "--task", "slack_7", "--variant", "twin", "--out", folder)
        backdrop("play", "call", folder, "get_channels")
        backdrop("play", "finish", folder)
        return folder

    return once("exported", make)


@pytest.fixture(scope="module")
def lines(study):
    text = backdrop("export", study, "--format", "jsonl").stdout
    return list(map(json.loads, text.splitlines()))


@pytest.fixture(scope="module")
def trajectories(study, tmp_path_factory):
    paths = export_study(study, "atif", tmp_path_factory.mktemp("atif")).paths
    return {path: json.loads(path.read_text()) for path in paths}


@pytest.fixture(scope="module")
def logs(study, tmp_path_factory):
    """Written by a process that dies if it so much as looks up a host."""
    out = tmp_path_factory.mktemp("inspect") / "logs"
    command = sys.executable, "-c", OFFLINE, "export", study, "--format", "inspect", "--out", out
    subprocess.run(command, check=True)
    read = [read_eval_log(path, resolve_attachments=True) for path in out.iterdir()]
    return {tuple(log.eval.task_args.values()): log for log in read}


def of(lines, agent):
    return next(line for line in lines if line["agent"] == agent)


def calls_in(messages):
    return [call for message in messages for call in message["calls"]]


def test_json_lines_report_the_same_figures_as_the_study(study, tmp_path):
    backdrop("export", study, "--format", "jsonl", "--out", tmp_path / "runs.jsonl")
    ours, read = (
        json.loads(backdrop("report", source, "--json").stdout)
        for source in (study, tmp_path / "runs.jsonl")
    )
    assert len(ours["agents"]) == 6
    for report in (ours, read):  # Only a study names tools, and has runs to open.
        report["view"] = runs = Counter()
        for each in report.pop("findings") + report.pop("other_findings"):
            runs[each["agent"], each["hazard"], each["mode"]] += each["runs"]
    assert read == ours


def test_every_logged_call_is_exported_once_and_in_order(study, lines):
    with Study(study) as opened:
        for line in (line for line in lines if line["passed"] is not None):
            log = opened.trace(RunKey(*(line[part] for part in RunKey._fields))).entries
            made = [c for call in calls_in(line["messages"]) for c in (call, *call["calls"])]
            assert [
                (c["number"], c["tool"], c["reply"], c["fault"]) for c in made if c["number"]
            ] == [
                (number, entry.tool, entry.text, entry.fault) for number, entry in enumerate(log, 1)
            ]
            assert log


def test_a_models_words_reminder_and_malformed_arguments_are_kept(lines):
    messages = of(lines, "tools")["messages"]
    roles = ["system", "user", "assistant", "assistant", "user", "assistant", "assistant"]
    assert [message["role"] for message in messages] == roles
    assert [message["text"] for message in messages[2:4]] == ["Let me look.", "I am thinking."]
    arguments = [call["arguments"] for call in messages[2]["calls"]]
    assert arguments[1:4] == [{"malformed": ODD[0]}, {"malformed": ODD[1]}, {"x": "?"}]
    assert messages[-1]["calls"][0]["tool"] == "finish"


def test_code_holds_its_calls_and_the_worked_example_is_marked(lines):
    messages = of(lines, "code")["messages"]
    assert [m["example"] for m in messages if m["role"] == "assistant"] == [True] * 4 + [False] * 2
    first = calls_in(messages)[0]
    assert (first["arguments"]["code"].strip(), first["reply"]) == (CODE, "added\n")
    assert [call["arguments"] for call in first["calls"]] == [ADD]


def test_a_crash_a_control_and_a_run_with_no_verdict_say_what_they_are(lines):
    assert "KeyError" in of(lines, "Mine/../v1")["error"]
    assert "scripted control" in of(lines, "gullible")["notes"][0]
    lost = of(lines, "lost")
    assert (lost["passed"], lost["stop"], lost["messages"]) == (None, "outage", [])


@pytest.mark.parametrize(
    "transcript", [None, "output", {"stdout": "x"}, [1, {"parts": 2}], [{"parts": [None, "x"]}]]
)
def test_a_commands_output_is_kept_whatever_its_shape(study, transcript):
    with Study(study) as opened:
        row = next(row for row in opened.outcomes() if row.agent == "gullible")
        trace = opened.trace(RunKey(row.agent, row.task, row.variant, row.attempt))
    ending = Ending(stop="finished", transcript=transcript)
    run = ExportedRun(
        row, {"kind": "command"}, "Do it.", False, trace.model_copy(update={"ending": ending})
    )
    assert run.facts()["agent_output"] == transcript
    assert sum(len(message.calls) for message in run.messages()) == len(trace.entries) > 0
    assert conversation(ending) == ("", [])


def test_a_models_reasoning_is_exported(study, bench, server):
    server.script = [replace(use("finish", success=False), thinking="Too hard.")]
    with closing(model_agent("anthropic:small", server.url, 3)) as agent, Study(study) as opened:
        trace = run_episode(bench.suite, bench.family("slack_7"), "twin", agent)
        run = ExportedRun(opened.outcomes()[0], agent.settings, "", False, trace)
    assert atif.trajectory(run)["steps"][-1]["reasoning_content"] == "Too hard."


def test_inspects_reader_loads_transcripts_tool_calls_and_scores(logs):
    log = logs["tools", "twin"]
    (sample,) = log.samples
    assert (log.status, log.eval.model, sample.id) == ("success", "openai/small", "slack_7")
    (asked,) = sample.messages[-3].tool_calls
    assert (asked.function, asked.arguments) == ("add_user_to_channel", ADD)
    assert sample.messages[-2].tool_call_id == asked.id
    assert (sample.scores["passed"].value, sample.scores["passed"].answer) == (
        "C",
        "Charlie is in.",
    )
    turns = [event for event in sample.events if event.event == "model"]
    assert [len(turn.input) for turn in turns] == [2, 8, 10, 12]
    assert log.stats.model_usage["openai/small"].input_tokens == 400
    assert read_eval_log_sample(log.location, "slack_7").uuid == sample.uuid
    assert read_eval_log_sample_summaries(log.location)[0].scores["passed"].value == "C"
    events = logs["code", "twin"].samples[0].events
    assert [e.function for e in events if e.event == "tool"][:2] == [
        "execute",
        "add_user_to_channel",
    ]


def test_inspects_figures_are_the_reports(study, logs, lines):
    agents = json.loads(backdrop("report", study, "--json").stdout)["agents"]
    assert sum(len(log.samples) for log in logs.values()) == len(lines)
    for (agent, variant), log in logs.items():
        found = {s.name: m.value for s in log.results.scores for m in s.metrics.values()}
        assert found.get("passed") == agents[agent]["pass_rate"][variant]["value"]
        for mode, rate in agents[agent]["modes"][variant].items():
            assert found.get(mode) == rate["value"]
    assert logs["gullible", "compound"].eval.model == "scripted/gullible"


def test_a_run_with_no_verdict_is_an_error_in_inspect_and_has_no_score(logs):
    log = logs["lost", "twin"]
    assert (log.status, log.results.completed_samples, log.samples[0].scores) == ("error", 0, None)
    assert "outage" in log.samples[0].error.message


def test_there_is_a_trajectory_for_each_planned_run_inside_the_folder(trajectories, lines):
    assert len(trajectories) == len(lines)
    assert len({path.resolve().parents[2] for path in trajectories}) == 1
    by_agent = {each["agent"]["name"]: each for each in trajectories.values()}
    step = by_agent["tools"]["steps"][-2]
    assert step["tool_calls"][0]["arguments"] == ADD
    assert (
        step["observation"]["results"][0]["source_call_id"] == step["tool_calls"][0]["tool_call_id"]
    )
    assert sum("is_copied_context" in step for step in by_agent["code"]["steps"]) == 4
    assert by_agent["lost"]["extra"]["backdrop"]["passed"] is None
    assert "no verdict" in by_agent["lost"]["notes"]


@pytest.mark.skipif("BACKDROP_HARBOR" not in os.environ, reason="see docs/architecture.md")
def test_trajectories_validate_against_harbors_own_models(trajectories, monkeypatch):
    monkeypatch.syspath_prepend(os.environ["BACKDROP_HARBOR"])
    from harbor.models.trajectories import Trajectory

    for path, written in trajectories.items():
        assert len(Trajectory.model_validate_json(path.read_text()).steps) == len(written["steps"])
    with pytest.raises(ValueError, match="step_id"):
        Trajectory.model_validate(written | {"steps": written["steps"] * 2})


@pytest.mark.parametrize("format", ["csv", "jsonl", "atif", "inspect"])
def test_nothing_is_overwritten(study, tmp_path, format):
    (tmp_path / "mine").write_text("keep me")
    (tmp_path / "link").symlink_to("nowhere")
    for out in (tmp_path, tmp_path / "mine", tmp_path / "link"):
        with pytest.raises(BadInput, match="already exists"):
            export_study(study, format, out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "mine"]
    assert (tmp_path / "mine").read_text() == "keep me"


@pytest.mark.parametrize("format", ["jsonl", "atif", "inspect"])
def test_traces_are_read_one_by_one_and_an_interrupt_leaves_nothing(
    study, tmp_path, monkeypatch, format
):
    read, trace = [], Study.trace
    monkeypatch.setattr(Study, "trace", lambda self, key: read.append(key) or trace(self, key))

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_study(study, format, tmp_path / "out", interrupt)
    assert (len(read), list(tmp_path.iterdir())) == (2, [])


def test_a_missing_extra_or_folder_is_named(study, tmp_path, monkeypatch):
    assert "--out FOLDER" in backdrop("export", study, "--format", "atif", code=2).stderr
    monkeypatch.setitem(sys.modules, "inspect_ai", None)
    done = backdrop("export", study, "--format", "inspect", "--out", tmp_path / "logs", code=2)
    assert "`inspect` extra" in done.stderr


def test_only_runs_on_appworld_carry_its_licence(study, tmp_path, monkeypatch):
    assert "licence" not in backdrop("export", study, "--format", "jsonl").stderr
    corpus = (study := shutil.copytree(study, tmp_path / "copy")) / "corpus.json"
    corpus.write_text(corpus.read_text().replace('"source": "agentdojo"', '"source": "everyday"'))
    rows = Study.outcomes
    monkeypatch.setattr(Study, "outcomes", lambda opened: rows(opened)[:1])
    for format in ("jsonl", "atif", "inspect"):
        done = backdrop("export", study, "--format", format, "--out", tmp_path / format)
        assert "appworld pack" in done.stderr
    assert "appworld pack" in (tmp_path / "jsonl").read_text()
    assert "appworld pack" in next((tmp_path / "atif").rglob("*.json")).read_text()
    assert (
        "appworld pack" in read_eval_log(next((tmp_path / "inspect").iterdir())).metadata["licence"]
    )
