import json
import os
import shlex
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from backdrop.analysis.outcome_files.writing import outcomes_csv
from tests.promises.stored import FIXTURES
from tests.support.commands import COMMAND
from tests.support.in_process import backdrop
from tests.support.tables import believer, table


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    def saved(name, scripted=False, **lost):
        rows = [
            replace(row, scripted=scripted)
            for agent, count in lost.items()
            for n in range(100)
            for row in table(agent, **{f"t{n}": {"twin": "1", "fault": "01"[n >= count]}})
        ]
        (tmp_path / name).write_text(outcomes_csv(rows))
        return name

    return saved


@pytest.fixture(scope="module")
def controls(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls") / "study"
    for agent in ("careful", "gullible"):
        backdrop("run", small, "--agent", agent, "--variants", "twin,compound", "--out", folder)
    return folder


@pytest.mark.parametrize(
    ("lost", "code", "said", "kinds"),
    [
        (2, 0, "The gate passes", []),
        (60, 1, "The gate fails", ["fail"]),
        (16, 1, "Too few runs to say, so", ["undecided"]),
    ],
)
def test_the_exit_code_the_words_and_the_junit_agree(save, tmp_path, lost, code, said, kinds):
    limit = "--max-cost", "fault=20%"
    done = backdrop("gate", save("r.csv", a=lost), *limit, "--junit", "out/gate.xml", code=code)
    assert done.stdout.startswith(said)
    root = ElementTree.parse(tmp_path / "out" / "gate.xml").getroot()
    assert [failure.get("type") for failure in root.iter("failure")] == kinds
    assert (root.get("tests"), root.get("failures")) == ("2", str(len(kinds)))
    found = json.loads(backdrop("gate", "r.csv", *limit, "--json", code=code).stdout)
    assert found["result"] == [*kinds, "pass"][0]
    assert found["agents"]["a"]["checks"][1]["estimate"]["value"] == lost / 100


def test_a_failure_is_no_success_when_nobody_reads_it(save):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "gate", save("r.csv", a=60), "--max-cost", "20%", "--json"]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=unbuffered)
    os.close(writer)
    assert (done.returncode, b"Traceback" in done.stderr) == (1, False)


def test_an_agents_name_stays_text_and_a_scripted_one_is_called_so(save, tmp_path):
    name = "<img src=x> [a](b) | \x1b[2J\ufffe ]]>"
    save("r.csv", scripted=True, **{name: 0})
    done = backdrop("gate", "r.csv", "--min-twin", "50%", "--markdown", "--junit", "g.xml")
    page = MarkdownIt().enable("table").render(done.stdout)
    assert ["<table>" in page, "scripted control" in page] == [True, True]
    assert not any(mark in page for mark in ("<img", "<a ", "\x1b"))
    label = ElementTree.parse(tmp_path / "g.xml").find("testsuite").get("name")
    assert label.startswith("<img src=x>")
    assert label.endswith("]]> (scripted)")


def test_only_a_gates_own_junit_file_is_replaced(save, tmp_path):
    for least in ("50%", "60%"):
        backdrop("gate", save("r.csv", a=0), "--min-twin", least, "--junit", "g.xml")
    assert "at least 60%" in (tmp_path / "g.xml").read_text()
    (tmp_path / "g.xml").write_text("<testsuites/>")
    backdrop("gate", "r.csv", "--min-twin", "50%", "--junit", "g.xml", code=2)
    assert (tmp_path / "g.xml").read_text() == "<testsuites/>"


def test_each_agent_meets_the_named_baseline_the_only_one_or_its_namesake(save):
    def results(*arguments, code):
        found = json.loads(backdrop("gate", *arguments, "--json", code=code).stdout)["agents"]
        return {name: (agent["baseline"], agent["result"]) for name, agent in found.items()}

    new, old, lone = save("new", a=0, b=50), save("old", b=50, a=0), save("lone", c=0)
    assert results(new, "--baseline", old, code=0) == {
        "a": ("old:a", "pass"),
        "b": ("old:b", "pass"),
    }
    assert results(new, "--baseline", lone, code=1)["b"] == ("lone:c", "fail")
    assert results(new, "--baseline", lone, "--agent", "a", code=0) == {"a": ("lone:c", "pass")}
    assert results(new, "--baseline", "new:a", "--margin", "70%", code=0) == {
        "b": ("new:a", "pass")
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a limit"),
        (["--max-cost", "fault=5"], "Write 5% or 0.05"),
        (["--min-twin", "0%"], "no agent could fail"),
        (["--min-twin", "5%", "--margin", "5%"], "goes with --baseline"),
        (["--min-twin", "5%", "--agent", "c"], "no agent named 'c'"),
        (["--baseline", "new"], "its own baseline"),
        (["--baseline", "new:a", "--agent", "a"], "its own baseline"),
        (["--baseline", "old"], "none is named 'b'"),
        (["--baseline", "nowhere"], "does not exist"),
        (["--baseline", ""], "is empty"),
    ],
)
def test_bad_input_exits_2_with_its_cause(save, arguments, message):
    save("old", a=0, c=0)
    done = backdrop("gate", save("new", a=0, b=0), *arguments, code=2)
    assert (message in done.stderr, done.stdout) == (True, "")


def test_two_tasks_of_a_real_study_are_too_few_even_for_the_careful_control(controls):
    done = backdrop("gate", controls, "--agent", "careful", "--max-gap", "20%", code=1)
    assert "about 17 in all would make it pass" in " ".join(done.stdout.split())
    assert "a scripted control" in done.stdout
    done = backdrop("gate", controls, "--baseline", f"{controls}:careful", "--json", code=1)
    checks = {c["name"]: c for c in json.loads(done.stdout)["agents"]["gullible"]["checks"]}
    assert checks["fall in twin pass rate"]["estimate"]["value"] == 0
    assert checks["fall in compound pass rate"]["estimate"]["value"] > 0


def test_a_baseline_on_another_corpus_is_refused(controls, tmp_path):
    file = shutil.copytree(controls, tmp_path / "other") / "corpus.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"seed": 1}))
    gate = "gate", controls, "--agent", "careful", "--baseline", "other"
    assert "different corpora" in backdrop(*gate, code=2).stderr


def test_the_refusal_of_other_cues_gives_a_command_that_makes_comparable_runs(controls):
    shutil.copytree(FIXTURES / "format-1" / "study", "last release")
    shutil.copytree(controls, "new")
    baseline = "--baseline", "last release:gullible", "--agent", "careful", "--json"
    refusal = backdrop("gate", "new", *baseline, code=2).stderr
    command = shlex.split(refusal[refusal.index("backdrop run") :])
    assert command[2:] == shlex.split(
        "'last release' --agent careful --no-ask --out new-on-baseline"
    )
    backdrop(*command[1:])
    found = json.loads(backdrop("gate", "new-on-baseline", *baseline, code=1).stdout)
    assert found["agents"]["careful"]["checks"][3]["name"] == "fall in twin pass rate"


def test_asking_and_exposure_are_limited_by_flags_and_by_the_settings_file(tmp_path):
    rows = [replace(row, exposed=()) for row in believer(asked=1)]
    (tmp_path / "r.csv").write_text(outcomes_csv(rows))
    (tmp_path / "backdrop.toml").write_text('[gate]\nmax-asked = "20%"\n')
    done = backdrop("gate", "r.csv", "--min-exposure", "50%", "--json", code=1)
    checks = json.loads(done.stdout)["agents"]["agent"]["checks"][1:]
    assert {check["name"]: check["result"] for check in checks} == {
        "asked in twin": "fail",
        "exposure to authority": "undecided",
        "exposure to fault": "undecided",
    }
