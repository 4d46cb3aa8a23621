"""The engine's end of the process host: load once, then fork for each world.

This file runs as a script inside an engine's environment, so it uses only the standard library.
The engine module offers `prepare(task)`, run before the fork so that its work is shared, and
`Session(task, host)`, whose methods answer the host. `host(*question)` asks something back.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import random
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from types import ModuleType

REQUEST_BYTES = 256
HOW_IT_ENDED = "\0"
"""Before a fork's process id, in place of a task: asks for its exit code."""

_ENDINGS_KEPT = 4096
_PR_SET_PDEATHSIG = 1
_PRCTL = getattr(ctypes.CDLL(None), "prctl", None)


def _trial(call: Callable[..., object], *arguments: object) -> object:
    """What a call would give. It is made in a copy of this process, since engines cannot undo."""
    state, (reading, writing) = random.getstate(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            random.setstate(state)  # A fork seeds it anew.
            with os.fdopen(writing, "w") as pipe:
                json.dump(call(*arguments), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        reply = pipe.read()
    os.waitpid(child, 0)
    return json.loads(reply)


def serve_world(engine: ModuleType, task: str, connection: Connection) -> None:
    connection.send_bytes(json.dumps({"result": os.getpid()}).encode())
    session = None

    def host(*question: object) -> object:
        connection.send_bytes(json.dumps({"question": question}).encode())
        return json.loads(connection.recv_bytes())

    while True:
        method, arguments = json.loads(connection.recv_bytes())
        try:
            session = session or engine.Session(task, host)
            act = partial(_trial, session.call) if method == "trial" else getattr(session, method)
            answer = json.dumps({"result": act(*arguments)})
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        connection.send_bytes(answer.encode())


def _end_with(parent: int) -> None:
    """Have Linux end this fork with its engine, even while it is busy."""
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(0)


def _tell_ending(endings: dict[int, int], pid: int, descriptor: int) -> None:
    for _ in range(200):  # A fork's socket closes a moment before it can be reaped.
        if pid not in endings:
            time.sleep(0.005)
    with contextlib.suppress(OSError), Connection(descriptor) as connection:
        connection.send_bytes(json.dumps({"result": endings.pop(pid, None)}).encode())


def serve(engine: ModuleType, control: socket.socket) -> None:
    own = os.getpid()
    endings: dict[int, int] = {}

    def reap(*_: object) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                endings[ended[0]] = os.waitstatus_to_exitcode(ended[1])

    signal.signal(signal.SIGCHLD, reap)
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, REQUEST_BYTES, 1)
        if not request:
            os.killpg(0, signal.SIGKILL)  # The host is gone, and no world may outlive it.
        task = request.decode().strip()
        if task.startswith(HOW_IT_ENDED):
            _tell_ending(endings, int(task[1:]), descriptors[0])
            continue
        for pid in list(endings)[:-_ENDINGS_KEPT]:
            del endings[pid]
        engine.prepare(task)
        gc.freeze()  # Collections in a child would otherwise copy every shared page.
        if os.fork() == 0:
            try:
                _end_with(own)
                control.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                serve_world(engine, task, Connection(descriptors[0]))
            finally:
                os._exit(0)
        os.close(descriptors[0])


if __name__ == "__main__":
    folder, module, descriptor = sys.argv[1:]
    sys.path.append(folder)
    gc.disable()  # Importing makes little garbage, and looking for it takes a third of the time.
    loaded = importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    serve(loaded, socket.socket(fileno=int(descriptor)))
