# SPDX-License-Identifier: GPL-2.0
"""An Ethernet switch, for layouts in which one port must reach several."""

import select
import socket
import struct
import threading
from dataclasses import dataclass

# QEMU and the models put this before each frame.
LENGTH = struct.Struct(">I")
QUEUE_BYTES = 1 << 20


@dataclass(frozen=True)
class Switched:
    """In place of a number of cables: how many lead from each guest to one switch."""

    cables: tuple[int, ...]


class _Port:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.end = end
        self.received = bytearray()
        self.queued = bytearray()

    def fileno(self) -> int:
        return self.end.fileno()

    def take_frame(self) -> bytes:
        """With its length, or empty if none is whole."""
        if len(self.received) < LENGTH.size:
            return b""
        size = LENGTH.size + LENGTH.unpack_from(self.received)[0]
        if len(self.received) < size:
            return b""
        frame = bytes(self.received[:size])
        del self.received[:size]
        return frame


class Switch:
    """Learns addresses, drops what a port cannot take, and ends with its last cable."""

    def __init__(self, ends: list[socket.socket]) -> None:
        self._ports = [_Port(end) for end in ends]
        self._by_address: dict[bytes, _Port] = {}
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while self._ports:
            readable, writable, _ = select.select(
                self._ports, [port for port in self._ports if port.queued], [])
            for port in {*readable, *writable}:
                try:
                    if port in writable:
                        del port.queued[:port.end.send(port.queued)]
                    if port in readable:
                        self._receive(port)
                except (EOFError, ConnectionError):
                    self._ports.remove(port)
                    port.end.close()

    def _receive(self, source: _Port) -> None:
        if not (data := source.end.recv(1 << 16)):
            raise EOFError
        source.received += data
        while frame := source.take_frame():
            addresses = frame[LENGTH.size:LENGTH.size + 12]
            self._by_address[addresses[6:]] = source
            known = self._by_address.get(addresses[:6])
            for port in [known] if known else self._ports:
                if port is not source and len(port.queued) < QUEUE_BYTES:
                    port.queued += frame
