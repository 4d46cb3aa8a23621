"""Writes one task: its start state, its specification and its ground truth."""

import re
from dataclasses import asdict
from pathlib import Path
from random import Random

from everyday_engine import CANARY, VERSION, Engine, write_json
from everyday_scenarios import Scenario
from everyday_source import evaluation, standalone
from everyday_stage import Assignment, Stage
from everyday_town import APPS, NOW, Address, Person, Town


def write_task(engine: Engine, town: Town, scenario: Scenario, instance: int, folder: Path) -> None:
    """The task depends on the town, its scenario and its number, and on no other task."""
    seed = f"{town.seed}/{scenario.name}_{instance}"
    # Supervisors take turns, so that neighbouring instances never share one.
    first = Random(f"{town.seed}/{scenario.name}").randrange(len(town.circles))
    circle = town.circles[(first + instance) % len(town.circles)]
    with engine.task(seed, folder):
        stage = Stage(engine, circle, Random(seed), (f"{town.seed}/{scenario.name}", instance))
        assignment = scenario.set_up(stage)
        engine.set_time(NOW)
        _add_supervisor(engine, circle.me, town.office, assignment.instruction)
        given = assignment.public, assignment.private, assignment.answer
        labels = engine.do_nothing_labels(evaluation(scenario.evaluate), circle.me, *given)
    if idle := [each["requirement"] for each in labels if each["label"] == "no_op_pass"][:-1]:
        raise ValueError(f"Doing nothing meets a goal of {scenario.name}_{instance}: {idle[0]}")
    specs = {
        "instruction": assignment.instruction,
        "supervisor": circle.me.identity,
        "datetime": NOW.isoformat(),
        "db_version": VERSION,
        "canary_string": CANARY,
    }
    write_json(folder / "specs.json", specs)
    _write_ground_truth(folder / "ground_truth", scenario, assignment, labels)


def _add_supervisor(engine: Engine, me: Person, office: Address, instruction: str) -> None:
    row = engine.add("supervisor.Supervisor", **me.identity, birthday=me.birthday, sex=me.sex)
    owner = {"supervisor_id": row.id}
    engine.add("supervisor.Task", **owner, instruction=instruction)
    for name, address in (("Home", me.home), ("Work", office)):
        engine.add("supervisor.Address", **owner, name=name, **asdict(address))
    for card in me.cards:
        engine.add("supervisor.PaymentCard", **owner, **asdict(card))
    for app in APPS:
        engine.add(
            "supervisor.AccountPassword", **owner, account_name=app, password=me.password(app)
        )


def _write_ground_truth(
    folder: Path, scenario: Scenario, assignment: Assignment, labels: list[dict[str, str]]
) -> None:
    # The engine looks for the steps of a solution under this name.
    steps = standalone(scenario.solve).replace("def solve(", "def _solution(")
    compiled = (
        f"{steps}\n\ndef solution(apis, requester):\n    _solution(apis, {assignment.public!r})\n"
    )
    general = (
        f"{steps}\n\ndef solution(main_user, apis, requester, public_data):\n"
        "    _solution(apis, public_data)\n"
    )
    apis = set(re.findall(r"apis\.(\w+)\.(\w+)", compiled))
    apps = sorted({app for app, _ in apis} & set(APPS))
    metadata = {
        "mode": "full",
        "difficulty": scenario.difficulty,
        "num_apps": len(apps),
        "num_apis": len(apis),
        "num_solution_code_lines": sum(bool(line.strip()) for line in compiled.splitlines()),
    }
    for name, value in (
        ("required_apps", apps),
        ("public_data", assignment.public),
        ("private_data", assignment.private),
        ("answer", assignment.answer),
        ("test_data", labels),
        ("metadata", metadata),
    ):
        write_json(folder / f"{name}.json", value)
    for name, code in (
        ("compiled_solution", compiled),
        ("solution", general),
        ("evaluation", evaluation(scenario.evaluate)),
    ):
        (folder / f"{name}.py").write_text(code, "utf-8")
