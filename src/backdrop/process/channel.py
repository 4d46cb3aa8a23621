"""JSON messages over a socket, each after four bytes that give its length."""

import json
import select
import socket
import time
from os import read, write  # Bound now, since the code shell later disables parts of `os`.
from typing import Any, Self

_HEADER_BYTES = 4
_READ_BYTES = 1 << 16


class Channel:
    """One end of a socket pair. A deadline is a time of `time.monotonic`.

    Only the parent's end, from `pair`, keeps deadlines. The child's end blocks, so that it needs
    no system call but `read` and `write`, which a confined process may still make.
    """

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._unread = bytearray()

    @classmethod
    def pair(cls) -> tuple[Self, socket.socket]:
        """Make the parent's end, and the socket to give to the child."""
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        return cls(ours), theirs

    def send(self, message: object, deadline: float | None = None) -> None:
        self.send_json(json.dumps(message), deadline)

    def send_json(self, text: str, deadline: float | None = None) -> None:
        body = text.encode()
        unsent = memoryview(len(body).to_bytes(_HEADER_BYTES) + body)
        while unsent:
            try:
                unsent = unsent[write(descriptor := self.socket.fileno(), unsent) :]
            except BlockingIOError:
                _wait(descriptor, select.POLLOUT, deadline)

    def receive(self, deadline: float | None = None, max_bytes: int | None = None) -> Any:
        """Return the next message. After a `TimeoutError`, a later call can still return it.

        Raises `EOFError` if the other end has closed, or sends too much, or sends no JSON.
        """
        if deadline is not None and time.monotonic() >= deadline:
            raise TimeoutError  # Even if messages are waiting, as they always are in a flood.
        self._fill(_HEADER_BYTES, deadline)
        size = int.from_bytes(self._unread[:_HEADER_BYTES])
        if max_bytes is not None and size > max_bytes:
            raise EOFError
        self._fill(end := _HEADER_BYTES + size, deadline)
        body = self._unread[_HEADER_BYTES:end]
        del self._unread[:end]
        try:
            return json.loads(body)
        except (ValueError, RecursionError) as error:
            raise EOFError from error

    def close(self) -> None:
        self.socket.close()

    def _fill(self, size: int, deadline: float | None) -> None:
        while len(self._unread) < size:
            try:
                if not (chunk := read(descriptor := self.socket.fileno(), _READ_BYTES)):
                    raise EOFError
                self._unread += chunk
            except BlockingIOError:
                _wait(descriptor, select.POLLIN, deadline)


def _wait(descriptor: int, event: int, deadline: float | None) -> None:
    watch = select.poll()
    watch.register(descriptor, event)
    if not watch.poll(None if deadline is None else max(0, deadline - time.monotonic()) * 1000):
        raise TimeoutError
