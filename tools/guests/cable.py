# SPDX-License-Identifier: GPL-2.0
"""A cable between two guests: a socket pair, each end in a QEMU or in a model."""

import contextlib
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import GuestError

if TYPE_CHECKING:
    from .guest import Guest


@dataclass(frozen=True)
class Interface:
    guest: "Guest"
    # An InfiniBand port has no name, and nothing answers at its addresses.
    name: str
    # Only of a virtio interface.
    mac: str
    ipv4: str
    ipv6: str
    end: socket.socket
    # The port of the guest's adapter, from 1, or 0 for a virtio interface.
    port: int = 0

    def set_link(self, up: bool) -> None:
        if self.port:
            self.guest.hca.control("link", self.port, "up" if up else "down")
        else:
            self.guest.qemu.command("set_link", name=self.name, up=up)

    def set_capture(self, path: Path | None) -> None:
        name = f"capture-{self.name}"
        if self.port:
            # The model runs in the guest's directory, and its commands have no quoting.
            link = self.guest.hca.log.with_name(f"capture-{self.port}")
            link.unlink(missing_ok=True)
            if path:
                link.symlink_to(path.absolute())
            self.guest.hca.control("capture", self.port, link.name if path else "")
        elif path:
            self.guest.qemu.command("object-add", id=name, netdev=self.name, file=str(path),
                                    **{"qom-type": "filter-dump"})
        else:
            self.guest.qemu.command("object-del", id=name)


def _plug_into(guest: "Guest", number: int, host: int, end: socket.socket) -> Interface:
    """Take the next port of the guest's adapter, or else add a virtio interface."""
    name, mac, port = f"eth{len(guest.interfaces)}", "", 0
    if guest.config.hca and len(guest.hca.cable_ends) < guest.hca.kind.ports:
        guest.hca.cable_ends.append(end)
        port = len(guest.hca.cable_ends)
        if guest.hca.port_types[port - 1] == "ib":
            name = ""
    else:
        mac = f"52:54:00:00:{number:02x}:{host:02x}"
    interface = Interface(guest, name, mac, f"192.168.{number}.{host}",
                          f"fd00:{number}::{host}", end, port)
    if name:
        guest.interfaces.append(interface)
    return interface


class Cable:
    """Ethernet cable N, from 1, carries 192.168.N.0/24 and fd00:N::/64."""

    def __init__(self, number: int, first: "Guest", second: "Guest") -> None:
        self.plugged = True
        self.ends = [_plug_into(guest, number, guest.number, end)
                     for guest, end in zip((first, second), socket.socketpair())]
        if len({bool(end.name) for end in self.ends}) > 1:
            self.close()
            raise GuestError(f"cable {number} would join InfiniBand to Ethernet")

    def pull(self) -> None:
        """Both ends lose their carrier, and frames are dropped."""
        self._set_link(False)

    def plug(self) -> None:
        self._set_link(True)

    @contextlib.contextmanager
    def capture(self, path: Path) -> Iterator[Path]:
        """Write the frames of both directions to a pcap file on the host."""
        end = self.ends[0]
        end.set_capture(path)
        try:
            yield path
        finally:
            if end.guest.alive:
                end.set_capture(None)

    def close(self) -> None:
        for interface in self.ends:
            interface.end.close()

    def _set_link(self, up: bool) -> None:
        self.plugged = up
        for end in self.ends:
            end.set_link(up)
        for end in self.ends:
            if end.name:
                end.guest.wait_for_file(f"/sys/class/net/{end.name}/operstate",
                                        "^up$" if up else "^down$")


class SwitchCable(Cable):
    """From a guest to a switch, whose network is that of cable 1.

    The Mth guest's interfaces have the host numbers M, 10 + M and so on.
    """

    def __init__(self, guest: "Guest") -> None:
        self.plugged = True
        end, self.far_end = socket.socketpair()
        self.ends = [_plug_into(guest, 1, 10 * len(guest.interfaces) + guest.number, end)]
