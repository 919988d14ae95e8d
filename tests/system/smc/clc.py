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
    return message(PROPOSAL, flags, struct.pack(">30xH10xH28x", 40 if prefix else 0, offset)
                   + prefix + extension, trailer)


def first_confirm(eid, index=1, mtu=3, max_links=2):
    body = struct.pack(">8x16s6s3sIBIBxQ4x32s8x", GID, b"\x02" * 6, b"\0\0\x42", 1, index, 1,
                       mtu, 0x1000, eid.encode().ljust(32))
    return message(CONFIRM, 0x28, body + struct.pack(">BB34xBB14x", 0x80, 0x21, 255, max_links))


def outcome(line):
    """A line of the client's output, in words."""
    if not line.startswith(EYE.hex()):
        return line
    reply = bytes.fromhex(line)
    return {ACCEPT: "accept", DECLINE: f"decline {reply[16:20].hex()}"}[reply[4]]


@functools.cache
def _program():
    return compile_program("tests/system/smc/clc_peer.c", flags=["-D_GNU_SOURCE"])


def _start(guest, role, target, port, steps):
    target.run(["ip", "neigh", "replace", STRANGER, "dev", "eth0",
                "lladdr", guest.interfaces[0].mac])
    return guest.start([_program(), role, STRANGER, target.ipv4, port,
                        *(step.hex() if isinstance(step, bytes) else step for step in steps)])


def start_client(client, server, port, *steps):
    """Steps are bytes to send, "reply", "again" for another connection, and "pause"."""
    return _start(client, "connect", server, port, steps)


def start_echoer(server, client, port, *steps):
    """A server at STRANGER that echoes the SMC option."""
    echoer = _start(server, "accept", client, port, steps)
    echoer.wait_for_output("^listening$")
    return echoer
