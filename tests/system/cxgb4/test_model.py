# SPDX-License-Identifier: GPL-2.0
"""The model's strictness: each rule is broken once, through cxgb4, and must be named."""

import struct

from .base import HERE, LAST, TWINS, Cxgb4Test

ULPTX, TP, FLOWC, RI_RES = 0x04, 0x05, 0x0a, 0x0c
PASS_OPEN_REQ, CLOSE_CON_REQ, CLOSE_LISTSRV_REQ, TID_RELEASE = 0x01, 0x08, 0x09, 0x1a
TPT, VALID = 0x100000, 1 << 31


def request(opcode, body=b"", count=0, flow=0):
    body += bytes(-len(body) % 16)
    return struct.pack(">IIQ", opcode << 24 | count, flow << 8 | len(body) // 16 + 1, 0) + body


def cpl(opcode, tid, body=bytes(4)):
    return request(TP, struct.pack(">I", opcode << 24 | tid) + body, 4 + len(body))


def write_memory(address, first_word=0, last_word=0):
    return request(ULPTX, struct.pack(">IIIIII", 3 << 24 | 1 << 23, 4, 1, address // 32, 0x81 << 24,
                                      32) + struct.pack(">I20xI4x", first_word, last_word))


def resource(kind, operation, qid):
    return request(RI_RES, struct.pack(">BBxxI40x", kind, operation, qid), 1)


BROKEN = (
    ("wr-opcode", "control", request(0x3f)),
    ("wr-size", "control", request(TP, bytes([PASS_OPEN_REQ, 0, 4, 0]), 4)),
    ("wr-queue tid-state", "control", cpl(CLOSE_CON_REQ, 7)),
    ("tid-state", "control", cpl(TID_RELEASE, 7)),
    ("tid-state", "offload", request(FLOWC, flow=7)),
    ("stid-unknown", "control", cpl(CLOSE_LISTSRV_REQ, 1030, b"\x80\0\0\0")),
    ("memory-range", "control", write_memory(TPT - 32)),
    ("reserved-bits", "control", write_memory(TPT + 32, last_word=1 << 31)),
    ("queue-number", "control", resource(2, 0, 5)),
    ("queue-ring", "control", resource(2, 0, 2000)),
    ("queue-unknown", "control", resource(2, 1, 2000)),
    ("queue-options", "control", resource(0, 0, 2000)),
)


class Strictness(Cxgb4Test):
    layouts = TWINS,
    runs_on = "stock",
    order = LAST

    def submit(self, queue, work):
        self.a.run(f"echo {work.hex()} >/sys/module/rogue/parameters/{queue}")

    def violations(self):
        return " ".join(each.split(":")[0] for each in self.a.hca.take_violations())

    def test_violations_and_a_leak(self):
        self.discard_guests()
        self.a.run(["insmod", self.a.build_module(f"{HERE}/rogue")])
        for names, queue, work in BROKEN:
            with self.subTest(names):
                self.submit(queue, work)
                self.assertEqual(self.violations(), names)

        self.submit("control", write_memory(TPT + 77 * 32, VALID))
        self.a.run("rmmod rogue iw_cxgb4 cxgb4")
        self.assertRegex("\n".join(self.a.hca.take_violations()), "^leak: .*stag.*(77|0x4d).*$")
