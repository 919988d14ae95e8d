# SPDX-License-Identifier: GPL-2.0
"""No uninitialised byte reaches the wire: the kernel poisons free memory, and we look for that."""

import contextlib
import re

from guests import GuestConfig, scenarios
from scapy.utils import RawPcapReader

from ..wire import ETHERNET_HEADER, ROCE_PORT
from .base import FaultTest

# That of a slab's objects, and that of pages.
POISON = re.compile(rb"\x6b{4}|\x5a{4}|\xaa{4}")
UDP = ETHERNET_HEADER + 20
BTH = UDP + 8


def padding(frame):
    if frame[UDP + 2:UDP + 4] != ROCE_PORT.to_bytes(2):
        return b""
    return frame[-4 - (frame[BTH + 1] >> 4 & 3):-4]


class Poison(FaultTest):
    stacks = GuestConfig(append="slub_debug=P page_poison=1"), "stock"

    def test_none_is_sent(self):
        with self.lab.cables[0].capture(self.lab.share / "poison.pcap") as pcap:
            scenarios.pingpong(self.a, self.b, "ud", rounds=3, size=61)
            for server, client in (self.a, self.b), (self.b, self.a):
                scenarios.rping(server, client, rounds=2, size=1025)
                scenarios.smc_transfer(server, client, self.lab.share, size=1001)
        ours = bytes.fromhex(self.a.interfaces[0].mac.replace(":", ""))
        with contextlib.closing(RawPcapReader(str(pcap))) as reader:
            frames = [frame for frame, _ in reader if frame[6:14] == ours + b"\x08\x00"]
        self.assertEqual(set(b"".join(map(padding, frames))), {0})
        self.assertEqual([frame.hex() for frame in frames if POISON.search(frame)], [])
