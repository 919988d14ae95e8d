# SPDX-License-Identifier: GPL-2.0
"""Raw requests to SMC's netlink interfaces, and their replies by the names in <linux/smc.h>."""

import errno
import functools
import re
import socket
import struct
from pathlib import Path

from guests import compile_program

ACK, DUMP, NESTED = 0x4, 0x300, 0x8000
GENERAL, PNET = "SMC_GEN_NETLINK", "SMC_PNETID"

# The numbers come from the system's header. It is older than these.
_NEWER = {"SMC_NLA_LGR_R_": {12: "SNDBUF_ALLOC", 13: "RMB_ALLOC"},
          "SMC_NLA_LGR_R_V2_": {2: "MAX_CONNS", 3: "MAX_LINKS"},
          "SMC_NLA_STATS_T_": {20: "RX_RMB_USAGE", 21: "TX_RMB_USAGE"}}

# For each nest, the first name of the enum that numbers what is in it.
_INSIDE = {
    "SYS_INFO": "SMC_NLA_SYS_", "LGR_SMCR": "SMC_NLA_LGR_R_", "LINK_SMCR": "SMC_NLA_LINK_",
    "DEV_SMCR": "SMC_NLA_DEV_", "STATS": "SMC_NLA_STATS_", "FBACK_STATS": "SMC_NLA_FBACK_STATS_",
    "V2_COMMON": "SMC_NLA_LGR_V2_", "V2": "SMC_NLA_LGR_R_V2_",
    "PORT": "SMC_NLA_DEV_PORT_", "PORT2": "SMC_NLA_DEV_PORT_",
    "SMCD_TECH": "SMC_NLA_STATS_T_", "SMCR_TECH": "SMC_NLA_STATS_T_",
    "TX_RMB_STATS": "SMC_NLA_STATS_RMB_", "RX_RMB_STATS": "SMC_NLA_STATS_RMB_",
    **dict.fromkeys(("TX_RMB_SIZE", "RX_RMB_SIZE", "TXPLOAD_SIZE", "RXPLOAD_SIZE"),
                    "SMC_NLA_STATS_PLOAD_"),
}
_TOP = {"DUMP_UEID": "SMC_NLA_EID_TABLE_", "DUMP_SEID": "SMC_NLA_SEID_",
        "DUMP_HS_LIMITATION": "SMC_NLA_HS_LIMITATION_"}
_TEXTS = {"LOCAL_HOST", "NEG_EID", "PEER_HOST", "PNETID", "IB_DEV", "GID", "PEER_GID", "IB_NAME",
          "PCI_ID", "ENTRY", "NAME", "ETHNAME", "IBNAME"}


@functools.cache
def _enums():
    text = re.sub(r"/\*.*?\*/", "", Path("/usr/include/linux/smc.h").read_text(), flags=re.S)
    enums = []
    for body in re.findall(r"enum\s*{(.*?)}", text, re.S):
        names = re.findall(r"^\s*(\w+)( = 1)?,?\s*$", body.partition("__")[0], re.M)
        enums.append({name: number for number, (name, _) in enumerate(names, bool(names[0][1]))})
    return enums


def _number(name):
    return next(enum[name] for enum in _enums() if name in enum)


def _names(prefix):
    enum = next(enum for enum in _enums()
                if next(iter(enum)).removeprefix(prefix) in ("UNSPEC", "PAD", "VER"))
    return {**{number: name.removeprefix(prefix) for name, number in enum.items()},
            **_NEWER.get(prefix, {})}


class Number(int):
    """Equal to a plain number, but to another Number only if that is as wide."""

    def __new__(cls, raw):
        number = super().__new__(cls, int.from_bytes(raw, "little"))
        number.width = len(raw)
        return number

    def __eq__(self, other):
        return int(self) == other.real and self.width == getattr(other, "width", self.width)

    def __ne__(self, other):
        return not self == other

    __hash__ = int.__hash__


def split(raw):
    """Pairs of an attribute's type, with its flags, and its value."""
    while raw:
        length, kind = struct.unpack_from("HH", raw)
        yield kind, raw[4:length]
        raw = raw[(length + 3) & ~3:]


def _decode(raw, prefix):
    names, found = _names(prefix), {}
    for kind, value in split(raw):
        name = names.get(kind & ~NESTED, kind)
        found[name] = (_decode(value, _INSIDE[name]) if kind & NESTED
                       else value.decode() if name in _TEXTS else Number(value))
    return found


def shape(reply):
    """The attributes and their widths, without their values."""
    if isinstance(reply, dict):
        return {name: shape(value) for name, value in reply.items()}
    return getattr(reply, "width", "text")


@functools.cache
def _probe():
    return compile_program("tests/system/smc/nl_probe.c", "tools/smcctl/netlink.c",
                           "tools/smcctl/genl.c", flags=["-D_GNU_SOURCE"])


def _call(guest, requests, wrapper=()):
    words = [word for family, flags, raw in requests for word in (family, flags, raw.hex())]
    output = guest.run([*wrapper, _probe(), *words]).stdout
    return [(errno.errorcode.get(int(code), "ok"), list(map(bytes.fromhex, replies.split())))
            for replies, code in re.findall(r"(.*?)errno (\d+)\n", output, re.S)]


def _attribute(name, value):
    raw = bytes([value]) if isinstance(value, int) else value.encode() + b"\0"
    return struct.pack("HH", 4 + len(raw), _number(name)) + raw + bytes(-len(raw) % 4)


def ask(guest, *requests, wrapper=()):
    """A request is a command's name, less SMC_NETLINK_, or a pair of one and its attributes.

    Each gives the errno's name or "ok", and the decoded replies.
    """
    raw, prefixes = [], []
    for request in requests:
        name, attributes = (request, {}) if isinstance(request, str) else request
        pnet = name.startswith(PNET)
        prefix = PNET + "_" if pnet else "SMC_NLA_EID_TABLE_"
        dump = not attributes and ("GET" in name or "DUMP" in name)
        body = struct.pack("BBxx", _number(name if pnet else "SMC_NETLINK_" + name), 1)
        body += b"".join(_attribute(prefix + key, value) for key, value in attributes.items())
        raw.append((PNET if pnet else GENERAL, DUMP if dump else ACK, body))
        prefixes.append(prefix if pnet else _TOP.get(name, "SMC_GEN_"))
    return [(status, [{"command": reply[0], **_decode(reply[4:], prefix)} for reply in replies])
            for prefix, (status, replies) in zip(prefixes, _call(guest, raw, wrapper), strict=True)]


def dump(guest, command, nest, wrapper=()):
    ((status, replies),) = ask(guest, command, wrapper=wrapper)
    assert status == "ok", status
    return [reply[nest] for reply in replies if nest in reply]


def diag(guest, port):
    """What smc_diag tells of the sockets of a port, when asked for all that Linux has."""
    ((status, replies),) = _call(guest, [("diag", DUMP, struct.pack("BxxB48x", 43, 0x1f))])
    assert status == "ok", status
    found = []
    for reply in replies:
        family, state, mode, shutdown, local, peer, source, target = struct.unpack_from(
            "!4B2H16s16s", reply)
        if port in (local, peer):
            found.append({"family": family, "state": state, "mode": mode, "shutdown": shutdown,
                          "uid": reply[52:56], "has peer": bool(peer),
                          "addresses": [socket.inet_ntoa(end[:4]) for end in (source, target)],
                          **dict(split(reply[64:]))})
    return sorted(found, key=lambda entry: entry["state"])
