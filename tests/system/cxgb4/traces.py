# SPDX-License-Identifier: GPL-2.0
"""Makes two traces of the T5 model comparable."""

import collections
import ipaddress
import re

KINDS = "cpl", "wr", "wqe", "stag"

# A driver keeps its order within each of these, but not between them.
OBJECTS, LISTENER, CONNECTION, SENDS, RECEIVES = STREAMS = (
    "objects", "listener", "connection", "sends", "receives")

# The fields that hold the number of an object, by its kind.
NUMBERS = {
    "queue": r"qp|[sr]q\.eqid|init\.(qpid|[sr]q_eqid)",
    "cq": r"[csr]q\.iqid|init\.[sr]cqid",
    "pd": r".*\.pdid",
    "next-hop": r"opt0\.l2t_idx",
    "peer-stag": r"write(_cmpl)?\.stag_sink|read\.stag_src",
}
STAGS = r"sge\d+\.stag|read\.stag_sink|(fr|target)\.stag"
PLACES = r".*\.(eqaddr|iqaddr|pbladdr|hwrqaddr|addr0)"
ADDRESSES = r"sge\d+\.to|read\.to_sink|(fr|tpte)\.va"
# The model holds all but the first against its TCP.
SEQUENCE_NUMBERS = r"iss\.high|flowc\.(snd|rcv)nxt|init\.i[sr]s"

# Those below are not allocated: they stand for all memory, or go with an empty message.
FIRST_STAG = 0x100
GUEST_MEMORY, PAGE_SIZE = 1 << 32, 4096
FIRST_EPHEMERAL_PORT = 32768
ATIDS = 1 << 14
# In the units of a write to adapter memory.
STAG_TABLE = range(0x100000 // 32, 0x140000 // 32)


def _stream(record):
    name = record.fields["name"]
    if record.kind == "wqe":
        return RECEIVES if name == "RI_RECV" else SENDS
    if name in ("RI_RES", "ULPTX", "TPTE"):
        return OBJECTS
    return LISTENER if re.match("PASS_OPEN_REQ|CLOSE_LISTSRV_REQ", name) else CONNECTION


class Normaliser:
    """Replaces what allocation or chance decides. Objects are named in the order in which they
    appear, so that a field which points to the wrong one still differs.
    """

    def __init__(self, guest):
        self.host_number = guest.number
        self.names = collections.defaultdict(dict)

    def name(self, kind, number):
        known = self.names[kind]
        return known.setdefault(number, f"{kind}{len(known) + 1}")

    def key(self, index, key):
        return self.name(self.name("stag", index) + "/key", key)

    def ip_address(self, number):
        network = ipaddress.ip_address(number & ~0xff)
        return f"{'own' if number & 0xff == self.host_number else 'other'}@{network}"

    def value(self, fields, field, text):
        if field.endswith("_ip") and int(text, 16):
            return self.ip_address(int(text, 16))
        if field.endswith(".unset"):
            return "any"
        if not text.startswith("0x"):
            return text
        number = int(text, 0)
        if field == "tpte.stagkey" and int(fields["tpte.valid"], 0):
            return self.key(int(fields["target.stag"], 0) >> 8 if "target.stag" in fields
                            else int(fields["index"], 0), number)
        if re.fullmatch(PLACES, field):
            return "allocated"
        if re.fullmatch(SEQUENCE_NUMBERS, field):
            return "random"
        if field == "opt0.l2t_idx" and fields["name"].startswith("PASS_OPEN") or (
                "stag" in field and number < FIRST_STAG):
            return text
        for kind, pattern in NUMBERS.items():
            if re.fullmatch(pattern, field) and (number or kind == "next-hop"):
                return self.name(kind, number)
        if re.fullmatch(STAGS, field):
            return self.key(number >> 8, number & 0xff)
        if field == "index":
            return self.name("stag", number)
        if field == "mem.addr":
            return (self.name("stag", number - STAG_TABLE.start) if number in STAG_TABLE
                    else "allocated")
        if re.fullmatch(ADDRESSES, field) and PAGE_SIZE <= number < GUEST_MEMORY:
            return f"page+{number % PAGE_SIZE:#x}"
        if field.endswith(".local_port"):
            return "ephemeral" if number >= FIRST_EPHEMERAL_PORT else "server's"
        if field.endswith(".peer_port") and number:
            return "server's"
        if field.endswith(".tid") and fields["name"].startswith("ACT_OPEN"):
            return f"queue {number // ATIDS}"
        return text

    def __call__(self, record):
        return record._replace(fields={field: self.value(record.fields, field, text)
                                       for field, text in record.fields.items()})


def streams(guest, records):
    """The records of each stream. cxgb4 writes next hops by itself, whenever ARP has news."""
    normalise = Normaliser(guest)
    return {stream: [normalise(each) for each in records
                     if _stream(each) == stream and each.fields["name"] != "L2T_WRITE_REQ"]
            for stream in STREAMS}
