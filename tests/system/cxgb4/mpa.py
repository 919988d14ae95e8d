# SPDX-License-Identifier: GPL-2.0
"""iWARP on the wire, as RFCs 5040, 5041, 5044 and 6581 have it, for a peer that gets it wrong."""

import functools
import re
import struct
from typing import NamedTuple

from guests import compile_program

from .base import HERE

REQUEST, REPLY = b"MPA ID Req Frame", b"MPA ID Rep Frame"
CRC, REJECT, ENHANCED = 0x40, 0x20, 0x10
# Beside IRD, and beside ORD.
PEER_TO_PEER = 0x8000
WRITE_FIRST, READ_FIRST = 0x8000, 0x4000
WRITE, READ_REQUEST, READ_RESPONSE, SEND, TERMINATE = 0, 1, 2, 3, 7


def frame(key, data=b"", flags=CRC, revision=1, length=None):
    return key + struct.pack(">BBH", flags, revision, length or len(data)) + data


def enhanced(key, ird, ord_, data=b"", flags=CRC):
    return frame(key, struct.pack(">HH", ird, ord_) + data, flags | ENHANCED, 2)


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82f63b78 * (crc & 1)
    return struct.pack("<I", crc ^ 0xffffffff)


def fpdu(segment):
    framed = struct.pack(">H", len(segment)) + segment + bytes(-(len(segment) + 2) % 4)
    return framed + crc32c(framed)


def tagged(opcode, stag, offset, data=b""):
    return fpdu(struct.pack(">BBIQ", 0xc1, 0x40 | opcode, stag, offset) + data)


def untagged(opcode, data, msn=1, offset=0, control=0x41):
    queue = {READ_REQUEST: 1, TERMINATE: 2}.get(opcode, 0)
    return fpdu(struct.pack(">BBIIII", control, 0x40 | opcode, 0, queue, msn, offset) + data)


def read_request(stag, offset, size):
    return untagged(READ_REQUEST, struct.pack(">IQIIQ", 0x100, 0, size, stag, offset))


def opcodes(stream):
    """Those of a run of FPDUs, each of which must have a right CRC."""
    found = []
    while stream:
        segment = stream[2:2 + int.from_bytes(stream[:2], "big")]
        whole = fpdu(segment)
        if not stream.startswith(whole):
            raise ValueError(f"not an FPDU: {stream.hex()}")
        found.append(segment[1] & 0xf)
        stream = stream[len(whole):]
    return found


@functools.cache
def _program():
    return compile_program(f"{HERE}/peer.c")


class Outcome(NamedTuple):
    # What each step that receives got.
    got: list
    # "closed" or "reset".
    ending: str


class Peer:
    """Runs the steps of peer.c. Bytes are sent, and a number receives so many."""

    def __init__(self, guest, address, port, *steps):
        self.process = guest.start([_program(), address, port, *map(self._word, steps)],
                                   terminal="ask" in steps)
        if steps[0] == "listen":
            self.process.wait_for_output("^listening", 30)

    @staticmethod
    def _word(step):
        if isinstance(step, bytes):
            return f"send={step.hex()}"
        return f"take={step}" if isinstance(step, int) else step

    def got(self, index):
        found = self.process.wait_for_output(rf"(?:^got \w*\s+){{{index}}}^got (\w*)\r?\n", 30)
        return bytes.fromhex(found[1])

    def answer(self, step):
        self.process.type(self._word(step).encode() + b"\n")

    def finish(self):
        said = self.process.wait(30).output
        return Outcome([bytes.fromhex(each) for each in re.findall(r"(?m)^got (\w*)", said)],
                       "".join(re.findall(r"(?m)^(closed|reset)\b", said)[-1:]))


HELLO = enhanced(REQUEST, 4, 2, b"hello")
# The length of each of the endpoint's frames, with IRD and ORD.
REQUEST_SIZE, REPLY_SIZE = 24 + len("hello"), 24 + len("welcome")
WHERE = struct.pack("<IIQ", 0x77686572, 0, 0)
ECHO_SIZE = len(untagged(SEND, WHERE))


def offend(server, guest, make):
    """Ask for the server's window, then send what make(stag, address) gives."""
    peer = Peer(guest, server.address, server.port, "connect", HELLO, REPLY_SIZE,
                untagged(SEND, WHERE), ECHO_SIZE, "ask", "wait")
    _, stag, address = struct.unpack("<IIQ", peer.got(1)[20:36])
    peer.answer(make(stag, address))
    return peer.finish()


def bad_crc(stag, address):
    whole = tagged(WRITE, stag, address, b"data")
    return whole[:-1] + bytes([whole[-1] ^ 1])
