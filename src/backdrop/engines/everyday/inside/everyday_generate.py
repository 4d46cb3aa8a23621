"""Adds tasks of the everyday suite to ./data, an ordinary AppWorld data root.

Run it with the engine's Python, with APPWORLD_ROOT=. and PYTHONHASHSEED=0. Every path is relative:
the engine takes any path that holds the word "memory" for an in-memory database, and the folder's
absolute path is not ours to choose. It prints each task's id once the task is whole.
"""

import argparse
import json
import shutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from everyday_base import write_base
from everyday_engine import BASE, DATA, Engine
from everyday_scenarios import scenario
from everyday_task import write_task
from everyday_town import make_town


@contextmanager
def _whole(folder: Path) -> Iterator[Path]:
    """A draft that becomes `folder`, so that an interrupt leaves nothing half made."""
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def _complaint(task: str, error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "everyday_scenarios" in frame.filename]
    lines = [*traceback.format_list(own[-1:]), *traceback.format_exception_only(error)]
    return f"The scenario of {task} fails. {getattr(error, 'detail', '')}\n{''.join(lines)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("docs", type=Path, help="a JSON object, {app: prepare_api_docs(app)}")
    parser.add_argument("tasks", type=Path, help="a JSON list of ids, like splitbill_1")
    options = parser.parse_args()
    town, engine, failed = make_town(options.seed), Engine(), dict[str, str]()
    for folder in ("tasks", "datasets"):
        (DATA / folder).mkdir(parents=True, exist_ok=True)
    # Stock commands open the splits by name.
    for split in ("train", "dev", "test_normal", "test_challenge"):
        (DATA / "datasets" / f"{split}.txt").touch()
    if not BASE.exists():
        with _whole(BASE) as draft:
            write_base(engine, town, json.loads(options.docs.read_text("utf-8")), draft)
    for task in json.loads(options.tasks.read_text("utf-8")):
        name, _, number = task.partition("_")
        if name in failed:
            continue
        try:
            with _whole(DATA / "tasks" / task) as draft:
                chosen = scenario(name)
                (draft / "scenario.py").write_text(chosen.source, "utf-8")
                write_task(engine, town, chosen, int(number), draft)
        except Exception as error:
            failed[name] = _complaint(task, error)
        else:
            print("made", task, flush=True)
    made = sorted(path.name for path in (DATA / "tasks").glob("[!.]*"))
    (DATA / "datasets" / "train.txt").write_text("".join(f"{task}\n" for task in made), "utf-8")
    sys.exit("".join(failed.values()) or 0)


if __name__ == "__main__":
    main()
