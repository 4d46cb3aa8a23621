"""Stock AppWorld as the reference."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from backdrop.engines.appworld.package import VENV
from tests.support.parity_steps import Outcome, Script, scripts

RUNNER = Path(__file__).with_name("stock_runner.py")


@dataclass(frozen=True)
class Stock:
    """A copy of a suite's data root, and what came of each script that stock played in it."""

    root: Path
    outcomes: dict[Script, Outcome]

    def experiment(self, name):
        """Where stock keeps the experiment of this name, or looks for it."""
        return self.root / "experiments" / "outputs" / name

    @property
    def gold(self):
        """The experiment that holds the run of every task's gold solution."""
        return self.experiment("gold")

    def evaluate(self, experiment, tasks):
        """Whether `appworld evaluate` passes each task of `self.experiment(experiment)`."""
        return _ask(self.root, "evaluate", experiment=experiment, tasks=list(tasks))


def run_stock(suite, folder):
    """Play every script in one stock process, in a copy of the suite's root under `folder`."""
    root = suite.copy_root(folder / "root")
    played = scripts(suite)
    results = _ask(root, "play", scripts=[script._asdict() for script in played])
    return Stock(root, {s: Outcome(**result) for s, result in zip(played, results, strict=True)})


def solve_on_stock(suite, tasks):
    """For each task, whether it passes before its solution is run, and whether it passes after."""
    with TemporaryDirectory() as folder:
        Path(folder, "data").symlink_to(suite.root.folder / "data")
        return _ask(folder, "solve", tasks=tasks)


def _ask(root, command, **arguments):
    with TemporaryDirectory() as folder:
        request, reply = Path(folder, "request.json"), Path(folder, "reply.json")
        request.write_text(json.dumps(arguments))
        VENV.run(RUNNER, command, str(request), str(reply), cwd=root)
        return json.loads(reply.read_text())
