"""Stock AppWorld, with nothing of ours. It runs in the engine's environment, from a data root.

Usage: stock_runner.py (play | solve | evaluate) REQUEST.json REPLY.json
"""

import json
import sys
from pathlib import Path

from appworld import AppWorld
from appworld.common.utils import import_apis_module
from appworld.evaluator import evaluate_tasks


def forget_logouts(apps):
    """They are kept per process, and would end the same token in the next world."""
    for app in apps:
        if manager := getattr(import_apis_module(app), "logging_manager", None):
            manager.blacklisted_tokens.clear()


def play_one(experiment, task, steps):
    with AppWorld(task, experiment_name=experiment) as world:
        outputs = [world.execute(code) for code in steps]
        tracker = world.evaluate()
        forget_logouts(world.task.allowed_apps)
    met = {each["requirement"]: True for each in tracker.passes}
    met |= {each["requirement"]: False for each in tracker.failures}
    return {"outputs": outputs, "passed": tracker.success, "requirements": met}


def play(scripts):
    return [play_one(**script) for script in scripts]


def solve(tasks):
    results = {}
    for task in tasks:
        code = Path("data/tasks", task, "ground_truth/compiled_solution.py").read_text()
        with AppWorld(task, experiment_name="solve") as world:
            idle = world.evaluate().success
            world.execute(f"{code}\nsolution(apis, requester)")
            results[task] = idle, world.evaluate().success
    return results


def evaluate(experiment, tasks):
    results = evaluate_tasks(tasks, experiment_name=experiment)["individual"]
    return {task: result["success"] for task, result in results.items()}


if __name__ == "__main__":
    command, request, reply = sys.argv[1:]
    result = {"play": play, "solve": solve, "evaluate": evaluate}[command](
        **json.loads(Path(request).read_text())
    )
    Path(reply).write_text(json.dumps(result))
