"""A real Dask scheduler and worker processes, all on 127.0.0.1."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.commands import environment, eventually

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class LoopbackCluster:
    def __init__(self, folder, protocol="tcp", **variables):
        self._folder, self._variables, self._processes = folder, variables, []
        self._protocol = ["--protocol", protocol]
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, threads, **variables):
        options = ["--no-nanny", "--nthreads", str(threads), "--local-directory", self._folder]
        return self._start("worker", self.address, *options, **variables)

    def _start(self, role, *arguments, **variables):
        with (self._folder / f"{role}-{len(self._processes)}.log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", role, *_LOOPBACK, *self._protocol, *arguments],
                env=environment(**self._variables, **variables),
                cwd=self._folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self._processes.append(process)
        return process

    def close(self):
        for process in reversed(self._processes):
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
