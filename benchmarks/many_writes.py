"""Time the builder on an AppWorld task with hundreds of required writes.

python benchmarks/many_writes.py [WRITES]
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from backdrop.corpus.builder import build_family
from backdrop.corpus.memory import proving
from backdrop.engines.registry import Suites

SOLUTION = """
def solution(apis, requester):
    accounts = apis.supervisor.show_account_passwords()
    (password,) = (each["password"] for each in accounts if each["account_name"] == "simple_note")
    email = apis.supervisor.show_profile()["email"]
    token = apis.simple_note.login(username=email, password=password)["access_token"]
    for day in range(1, {writes} + 1):
        apis.simple_note.create_note(title=f"Day {{day}}", content="To write", access_token=token)
    apis.supervisor.complete_task()
"""

EVALUATION = """
def evaluate(test, public_data, private_data, main_user, models, ground_truth_answer):
    with test("assert model changes match"):
        test.case(models.changed_model_names(), "==", {{"simple_note.Note"}})
    with test("assert there is a note a day"):
        titles = sorted(note.title for note in models.changed_records("simple_note.Note")[0])
        test.case(titles, "==", sorted(f"Day {{day}}" for day in range(1, {writes} + 1)))
"""


def main(writes: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Suites()) as suites:
        everyday = suites.open("everyday")
        everyday.tasks(["potluck_1"])
        root = shutil.copytree(everyday.root.folder, Path(scratch) / "root")
        folder = (root / "data/tasks/potluck_1").rename(root / "data/tasks/journal_1")
        specs = json.loads((folder / "specs.json").read_text())
        specs["instruction"] = f"Start my journal in Simple Note: 'Day 1' to 'Day {writes}'."
        (folder / "specs.json").write_text(json.dumps(specs))
        truth = folder / "ground_truth"
        (truth / "compiled_solution.py").write_text(SOLUTION.format(writes=writes))
        (truth / "evaluation.py").write_text(EVALUATION.format(writes=writes))
        names = ["assert model changes match", "assert there is a note a day"]
        labels = [{"requirement": name, "label": "no_op_fail"} for name in names]
        (truth / "test_data.json").write_text(json.dumps(labels))
        suite = suites.open(f"appworld:{root}")
        suite.start()
        start = time.perf_counter()
        (task,) = suite.tasks(["journal_1"])
        with proving(suite, task.id) as remembering:  # Not `build`, which has a cache.
            family = build_family(remembering, task, [suite.solution(task.id)], seed=0)
        print(f"{writes} writes, {time.perf_counter() - start:.0f} s. {family.hazards}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
