# SPDX-License-Identifier: GPL-2.0
"""Judging captured RoCE v2 packets with decoders that are not ours."""

import collections
import contextlib
import subprocess
import zlib

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

ROCE_PORT = 4791
ETHERNET_HEADER = 14
NOTE_SEVERITY = 0x400000

Packet = collections.namedtuple("Packet", "number source opcode complaints")


def decode(pcap, wanted=f"udp.dstport == {ROCE_PORT}"):
    """The packets of a capture that a display filter wants, as tshark sees them."""
    fields = ["frame.number", "ip.src", "ipv6.src", "infiniband.bth.opcode",
              "_ws.expert.severity", "_ws.expert.message"]
    rows = subprocess.run(
        ["tshark", "-n", "-r", pcap, "-Y", wanted,
         "-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE",
         # RoCE v2 leaves the UDP checksum zero, on IPv6 too.
         "-o", "udp.ignore_ipv6_zero_checksum:TRUE",
         "-T", "fields", *(f"-e{name}" for name in fields)],
        check=True, capture_output=True, text=True).stdout.splitlines()
    packets = []
    for row in rows:
        number, ipv4, ipv6, opcode, severities, messages = row.split("\t")
        serious = any(int(level) >= NOTE_SEVERITY for level in severities.split(",") if level)
        packets.append(Packet(int(number), ipv4 or ipv6, int(opcode) if opcode else None,
                              messages if serious else ""))
    return packets


def icrc(frame):
    """The invariant CRC: over all but the fields that a router may change."""
    packet = bytearray(frame[ETHERNET_HEADER:-4])
    if packet[0] >> 4 == 4:
        udp = (packet[0] & 0xf) * 4
        variable = [1, 8, 10, 11]
    else:
        udp = 40
        variable = [1, 2, 3, 7]
        packet[0] |= 0x0f
    for offset in *variable, udp + 6, udp + 7, udp + 12:
        packet[offset] = 0xff
    return zlib.crc32(b"\xff" * 8 + packet).to_bytes(4, "little")


def icrc_by_scapy(frame):
    packet = Ether(frame)
    packet[BTH].icrc = None
    return bytes(packet)[-4:]


def wrong_icrcs(pcap, packets):
    """The packets whose ICRC is wrong.

    scapy is slow and knows IPv4 only, so it sees one such packet of each kind.
    icrc() sees all, and a stock peer's packets among them keep it honest.
    """
    with contextlib.closing(RawPcapReader(str(pcap))) as reader:
        frames = [frame for frame, _ in reader]
    kinds, wrong = set(), []
    for packet in packets:
        frame = frames[packet.number - 1]
        kind = packet.source, packet.opcode, len(frame)
        judges = [icrc] if kind in kinds or ":" in packet.source else [icrc, icrc_by_scapy]
        kinds.add(kind)
        if any(judge(frame) != frame[-4:] for judge in judges):
            wrong.append(packet)
    return wrong
