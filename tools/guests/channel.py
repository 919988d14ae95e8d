# SPDX-License-Identifier: GPL-2.0
"""The host's end of the line to a guest's agent (agent.c)."""

import contextlib
import enum
import itertools
import select
import socket
import struct
import threading
import time
from collections.abc import Callable

from .errors import GuestError

HEADER = struct.Struct("<III")
MAX_PAYLOAD = 128 * 1024


class Message(enum.IntEnum):
    SPAWN = 0
    SPAWN_TERMINAL = 1
    SIGNAL = 2
    INPUT = 3
    RESIZE = 4
    READ = 5
    SYNC = 6
    STARTED = 7
    STDOUT = 8
    STDERR = 9
    EXIT = 10
    LOG = 11


Receiver = Callable[[Message, bytes], None]


class Channel:
    """Receivers run in the channel's thread, with `changed` held."""

    def __init__(self, line: socket.socket, changed: threading.Condition,
                 log: Callable[[bytes], None]) -> None:
        self.closed = False
        self.last_heard = time.monotonic()
        self._line = line
        self._changed = changed
        self._log = log
        self._receivers: dict[int, Receiver] = {}
        self._ids = itertools.count(1)
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def request(self, kind: Message, payload: bytes = b"",
                receiver: Receiver | None = None) -> int:
        job = next(self._ids)
        if receiver:
            self._receivers[job] = receiver
        self.send(kind, job, payload)
        return job

    def send(self, kind: Message, job: int, payload: bytes) -> None:
        if len(payload) >= MAX_PAYLOAD:
            raise GuestError(f"a command must be under {MAX_PAYLOAD} bytes")
        # Whoever waits for the answer learns that the guest has died.
        with self._sending, contextlib.suppress(OSError):
            self._line.sendall(HEADER.pack(kind, job, len(payload)) + payload)

    def wait_for_silence(self) -> None:
        """Until all that a stopped guest had sent has been received."""
        while True:
            heard = self.last_heard
            time.sleep(0.2)
            if heard == self.last_heard and not select.select([self._line], [], [], 0)[0]:
                return

    def _listen(self) -> None:
        with contextlib.suppress(OSError), self._line.makefile("rb") as line:
            while len(header := line.read(HEADER.size)) == HEADER.size:
                kind, job, length = HEADER.unpack(header)
                payload = line.read(length)
                if len(payload) < length:
                    break
                with self._changed:
                    self.last_heard = time.monotonic()
                    if kind == Message.LOG:
                        self._log(payload)
                    elif job in self._receivers:
                        self._receivers[job](Message(kind), payload)
                    self._changed.notify_all()
        self._line.close()
        with self._changed:
            self.closed = True
            self._changed.notify_all()
