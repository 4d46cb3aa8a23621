"""What trying every task's calls shows of the servers: writes, the reads that show them, noise."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from backdrop.cache import cache_folder
from backdrop.digests import package_digest
from backdrop.engines.base import Call, Reply
from backdrop.engines.own.data import digest
from backdrop.engines.own.determinism import WHY
from backdrop.engines.own.free_text import count_shared
from backdrop.engines.own.manifest import OwnTask, Step
from backdrop.engines.own.mistakes import Mistake
from backdrop.engines.own.servers.catalogue import Listed
from backdrop.engines.own.servers.exploring import Exploration, Explorer, Look, choose_reads
from backdrop.engines.own.servers.repository import KINDS
from backdrop.engines.own.servers.tracking import FILES
from backdrop.engines.own.servers.translation import Noise
from backdrop.engines.own.servers.workspace import Blueprint
from backdrop.errors import short
from backdrop.files import write_whole
from backdrop.records import Record

_ROUNDS = 3
"""Hiding one form of random id can bring another to light."""
_CONTEXT = 40

ELSEWHERE = (
    "Backdrop makes each write many times, so a server whose state is outside its copy of the "
    'folder would be really changed. Point the server at {state} in its "args" or "env".'
)


class Findings(Record):
    noise: Noise
    kinds: dict[str, str]
    """For each tool that was seen to change the state, the kind of record that it is about."""
    quiet: tuple[str, ...]
    """The tools that were seen to succeed, and never to change anything."""
    reads: dict[str, tuple[Call, ...]]
    table_reads: dict[str, dict[str, Call]]
    steps: dict[str, tuple[Step, ...]]
    """By task, the results of its calls to servers."""
    listings: dict[str, dict[int, Step]]
    """By task and by such a call, a read that shows what the call names and the task does not."""
    doubts: tuple[str, ...]


def recall_or_find(
    key: str, blueprint: Blueprint, tools: Mapping[str, Listed], tasks: Sequence[OwnTask]
) -> Findings:
    """Findings are kept in the cache under `key`, since each task costs two starts of a server.

    They only guide the search for hazards. Every proof and verdict comes from the servers.
    """
    file = cache_folder() / "servers" / f"{digest([key, package_digest()])}.json"
    with suppress(OSError, ValueError):
        return Findings.model_validate_json(file.read_bytes())
    found = _Inquiry(blueprint, tools, tasks).find()
    if all(step.ok for steps in found.steps.values() for step in steps):
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, found.model_dump_json().encode())
    return found


def _write_out(reply: Reply) -> str:
    changes = [[change.key, change.after] for change in reply.changes]
    return f"{reply.text}\n{json.dumps(changes, ensure_ascii=False)}"


def _pair_texts(one: Exploration, other: Exploration) -> Iterator[tuple[Call, str, str]]:
    """What two tries of one task got for the same call. The task's own calls come first."""
    for (call, reply), (_, again) in zip(one.steps, other.steps, strict=True):
        yield call, _write_out(reply), _write_out(again)
    for key in one.looks.keys() & other.looks.keys():
        look, same = one.looks[key], other.looks[key]
        yield look.read, look.before.text, same.before.text
        yield look.read, look.after.text, same.after.text


class _Inquiry:
    def __init__(
        self, blueprint: Blueprint, tools: Mapping[str, Listed], tasks: Sequence[OwnTask]
    ) -> None:
        self._blueprint, self._tools = blueprint, tools
        self._tasks = [task for task in tasks if self._list_calls(task)]
        hints = {name: each.read_only for name, each in tools.items()}
        own = {name: each.tool for name, each in tools.items()}
        self._explorer = Explorer(own, hints, blueprint.start.tables)

    def find(self) -> Findings:
        tried = self._confirm_state_is_inside()
        for _ in range(_ROUNDS):
            pairs = self._try_twice(tried)
            noise, tried = self._blueprint.noise, {}
            for pair in pairs.values():
                for _call, one, other in _pair_texts(*pair):
                    noise = noise.learn(one, other) if one != other else noise
            if noise == self._blueprint.noise:
                break
            self._blueprint = replace(self._blueprint, noise=noise)
        for task in self._tasks:
            self._require_steady(task, *pairs[task.name])
        return self._conclude(pairs)

    def _list_calls(self, task: OwnTask) -> list[Call]:
        return [call for call in task.calls or () if call.tool in self._tools]

    def _try(self, task: OwnTask) -> Exploration:
        return self._explorer.explore(self._blueprint, task.user, self._list_calls(task))

    def _confirm_state_is_inside(self) -> dict[str, Exploration]:
        """Try tasks one by one, so that the first write that misses the copy is also the last."""
        tried: dict[str, Exploration] = {}
        confirmed: set[str] = set()
        for task in self._tasks:
            listed = [self._tools[call.tool] for call in self._list_calls(task)]
            if {each.route.server for each in listed if each.seems_to_write} <= confirmed:
                continue
            tried[task.name] = found = self._try(task)
            steps = [(each, step[1]) for each, step in zip(listed, found.steps, strict=True)]
            confirmed.update(each.route.server for each, reply in steps if reply.changes)
            for each, reply in steps:
                if reply.ok and each.seems_to_write and each.route.server not in confirmed:
                    raise Mistake(
                        task.at,
                        f"{each.tool.name} succeeded and changed nothing in the folder, so the "
                        f"server {each.route.server!r} seems to keep its state elsewhere. If so, "
                        f"this task's calls have really been made there, once. {ELSEWHERE} If the "
                        "call has nothing to change, mend the task.",
                    )
        return tried

    def _try_twice(
        self, tried: Mapping[str, Exploration]
    ) -> dict[str, tuple[Exploration, Exploration]]:
        pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
        try:
            first = {t.name: pool.submit(self._try, t) for t in self._tasks if t.name not in tried}
            second = {task.name: pool.submit(self._try, task) for task in self._tasks}
            return {
                name: (tried.get(name) or first[name].result(), again.result())
                for name, again in second.items()
            }
        finally:
            pool.shutdown(cancel_futures=True)

    def _require_steady(self, task: OwnTask, one: Exploration, other: Exploration) -> None:
        for call, first, second in list(_pair_texts(one, other))[: len(one.steps)]:
            if first != second:
                start = max(0, count_shared(first, second) - _CONTEXT)
                shown = " and ".join(repr(short(each[start:])) for each in (first, second))
                raise Mistake(
                    task.at,
                    f"{call.tool} gives another result in each run, and the difference is no "
                    f"path, time or random id: {shown}. {WHY} Turn that feature of the server "
                    "off, or do the task with another tool.",
                )

    def _conclude(self, pairs: Mapping[str, tuple[Exploration, Exploration]]) -> Findings:
        seen: dict[str, set[str]] = defaultdict(set)
        looks: dict[str, list[Look]] = defaultdict(list)
        junk: dict[str, str] = {}
        for one, other in pairs.values():
            junk |= one.junk
            for call, reply in (step for step in one.steps if step[1].ok):
                seen[call.tool].update(change.kind for change in reply.changes)
            for key, look in one.looks.items():
                if look.after.ok:
                    seen.setdefault(look.read.tool, set())
                if look == other.looks.get(key):  # A read that varies could show any write.
                    looks[look.write.tool].append(look)
        kinds = dict.fromkeys(self._explorer.changing, FILES)
        for name, changed in seen.items():
            if changed:  # A checkout changes files too, and a commit empties the stage.
                kinds[name] = next(kind for kind in (*KINDS, FILES) if kind in changed)
        chosen = {name: choose_reads(each) for name, each in looks.items()}
        return Findings(
            noise=self._blueprint.noise,
            kinds=kinds,
            quiet=tuple(sorted(seen.keys() - kinds.keys())),
            reads={name: each[0] for name, each in chosen.items()},
            table_reads={name: each[1] for name, each in chosen.items()},
            steps={
                name: tuple(Step.from_reply(*step) for step in one.steps)
                for name, (one, _) in pairs.items()
            },
            listings={
                task.name: self._explorer.find_listings(task.instruction, pairs[task.name][0])
                for task in self._tasks
            },
            doubts=tuple(self._list_doubts(junk, kinds)),
        )

    def _list_doubts(self, junk: Mapping[str, str], kinds: Mapping[str, str]) -> Iterator[str]:
        for server, line in junk.items():
            yield (
                f"the server {server!r} prints text that is not MCP to its standard output, such "
                f"as {line!r}. Backdrop skips such lines, but other clients may not."
            )
        for name in sorted(self._explorer.failing):
            yield f"the server fails in {name}. An episode that calls {name} may be an outage."
        for name in sorted(name for name in kinds if self._tools[name].read_only):
            yield f"{name} is marked as read-only but changes the state, so it counts as a write."
