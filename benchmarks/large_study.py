"""How soon `status` and a resumed `run` get going on a study of 200,000 runs, and `--help`.

python -m benchmarks.large_study CORPUS

One run is made with a model on loopback, and stored again under every other key of the plan.
"""

import math
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from backdrop.corpus import store as corpora
from backdrop.study.plan import plan
from backdrop.variants import usual_variants
from tests.support.commands import COMMAND, backdrop, environment, eventually
from tests.support.model_server import ModelServer, Say, error

RUNS = 200_000


def timed(*arguments: object, repeats: int = 3) -> float:
    def once() -> float:
        began = time.monotonic()
        backdrop(*arguments)
        return time.monotonic() - began

    return statistics.median(once() for _ in range(repeats))


def main(source: Path) -> None:
    families = corpora.load(source).families
    attempts = math.ceil(RUNS / len(plan("m", families, usual_variants(), 1)))
    with TemporaryDirectory() as folder, ModelServer() as server:
        study, server.script = Path(folder, "study"), [Say("No.")]
        run = ["run", source, "--model", "m", "--base-url", server.url, "--out", study]
        run += ["--max-steps", "1"]
        backdrop(*run, "--tasks", families[0].task, "--variants", "twin")
        (study / corpora.FILE).write_bytes((source / corpora.FILE).read_bytes())
        keys = plan("m", families, usual_variants(), attempts)
        with closing(sqlite3.connect(study / "runs.sqlite")) as db, db:
            for table in ("plan", "runs", "traces"):
                rest = db.execute(f"SELECT * FROM {table}").fetchone()[4:]
                slots = ", ".join("?" * (4 + len(rest)))
                rows = ((*key, *rest) for key in keys)
                db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({slots})", rows)
        print(f"{len(keys):,} runs of {len(families)} families.")
        print(f"status: {timed('status', study):.1f} s")

        server.script, server.requests = [error(429, "", "insufficient_quota")], []
        command = [*COMMAND, *map(str, run), "--attempts", str(attempts + 1)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        began = time.monotonic()
        with subprocess.Popen(command, env=environment(), **quiet) as resumed:
            next(line for line in resumed.stderr if line.startswith("Resuming"))
            print(f"A resume knows what is left: {time.monotonic() - began:.1f} s")
            eventually(lambda: server.requests)
            print(f"It sends its first request: {time.monotonic() - began:.1f} s")
            resumed.kill()
    print(f"--help: {timed('--help', repeats=9):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
