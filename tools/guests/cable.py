# SPDX-License-Identifier: GPL-2.0
"""An Ethernet cable between two guests: a socket pair between their QEMUs."""

import contextlib
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .guest import Guest


@dataclass(frozen=True)
class Interface:
    guest: "Guest"
    name: str
    mac: str
    ipv4: str
    ipv6: str
    end: socket.socket


class Cable:
    """Cable N, from 1, carries 192.168.N.0/24 and fd00:N::/64."""

    def __init__(self, number: int, first: "Guest", second: "Guest") -> None:
        self.plugged = True
        self.ends: list[Interface] = []
        for guest, end in zip((first, second), socket.socketpair()):
            interface = Interface(
                guest, f"eth{len(guest.interfaces)}",
                f"52:54:00:00:{number:02x}:{guest.number:02x}",
                f"192.168.{number}.{guest.number}",
                f"fd00:{number}::{guest.number}", end)
            guest.interfaces.append(interface)
            self.ends.append(interface)

    def pull(self) -> None:
        """Both ends lose their carrier, and frames are dropped."""
        self._set_link(False)

    def plug(self) -> None:
        self._set_link(True)

    @contextlib.contextmanager
    def capture(self, path: Path) -> Iterator[Path]:
        """Write the frames of both directions to a pcap file on the host."""
        end = self.ends[0]
        name = f"capture-{end.name}"
        end.guest.qemu.command("object-add", id=name, netdev=end.name,
                               file=str(path), **{"qom-type": "filter-dump"})
        try:
            yield path
        finally:
            if end.guest.alive:
                end.guest.qemu.command("object-del", id=name)

    def _set_link(self, up: bool) -> None:
        self.plugged = up
        for end in self.ends:
            end.guest.qemu.command("set_link", name=end.name, up=up)
        for end in self.ends:
            end.guest.wait_for_file(f"/sys/class/net/{end.name}/operstate",
                                    "^up$" if up else "^down$")
