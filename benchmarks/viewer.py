"""Time the viewer on a study of the paper's size, at rest and while runs are being committed.

python benchmarks/viewer.py STUDY [RUNS]

The runs of STUDY, such as the demo's, are copied under new names until there are enough.
"""

import itertools
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from backdrop.corpus import store as corpora
from backdrop.study.store.study import RunKey, Study

AGENTS, FAMILIES, REPEATS = 16, 618, 5


def inflate(source: Path, folder: Path, runs: int) -> RunKey:
    """Make the large study, and give one of its compound runs."""
    folder.mkdir()
    shutil.copy(source / "study.json", folder)
    with Study(source) as small:
        corpus, agents, graded = small.corpus, list(small.agents()), small.graded()
    originals = dict(zip(range(FAMILIES), itertools.cycle(corpus.families)))
    copies = [each.model_copy(update={"task": f"task_{n}"}) for n, each in originals.items()]
    large = corpus.model_copy(update={"families": tuple(copies)})
    (folder / corpora.FILE).write_bytes(large.to_bytes())
    with Study(folder) as study:
        for agent in range(AGENTS):
            study.enrol(f"copy-{agent}", {"kind": "scripted"})
    known = set(graded)
    pairs = (
        (RunKey(f"copy-{agent}", f"task_{n}", variant, attempt), old)
        for attempt in itertools.count(1)
        for agent in range(AGENTS)
        for n, family in originals.items()
        for variant in family.variants
        if (old := RunKey(agents[agent % len(agents)], family.task, variant, 1)) in known
    )
    chosen = list(itertools.islice(pairs, runs))
    with closing(sqlite3.connect(folder / "runs.sqlite")) as db, db:
        db.execute("ATTACH ? AS small", (str(source / "runs.sqlite"),))
        for table in ("plan", "runs", "traces"):
            rest = [column[1] for column in db.execute(f"PRAGMA table_info({table})")][4:]
            db.executemany(
                f"INSERT INTO {table} SELECT {', '.join(['?'] * 4 + rest)} FROM small.{table} "
                "WHERE agent = ? AND task = ? AND variant = ? AND attempt = ?",
                ((*new, *old) for new, old in chosen),
            )
    return next(new for new, _ in chosen if new.variant == "compound" and new.agent == "copy-1")


def keep_committing(folder: Path, key: RunKey, stop: threading.Event) -> None:
    with Study(folder) as study:
        trace, grade = study.trace(key), study.grade(key)
        for number in itertools.count():
            family = study.corpus.families[number % FAMILIES]
            study.commit(key._replace(task=family.task, attempt=100 + number), trace, grade)
            if stop.wait(0.02):
                return


def median_ms(url: str) -> int:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        build_opener(ProxyHandler({})).open(url).read()
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times))


def main(source: Path, runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "study"
        key = inflate(source, folder, runs)
        size = (folder / "runs.sqlite").stat().st_size
        paths = {
            "first page": "",
            "last page": "?page=999999",
            "one agent, failed": "?agent=copy-1&verdict=failed",
            "one mode": "?mode=authority-break",
            "failed, twin passed": "?verdict=flipped",
            "no verdict yet": "?verdict=none",
            "a run beside its twin": f"run?{urlencode(key._asdict())}",
        }
        command = [sys.executable, "-m", "backdrop", "view", folder, "--port", "0"]
        start, stop = time.perf_counter(), threading.Event()
        writer = threading.Thread(target=keep_committing, args=(folder, key, stop))
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
            try:
                url = viewer.stdout.readline().strip()
                print(f"{runs:,} runs, {size / 1e6:.0f} MB.", end=" ")
                print(f"Ready in {time.perf_counter() - start:.1f} s. Medians of {REPEATS}, in ms:")
                print("at rest:", json.dumps({n: median_ms(url + p) for n, p in paths.items()}))
                writer.start()
                print("writing:", json.dumps({n: median_ms(url + p) for n, p in paths.items()}))
                status = Path(f"/proc/{viewer.pid}/status")
                if status.exists():
                    print(*(line for line in status.read_text().split("\n") if "VmHWM" in line))
            finally:
                stop.set()
                viewer.terminate()
        writer.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200_000)
