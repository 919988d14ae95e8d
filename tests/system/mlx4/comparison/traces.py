# SPDX-License-Identifier: GPL-2.0
"""Cuts a trace of the ConnectX-3 model into steps, in a form that can be compared."""

import collections
import re
from typing import NamedTuple

# What the driver hands to the device, and what that costs.
HANDED_OVER = "qp", "context", "srq", "mpt", "mcg", "gid", "wqe", "receive"
KINDS = *HANDED_OVER, "command", "doorbell"

# mlx4_en asks for these four times a second.
BACKGROUND = "DUMP_ETH_STATS", "QUERY_IF_STAT"

# The fields that hold the number of an object, by its kind.
NUMBERS = {
    "qp": r"qpn|qpc\.(remote_)?qpn|datagram\.qpn|control\.blueflame_qpn|member\d+\.qpn",
    "cq": r"cqn|qpc\.(send|receive)_cq",
    "srq": r"srqn|srqc\.srqn|qpc\.srq",
    "pd": r".*\.pd",
    "uar": r".*\.uar",
    "counter": r"primary\.counter",
}
CREATED_BY = {"RST2INIT_QP": ("qp", "qpn"), "SW2HW_CQ": ("cq", "cqn"), "SW2HW_SRQ": ("srq", "srqn"),
              "SW2HW_MPT": ("mpt", "mpt.key_index")}
KEYS = r".*\.(region_)?key"
# mlx4_core makes the entropy from two QP numbers.
PLACES = r".*\.(mtt|mtt_addr|doorbell|record|page_list|entropy)"
ADDRESSES = r"(data\d+|remote)\.address"
# For a process, these follow from which physical pages it happens to be given.
QUEUE_PAGE_SIZES = r"(qpc|cqc)\.log_page_size"
# The end of the headers of a MAD: the well-known Q_Key, and the source QP.
DETH = r"(.*80010000)(\w{8})"

GUEST_MEMORY = 1 << 32
MULTICAST_QPN = 0xffffff
RESERVED_LKEY = 0x700
UNREAD_COUNTER = 0x7f
HUGE_PAGE_SHIFT = 21


class Step(NamedTuple):
    name: str
    records: list
    costs: collections.Counter


class Normaliser:
    """Replaces what allocation decides. Objects are named in the order in which they appear, so
    that a field which points to the wrong one still differs.
    """

    def __init__(self, in_process):
        self.in_process = in_process
        self.names = {}
        self.counts = collections.Counter()

    def name(self, kind, number):
        if (kind, number) not in self.names:
            self.counts[kind] += 1
            self.names[kind, number] = f"{kind}{self.counts[kind]}"
        return self.names[kind, number]

    def value(self, record, field, text):
        if not text.startswith("0x"):
            return text
        number = int(text, 0)
        if self.in_process and re.fullmatch(QUEUE_PAGE_SIZES, field):
            return "any"
        if field == "mpt.page_shift" and number >= HUGE_PAGE_SHIFT:
            return "huge"
        if not number or (field, number) == ("primary.counter", UNREAD_COUNTER):
            return text
        for kind, pattern in NUMBERS.items():
            if re.fullmatch(pattern, field) and number != MULTICAST_QPN:
                return self.name(kind, number)
        if field == "mpt.key_index":
            return self.name("mpt", number)
        if re.fullmatch(KEYS, field) and number != RESERVED_LKEY:
            return f"{self.name('mpt', number >> 8)}:{number & 0xff}"
        if re.fullmatch(PLACES, field) or field == "index" and record.kind == "mpt":
            return "allocated"
        if re.fullmatch(ADDRESSES, field) and number < GUEST_MEMORY:
            return "allocated"
        return text

    def __call__(self, record):
        if creation := CREATED_BY.get(record.fields.get("command")):
            kind, field = creation
            self.names.pop((kind, int(record.fields[field], 0)), None)
        fields = {}
        for field, text in record.fields.items():
            fields[field] = self.value(record, field, text)
            if field.endswith(".inline") and (deth := re.fullmatch(DETH, text)):
                source = int(deth[2], 16)
                fields[field] = deth[1]
                fields["deth.source_qpn"] = ("own" if source == int(record.fields["qpn"], 0)
                                             else hex(source))
        return record._replace(fields=fields)


def steps(records, names, in_process=False):
    """Step N starts where the first SRQ's limit is set to N. What comes before is "open"."""
    normalise = Normaliser(in_process)
    found = [Step("open", [], collections.Counter())]
    marker = next((each.fields["srqn"] for each in records if each.kind == "srq"), None)
    for record in records:
        fields = record.fields
        if record.kind == "srq" and fields["srqn"] == marker and "limit" in fields:
            found.append(Step(names[int(fields["limit"], 0) - 1], [], collections.Counter()))
        elif record.kind in HANDED_OVER:
            found[-1].records.append(normalise(record))
        elif record.kind == "doorbell":
            found[-1].costs["doorbell " + fields["type"]] += 1
        elif fields["name"] not in BACKGROUND:
            found[-1].costs["command " + fields["name"]] += 1
    if len(found) != len(names) + 1:
        raise ValueError(f"the trace has {len(found) - 1} steps of {len(names)}")
    return found


def cost(step, what):
    return sum(count for name, count in step.costs.items() if name.startswith(what))
