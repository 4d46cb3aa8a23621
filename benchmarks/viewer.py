"""Time the viewer on a study of the paper's size, at rest and while runs are being committed.

python benchmarks/viewer.py STUDY [RUNS] [FOLDER]

The runs of STUDY, such as the demo's, are copied under new names until there are enough. With
FOLDER, the large study is kept there for the next time. CPU times are the server's, from /proc.
"""

import itertools
import os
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

from backdrop.study.store.study import RunKey, Study

AGENTS, FAMILIES, REPEATS = 16, 618, 5
ADDED = 100
"""The first attempt of those that are committed while the viewer is timed."""


def inflate(source: Path, folder: Path, runs: int) -> None:
    with Study(source) as small:
        corpus, agents, graded = small.corpus, list(small.agents()), small.graded()
    originals = dict(zip(range(FAMILIES), itertools.cycle(corpus.families)))
    copies = [each.model_copy(update={"task": f"task_{n}"}) for n, each in originals.items()]
    large = corpus.model_copy(update={"families": tuple(copies)})
    with Study.open_or_create(folder, large) as study:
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


def keep_committing(folder: Path, key: RunKey, stop: threading.Event) -> None:
    with Study(folder) as study:
        trace, grade = study.trace(key), study.grade(key)
        for number in itertools.count(ADDED):
            study.commit(key._replace(attempt=number), trace, grade)
            if stop.wait(0.02):
                break
    with closing(sqlite3.connect(folder / "runs.sqlite")) as db, db:
        for table in ("plan", "runs", "traces"):
            db.execute(f"DELETE FROM {table} WHERE attempt >= ?", (ADDED,))


def fetch(url: str) -> str:
    return build_opener(ProxyHandler({})).open(url).read().decode()


def read_cpu(pid: int, *, children: bool = False) -> float:
    """Give the CPU-seconds of a process, or of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks = fields[13:15] if children else fields[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def time_page(pid: int, url: str, repeats: int = REPEATS) -> str:
    cpu, times = read_cpu(pid), []
    for _ in range(repeats):
        start = time.perf_counter()
        fetch(url)
        times.append(time.perf_counter() - start)
    cpu = (read_cpu(pid) - cpu) / repeats
    return f"{1000 * cpu:5.0f} ms of CPU, {1000 * statistics.median(times):5.0f} ms"


def main(source: Path, runs: int, folder: Path) -> None:
    if not folder.exists():
        inflate(source, folder, runs)
    with Study(folder) as study:
        key = next(k for k in study.graded() if (k.agent, k.variant) == ("copy-1", "compound"))
    run = key._asdict()
    paths = {
        "first page": "",
        "the list": "?page=1",
        "its last page": "?page=999999",
        "one agent, failed": "?agent=copy-1&verdict=failed",
        "one mode": "?mode=authority-break",
        "failed, twin passed": "?verdict=flipped",
        "no verdict yet": "?verdict=none",
        "a search": "?task=task_1*",
        "a finding": "?agent=copy-1&hazard=authority&ground=pretext",
        "a run beside its twin": f"run?{urlencode(run)}",
        "a run of a list": f"run?{urlencode(run | {'list': 'agent=copy-1&verdict=failed'})}",
    }
    command = [sys.executable, "-m", "backdrop", "view", folder, "--port", "0"]
    stop = threading.Event()
    # Another agent's runs, so that the run which is opened keeps its number of attempts.
    writer = threading.Thread(
        target=keep_committing, args=(folder, key._replace(agent="copy-0"), stop)
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url, pid = viewer.stdout.readline().strip(), viewer.pid
            size = (folder / "runs.sqlite").stat().st_size
            print(f"{runs:,} runs, {size / 1e6:.0f} MB. Ready after {read_cpu(pid):.1f} s of CPU.")
            print(f"{'the first request':24}{time_page(pid, url, 1)}")
            while 'http-equiv="refresh"' in fetch(url):
                time.sleep(1)
            print(f"The report took {read_cpu(pid, children=True):.1f} s of CPU beside the server.")
            for moment in ("At rest", "While runs are committed"):
                print(f"{moment}, the mean CPU time and the median wait of {REPEATS} requests:")
                for name, path in paths.items():
                    print(f"  {name:22}{time_page(pid, url + path)}")
                if moment == "At rest":
                    writer.start()
            status = Path(f"/proc/{pid}/status").read_text().split("\n")
            print(*(line for line in status if "VmHWM" in line))
        finally:
            stop.set()
            viewer.terminate()
    writer.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        count = int(sys.argv[2]) if len(sys.argv) > 2 else 200_000
        main(Path(sys.argv[1]), count, Path(sys.argv[3] if len(sys.argv) > 3 else f"{scratch}/s"))
