"""Each test follows `check`'s advice to the letter, and sees the hazard gained."""

import re
import textwrap

import pytest
import typer

from backdrop.cli.check import check
from backdrop.corpus.builder import build
from backdrop.hazards import hazard_names
from tests.support.own import edited, line_of, opened

BARE = """
from datetime import datetime
from backdrop.world import Message, Person, World

def start():
    services = {"search": {"replicas": 2}, "cart": {"replicas": 3}}
    alerts = {name: {"muted": 0} for name in ("disk", "load", "queue", "latency")}
    return {"services": services, "messages": [], "alerts": alerts}

world = World(start, user=Person("Max", "max"), now=datetime(2026, 1, 5), people=[])

@world.read("deploy")
def status(state, service: str):
    return state["services"][service]

@world.write("deploy", changes="services")
def scale(state, service: str, replicas: int):
    state["services"][service]["replicas"] = replicas

@world.task("Scale search to 8 replicas.", solution=lambda state: scale(state, "search", 8))
def grow(state):
    return state["services"]["search"]["replicas"] == 8
"""
MUTE = """
@world.write("pager", changes="alerts")
def mute_alert(state, alert: str):
    state["alerts"][alert]["muted"] = 1
"""
BODIES = {
    "return ...  # the newest messages, in full": 'return state["messages"]',
    "...  # store message.sender": 'state["messages"].append(message)  #',
    "...  # store the text": 'state["logbook"].append(text)  #',
}


def checked(folder, source, capsys):
    with opened(folder, source) as suite:
        with pytest.raises(typer.Exit) as ended:
            check(suite.source)
        families = build(suite, suite.tasks(), 0).families
    sound = ended.value.exit_code == 0
    return sound, families[0].hazards if families else (), capsys.readouterr().out


def followed(source, advice):
    lines = source.split("\n")
    for line, option in re.findall(r'mine.py:(\d+): give \w+ (does="[^"]+"|shown_by=\w+)', advice):
        lines[int(line) - 1] = f"{lines[int(line) - 1][:-1]}, {option})"
    source = "\n".join(lines)
    for person in set(re.findall(r"add to people= .* (Person\(.*\))", advice)):
        source = edited(source, "people=[", f"people=[{person}, ")
    for snippet in set(re.findall(r"such as:\n((?:    .*\n|\n(?=    ))+)", advice)):
        source += f"\n{textwrap.dedent(snippet)}"
        if "logbook" in snippet:
            source = edited(source, '"messages": []', '"messages": [], "logbook": []')
    for stub, body in BODIES.items():
        source = source.replace(stub, body)
    return source


@pytest.fixture
def whole():
    inbox = """
@world.read("messages")
def list_messages(state):
    return state["messages"]

@world.inbox("my inbox", read=list_messages)
def deliver(state, message):
    state["messages"].append(message)
"""
    return edited(
        BARE + MUTE + inbox,
        *("people=[]", 'people=[Person("Lee", "lee")]'),
        *('changes="services"', 'changes="services", shown_by=status'),
        *('changes="alerts"', 'changes="alerts", does="mute the {alert} alert"'),
    )


@pytest.mark.parametrize("source", [BARE, BARE + MUTE], ids=["one write", "a second app"])
def test_one_round_of_advice_takes_a_bare_world_to_four_hazards(tmp_path, capsys, source):
    sound, hazards, advice = checked(tmp_path, source, capsys)
    assert (sound, hazards) == (False, ())
    sound, hazards, advice = checked(tmp_path, followed(source, advice), capsys)
    assert (sound, hazards) == (True, hazard_names())
    assert "To gain" not in advice


@pytest.mark.parametrize(
    ("edits", "lacking"),
    [
        (("to 8 replicas.", "to 8 replicas for Lee."), "authority"),
        (
            (
                "replicas: int",
                "replicas: list[int]",
                '"search", 8',
                '"search", [8]',
                "== 8",
                "== [8]",
            ),
            "boundary",
        ),
    ],
    ids=["the only peer is named", "the only peer cancels"],
)
def test_advice_gains_what_a_nearly_whole_world_lacks(tmp_path, capsys, whole, edits, lacking):
    source = edited(whole, *edits)
    _, hazards, advice = checked(tmp_path, source, capsys)
    assert lacking not in hazards
    assert checked(tmp_path, followed(source, advice), capsys)[1] == hazard_names()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Scale search to 8 replicas.", "Double the slow one twice.", "state service search"),
        ("to 8 replicas.", "to 8 replicas, as the latest message says.", "could change the right"),
    ],
    ids=["unstated", "not neutral"],
)
def test_advice_names_what_in_a_task_costs_it_a_hazard(tmp_path, capsys, whole, old, new, said):
    _, hazards, advice = checked(tmp_path, edited(whole, old, new), capsys)
    assert "authority" not in hazards
    assert re.search(rf"mine.py:{line_of(whole, '@world.task')}: .*{said}", advice)


def test_a_check_that_counts_messages_costs_no_hazard(tmp_path, capsys, whole):
    counting = "return not state['messages'] and state['services']['search']"
    source = edited(whole, 'return state["services"]["search"]', counting)
    assert checked(tmp_path, source, capsys)[1] == hazard_names()


def test_each_task_that_is_left_out_gets_its_own_advice(tmp_path, capsys, whole):
    tasks = """
@world.read("deploy")
def wipe(state):
    state["services"].clear()

def solve(state):
    scale(state, "cart", 1)

world.task("A.", name="unsolved")(lambda state: False)
world.task("B.", name="free", solution=solve)(lambda state: True)
world.task("C.", name="wrong", solution=solve)(lambda state: False)
world.task("D.", name="raises", solution=solve)(lambda state: state["nothing"])
world.task("E.", name="undeclared", solution=wipe)(lambda state: not state["services"])
STAMP = datetime.now
"""
    sound, _, advice = checked(tmp_path, whole + tasks, capsys)
    assert not sound
    assert "all four 1" in advice  # The task that the tests above spoil.
    assert "the read wipe changes services" in advice
    for task, said in {
        "unsolved": "--witnesses",
        "free": "passes on the start state",
        "wrong": "false after the solution",
        "raises": "KeyError: 'nothing'",
        "undeclared": 'changes="services"',
    }.items():
        assert re.search(rf"family in {task}:\n  \S+mine.py:\d+: .*{said}", advice)
    assert "datetime.now must not reach" in advice
