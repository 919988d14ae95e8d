# SPDX-License-Identifier: GPL-2.0
"""CLC messages made by hand, and a client that sends them as they are."""

import functools
import socket
import struct

from guests import compile_program

# On the cable's subnet, and no guest's own.
STRANGER = "192.168.1.77"

EYE = "SMCR".encode("cp500")
PROPOSAL, ACCEPT, CONFIRM, DECLINE = range(1, 5)
GID = bytes(10) + b"\xff\xff" + socket.inet_aton(STRANGER)


def message(kind, flags, body, trailer=EYE):
    return EYE + struct.pack(">BHB", kind, len(body) + 12, flags) + body + trailer


def proposal(eid, flags=0x22, offset=28, eids=1, max_conns=255, trailer=EYE):
    extension = struct.pack(">BxxB4x16sBB14x", eids, 0x10, GID, max_conns, 2)
    return message(PROPOSAL, flags, bytes(42) + struct.pack(">H28x", offset) + extension
                   + eid.encode().ljust(32), trailer)


def first_confirm(eid, index=1, mtu=3):
    body = struct.pack(">8x16s6s3sIBIBxQ4x32s8x", GID, b"\x02" * 6, b"\0\0\x42", 1, index, 1,
                       mtu, 0x1000, eid.encode().ljust(32))
    return message(CONFIRM, 0x28, body + struct.pack(">BB34xBB14x", 0x80, 0x21, 255, 1))


def outcome(line):
    """A line of the client's output, in words."""
    if not line.startswith(EYE.hex()):
        return line
    reply = bytes.fromhex(line)
    return {ACCEPT: "accept", DECLINE: f"decline {reply[16:20].hex()}"}[reply[4]]


@functools.cache
def _program():
    return compile_program("tests/system/smc/clc_client.c")


def start_client(client, server, port, *steps):
    """Steps are bytes to send, "reply" and "pause"."""
    return client.start([_program(), STRANGER, server.ipv4, port,
                         *(step.hex() if isinstance(step, bytes) else step for step in steps)])
