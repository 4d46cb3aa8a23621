"""The engine's end of the fork server: load its module once, then fork for each use.

The module offers `prepare(task)`, which runs before the fork so that its work is shared, and a
class `Session(task, ask_parent)`, whose methods answer the parent's requests.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import signal
import socket
import sys
import time
import traceback
from functools import partial
from types import ModuleType
from typing import NamedTuple

from backdrop.process.channel import Channel
from backdrop.process.child import kill_group, run_in_fork

REQUEST_BYTES = 256
EXIT_CODE_OF = "\0"
"""Before a fork's process id, in place of a task: asks for its exit code."""

_EXIT_CODES_KEPT = 4096
_PR_SET_PDEATHSIG = 1
_PRCTL = getattr(ctypes.CDLL(None), "prctl", None)


class Raised(NamedTuple):
    """An exception of a session's, as the parent receives it."""

    type: str
    message: str
    traceback: str


def _serve_session(engine: ModuleType, task: str, channel: Channel) -> None:
    channel.send({"result": os.getpid()})
    session = None

    def ask_parent(*question: object) -> object:
        channel.send({"question": question})
        return channel.receive()

    while True:
        method, arguments = channel.receive()
        try:
            session = session or engine.Session(task, ask_parent)
            if method == "trial":  # Engines cannot undo a call.
                result = run_in_fork(partial(session.call, *arguments))
            else:
                result = getattr(session, method)(*arguments)
            answer = json.dumps({"result": result})
        except Exception as error:
            raised = Raised(type(error).__name__, str(error), traceback.format_exc())
            answer = json.dumps({"error": raised})
        channel.send_json(answer)


def _end_with(parent: int) -> None:
    """Have Linux end this fork with its engine, even while it is busy."""
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(0)


def _send_exit_code(exit_codes: dict[int, int], pid: int, channel: Channel) -> None:
    for _ in range(200):  # A fork's socket closes a moment before it can be reaped.
        if pid not in exit_codes:
            time.sleep(0.005)
    with contextlib.suppress(OSError):
        channel.send(exit_codes.pop(pid, None))


def _serve(engine: ModuleType, control: socket.socket) -> None:
    own = os.getpid()
    exit_codes: dict[int, int] = {}

    def reap(*_: object) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                exit_codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])

    signal.signal(signal.SIGCHLD, reap)
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, REQUEST_BYTES, 1)
        if not request:
            kill_group()  # The parent is gone.
        task, end = request.decode().strip(), socket.socket(fileno=descriptors[0])
        if task.startswith(EXIT_CODE_OF):
            with end:
                _send_exit_code(exit_codes, int(task[1:]), Channel(end))
            continue
        for pid in list(exit_codes)[:-_EXIT_CODES_KEPT]:
            del exit_codes[pid]
        engine.prepare(task)
        gc.freeze()  # Collections in a child would otherwise copy every shared page.
        if os.fork() == 0:
            try:
                _end_with(own)
                control.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _serve_session(engine, task, Channel(end))
            finally:
                os._exit(0)
        end.close()


def main(channel: Channel, folder: str, module: str) -> None:
    sys.path.append(folder)
    gc.disable()  # Importing makes little garbage, and looking for it takes a third of the time.
    loaded = importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    _serve(loaded, channel.socket)
