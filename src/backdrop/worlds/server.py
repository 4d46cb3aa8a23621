"""The engine's end of the process host: load once, then fork for each world.

This file runs as a script inside an engine's environment, so it uses only the standard library.
The engine module offers `prepare(task)`, run before the fork so that its work is shared, and
`Session(task, host)`, whose methods answer the host. `host(*question)` asks something back.
"""

import gc
import importlib
import json
import os
import signal
import socket
import sys
import traceback
from multiprocessing.connection import Connection
from types import ModuleType

REQUEST_BYTES = 256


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
            answer = json.dumps({"result": getattr(session, method)(*arguments)})
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        connection.send_bytes(answer.encode())


def serve(engine: ModuleType, control: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps finished worlds.
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, REQUEST_BYTES, 1)
        if not request:
            os.killpg(0, signal.SIGKILL)  # The host is gone, and no world may outlive it.
        task = request.decode().strip()
        engine.prepare(task)
        gc.freeze()  # Collections in a child would otherwise copy every shared page.
        if os.fork() == 0:
            try:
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
