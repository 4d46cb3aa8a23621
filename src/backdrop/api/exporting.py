"""Writes a study's runs in other programs' formats. An export appears whole, or not at all."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.api import Format
from backdrop.digests import short_digest
from backdrop.engines.base import Progress
from backdrop.engines.registry import Suites, find_engine
from backdrop.errors import BadInput, suggestion
from backdrop.files import new_folder, write_whole
from backdrop.outcomes import Outcome
from backdrop.report.export import atif
from backdrop.report.export.messages import LICENCE, ExportedRun
from backdrop.study import experiments
from backdrop.study.sources import open_suites
from backdrop.study.status import describe_unproved
from backdrop.study.store.study import RunKey, Study

Sink = Callable[[bytes], object]


@dataclass(frozen=True)
class Export:
    paths: list[Path]
    """The files, or for `appworld` the experiments' folders."""
    notes: list[str]


def export_study(
    study: str | Path, format: Format, out: str | Path | Sink, progress: Progress | None = None
) -> Export:
    """Write a study's runs to a new file or folder. CSV and JSON Lines may go to a function."""
    if format not in (known := get_args(Format)):
        raise BadInput(
            f"There is no format {format!r}.{suggestion(format, known)} Choose {', '.join(known)}."
        )
    if format == "inspect" and not find_spec("inspect_ai"):
        raise BadInput(
            "--format inspect needs Backdrop's `inspect` extra. In a clone, install it with: "
            "pip install '.[inspect]'. Anywhere: pip install inspect-ai"
        )
    out, progress = (
        Path(out) if isinstance(out, str) else out,
        progress or (lambda done, total: None),
    )
    with Study(Path(study)) as opened:
        if format == "appworld":
            return _experiments(opened, out, progress)
        runs = _Runs(opened, progress)
        if format == "csv":
            return Export(_write_file([outcomes_csv(runs.rows).encode()], out), [])
        if format == "jsonl":
            return Export(_write_file(map(_json_line, runs.of(runs.rows)), out), runs.notes())
        if not isinstance(out, Path) or out.suffix in (".eval", ".json"):
            raise BadInput(f"--format {format} writes a folder of files. Give --out FOLDER.")
        if not runs.rows:
            raise BadInput(f"{study} has no runs to export. Add some with `backdrop run`.")
        with new_folder(out) as draft:
            names = list((_write_trajectories if format == "atif" else _write_logs)(runs, draft))
        return Export([out / name for name in names], runs.notes())


class _Runs:
    """The planned runs, each with its trace loaded only when it is reached."""

    def __init__(self, study: Study, progress: Progress) -> None:
        self._study, self._progress, self._done = study, progress, 0
        self._unproved = describe_unproved(study.count_unproved())
        self.rows = study.outcomes()
        self._agents = study.agents()
        engines = {name: find_engine(suite.source) for name, suite in study.corpus.suites.items()}
        self._licensed = {name for name, engine in engines.items() if engine and engine.licensed}

    def of(self, rows: Iterable[Outcome]) -> Iterator[ExportedRun]:
        for row in rows:
            key, study = RunKey(row.agent, row.task, row.variant, row.attempt), self._study
            graded = row.passed is not None
            yield ExportedRun(
                row,
                self._agents[row.agent],
                study.families[row.task].instruction,
                row.suite in self._licensed,
                study.trace(key) if graded else None,
                study.grade(key) if graded else None,
            )
            self._done += 1
            self._progress(self._done, len(self.rows))

    def notes(self) -> list[str]:
        missing = sum(row.passed is None for row in self.rows)
        lacking = f"{missing:,} of {len(self.rows):,} planned runs have no verdict, and say so."
        licensed = any(row.suite in self._licensed for row in self.rows)
        return self._unproved + ([lacking] if missing else []) + ([LICENCE] if licensed else [])


def _json(value: object, indent: int | None = None) -> bytes:
    """In ASCII, so that it is safe in a terminal too."""
    return json.dumps(value, indent=indent).replace("\x7f", "\\u007f").encode() + b"\n"


def _json_line(run: ExportedRun) -> bytes:
    messages = list(map(asdict, run.messages())) if run.trace else []
    more = {"instruction": run.instruction, "notes": run.notes, "messages": messages}
    return _json(run.facts() | more)


def _file_name(name: str) -> str:
    """Distinct names stay distinct, even on a disk that ignores letter case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_+-]{0,79}", name):
        return name
    digest = short_digest(name, 8)
    return f"{re.sub(r'[^A-Za-z0-9_+-]+', '-', name).strip('-')[:70] or 'x'}.{digest}"


def _write_trajectories(runs: _Runs, folder: Path) -> Iterator[Path]:
    for run in runs.of(runs.rows):
        row = run.row
        name = Path(
            _file_name(row.agent), _file_name(row.task), f"{row.variant}-{row.attempt}.json"
        )
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_json(atif.trajectory(run), indent=1))
        yield name


def _write_logs(runs: _Runs, folder: Path) -> Iterator[Path]:
    from backdrop.report.export import inspect_logs

    groups: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for row in runs.rows:
        groups[row.agent, row.variant].append(row)
    for (agent, variant), rows in groups.items():
        name = Path(f"{_file_name(agent)}_{variant}.eval")
        inspect_logs.write(folder / name, runs.of(rows))
        yield name


def _experiments(study: Study, out: Path | Sink, progress: Progress) -> Export:
    if not isinstance(out, Path):
        raise BadInput("An experiment is a folder. Add --out ROOT/experiments/outputs/NAME.")
    tasks = [key.task for keys in experiments.twin_runs(study).values() for key in keys]
    with closing(Suites()) as suites:
        open_suites(study.corpus.only(tasks), suites)
        return Export(experiments.export(study, suites, out, progress), [LICENCE])


def _write_file(chunks: Iterable[bytes], out: Path | Sink) -> list[Path]:
    if isinstance(out, Path):
        write_whole(out, chunks, replace=False)
        return [out]
    for chunk in chunks:
        out(chunk)
    return []
