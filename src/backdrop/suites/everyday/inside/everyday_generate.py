"""Writes the everyday suite into ./data as an ordinary AppWorld data root.

Run it with the engine's Python, in an empty folder, with APPWORLD_ROOT=. and PYTHONHASHSEED=0.
Every path is relative: the engine takes any path that holds the word "memory" for an in-memory
database, and the folder's absolute path is not ours to choose.
"""

import argparse
import json
from pathlib import Path

from everyday_base import write_base
from everyday_engine import DATA, Engine, api_docs
from everyday_scenarios import scenarios
from everyday_task import write_task
from everyday_town import make_town


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--instances", type=int, required=True, help="tasks per scenario")
    parser.add_argument("--docs", type=Path, help="a JSON object, {app: prepare_api_docs(app)}")
    options = parser.parse_args()
    if options.instances < 1:
        parser.error(f"--instances must be at least 1, not {options.instances}")
    if options.docs and not options.docs.is_file():
        parser.error(f"--docs names {options.docs}, which is not a file")
    if DATA.exists():
        parser.error(f"./{DATA} already exists; run this in an empty folder")

    docs = json.loads(options.docs.read_text("utf-8")) if options.docs else api_docs()
    town = make_town(options.seed)
    engine = Engine()
    write_base(engine, town, docs)
    task_ids = []
    for scenario in scenarios():
        for instance in range(1, options.instances + 1):
            task_ids.append(write_task(engine, town, scenario, instance))
            print("task", task_ids[-1], flush=True)

    datasets = DATA / "datasets"
    datasets.mkdir()
    (datasets / "train.txt").write_text("\n".join(task_ids) + "\n", "utf-8")
    # Stock commands open the other splits by name.
    for split in ("dev", "test_normal", "test_challenge"):
        (datasets / f"{split}.txt").touch()


if __name__ == "__main__":
    main()
