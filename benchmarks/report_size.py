"""The time and memory of a full report on simulated runs, from a file and from a study.

python -m benchmarks.report_size STUDY FOLDER [TIMES ...]

STUDY is any study, such as the demo's; one of its families is copied for each simulated task.
FOLDER is a scratch folder. TIMES are multiples of the paper's 202,290 runs, 1 and 10 by default.
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.corpus import store as corpora
from backdrop.outcomes import COLUMNS
from backdrop.study.store.study import Study
from benchmarks.simulation import paper_sized

_OF_THE_RUN = (
    *COLUMNS[5:11],
    *COLUMNS[COLUMNS.index("evaluator_raised") : COLUMNS.index("hazards")],
)


def write(real: Path, folder: Path, times: int) -> None:
    """The same runs as a CSV file and as a study. It has no traces, which a report never reads."""
    corpus = corpora.load(real)
    model = next(family for family in corpus.families if len(family.hazards) == 4)
    families = []
    for row in paper_sized(times):
        if row.agent != "simulated-0":
            break
        if (row.variant, row.attempt) == ("twin", 1):
            planted = {name: model.planted[name] for name in row.hazards}
            update = {"task": row.task, "scenario": row.scenario, "planted": planted}
            families.append(model.model_copy(update=update))
    copied = corpus.model_copy(update={"families": tuple(families), "skipped": {}})
    with Study.open_or_create(folder / "study", copied) as study:
        for number in range(16):
            study.enrol(f"simulated-{number}", {"kind": "scripted"})
    runs = paper_sized(times)
    with (
        closing(sqlite3.connect(folder / "study" / "runs.sqlite")) as db,
        (folder / "runs.csv").open("w") as file,
    ):
        file.write(outcomes_csv([]))
        while batch := list(islice(runs, 100_000)):
            file.write(outcomes_csv(batch).partition("\n")[2])
            keys = [(row.agent, row.task, row.variant, row.attempt) for row in batch]
            stored = (
                json.dumps({name: getattr(row, name) for name in _OF_THE_RUN}) for row in batch
            )
            with db:
                db.executemany("INSERT INTO plan VALUES (?, ?, ?, ?)", keys)
                db.executemany("INSERT INTO traces VALUES (?, ?, ?, ?, '')", keys)
                db.executemany(
                    "INSERT INTO runs VALUES (?, ?, ?, ?, ?, '{}', '')",
                    ((*key, outcome) for key, outcome in zip(keys, stored, strict=True)),
                )


def measure(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one command."""
    start = time.monotonic()
    command = [sys.executable, "-m", "backdrop", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def main(real: str, scratch: str, *multiples: str) -> None:
    for times in map(int, multiples or (1, 10)):
        folder = Path(scratch) / str(times)
        if not folder.exists():
            # In a process of its own, since a child's peak memory starts from its parent's.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write, (Path(real), folder, times))
        cases = [("runs.csv", "--json"), ("study", "--json")]
        if times == 1:
            cases += [("runs.csv", "--full"), ("runs.csv", "--json", "--cluster", "task")]
        for source, *options in cases:
            wall, cpu, memory = measure("report", folder / source, *options)
            print(
                f"{202_290 * times:9,} runs  {' '.join([source, *options]):32} {wall:5.1f} s wall "
                f"{cpu:5.1f} s CPU {memory:6,.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
