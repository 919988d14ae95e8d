# SPDX-License-Identifier: GPL-2.0
"""CLC messages made by hand, and a peer that sends them as they are."""

import functools
import socket
import struct

from guests import compile_program

# On the cable's subnet, and no guest's own.
STRANGER = "192.168.1.77"

EYE = "SMCR".encode("cp500")
PROPOSAL, ACCEPT, CONFIRM, DECLINE = range(1, 5)
SMCR, SMCD, NEITHER, BOTH = range(4)
GID = bytes(10) + b"\xff\xff" + socket.inet_aton(STRANGER)
V1_GID = socket.inet_pton(socket.AF_INET6, "fe80::2:2ff:fe02:202")


def message(kind, flags, body, trailer=EYE):
    return EYE + struct.pack(">BHB", kind, len(body) + 12, flags) + body + trailer


def proposal(eid, flags=0x22, offset=None, eids=1, max_conns=255, max_links=2, release=1,
             subnet="192.168.1.0", trailer=EYE):
    """The low bits of the flags say which parts there are, as Linux lays them out."""
    v1, v2 = flags & 3, flags >> 2 & 3 if flags >> 4 > 1 else NEITHER
    prefix = struct.pack(">4sB3x", socket.inet_aton(subnet), 24) if v1 != NEITHER else b""
    extension = b""
    if v2 != NEITHER:
        ids = eid.encode().ljust(32) * min(eids, 1)
        smcd = v2 in (SMCD, BOTH)
        extension = struct.pack(">BxxB2xH16sBB14x", eids, release << 4, smcd and 32 + len(ids), GID,
                                max_conns, max_links) + ids + bytes(48 * smcd)
    if offset is None:
        offset = 28 + len(prefix) if extension else 0
    base = struct.pack(">8x16s6xH10xH28x", V1_GID, 40 if prefix else 0, offset)
    return message(PROPOSAL, flags, base + prefix + extension, trailer)


def offer(kind, eid, flags=0x28, index=1, mtu=3, release=1, max_conns=255, max_links=2,
          direct=True):
    """An Accept or a Confirm. The flags have the version, first contact (8) and SMC-D (1)."""
    body = struct.pack(">8x16s6s3sIBIBxQ4x", GID if flags >> 4 > 1 else V1_GID, b"\x02" * 6,
                       b"\0\0\x42", 1, index, 1, mtu, 0x1000)
    if flags >> 4 > 1:
        body += eid.encode().ljust(32) + bytes(8)
    if flags >> 4 > 1 and flags & 8:
        body += struct.pack(">BB34x", direct << 7, 0x20 | release)
        body += struct.pack("BB14x", max_conns, max_links) if release else b""
    return message(kind, flags, body)


first_confirm = functools.partial(offer, CONFIRM)
accept = functools.partial(offer, ACCEPT)
decline = message(DECLINE, 0x10, struct.pack(">8xI4x", 0x03000000))


def outcome(line):
    """A line of the peer's output, in words."""
    if not line.startswith(EYE.hex()):
        return line
    reply = bytes.fromhex(line)
    return {PROPOSAL: "proposal", ACCEPT: "accept", CONFIRM: "confirm",
            DECLINE: f"decline {reply[16:20].hex()}"}[reply[4]]


def terms(line):
    """Of a first Accept or Confirm: the version and, from 2.1 on, the link group's limits."""
    reply = bytes.fromhex(line)
    release = reply[105] & 15
    return (f"{reply[7] >> 4}.{release}", *reply[140:142 if release else 0])


@functools.cache
def _program():
    return compile_program("tests/system/smc/clc_peer.c", flags=["-D_GNU_SOURCE"])


def _start(guest, role, target, port, steps):
    mac = guest.run("cat /sys/class/net/eth0/address").stdout.strip()
    target.run(["ip", "neigh", "replace", STRANGER, "dev", "eth0", "lladdr", mac])
    return guest.start([_program(), role, STRANGER, target.ipv4, port,
                        *(step.hex() if isinstance(step, bytes) else step for step in steps)])


def start_client(client, server, port, *steps):
    """Steps are bytes to send, "reply", "again" for another connection, and "pause"."""
    return _start(client, "connect", server, port, steps)


def start_echoer(server, client, port, *steps):
    """A server that echoes the SMC option."""
    echoer = _start(server, "accept", client, port, steps)
    echoer.wait_for_output("^listening$")
    return echoer
