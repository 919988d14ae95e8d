# SPDX-License-Identifier: GPL-2.0
"""The time and the kernel's memory that an object takes, among few and among many."""

import os
import re
import signal
from typing import NamedTuple

from guests import Guest, compile_program

from .rig import Rig

GROWTH = 10
TIMEOUT = 900


class Kind(NamedTuple):
    title: str
    few: int
    has_peer: bool = False


KINDS = {
    "qp": Kind("QP", 500),
    "cm": Kind("CM connection", 500, True),
    "smc": Kind("SMC socket", 500, True),
    "mr": Kind("MiB registered", 64),
}


class Cost(NamedTuple):
    microseconds: float
    # At one end.
    kibibytes: float


def _kernel_kibibytes(guest: Guest) -> int:
    """All that is neither free nor programs' nor files'."""
    info = {name: int(size) for name, size in
            re.findall(r"(?m)^(\w+): +(\d+)", guest.read("/proc/meminfo"))}
    free_on_cpus = sum(map(int, re.findall(r"count: +(\d+)", guest.read("/proc/zoneinfo"))))
    return (info["MemTotal"] - free_on_cpus * os.sysconf("SC_PAGESIZE") // 1024 -
            sum(info[name] for name in ("MemFree", "Active", "Inactive", "Unevictable")))


def measure(rig: Rig, name: str, count: int) -> Cost:
    program = compile_program("tools/benchmark/scale.c", flags=["-lrdmacm", "-libverbs"])
    ends = {rig.client: [program, name, count, rig.client.ipv4]}
    if KINDS[name].has_peer:
        ends = {rig.server: [program, f"{name}-server", count, rig.server.ipv4],
                rig.client: [program, name, count, rig.server.ipv4]}

    processes = [guest.start(argv) for guest, argv in ends.items()]
    for process in processes:
        process.wait_for_output("^ready$")
    before = sum(map(_kernel_kibibytes, ends))
    for process in processes:
        process.signal(signal.SIGUSR1)
    seconds = [float(process.wait_for_output(r"^made in (\S+) s$", TIMEOUT)[1])
               for process in processes[::-1]][0]
    taken = sum(map(_kernel_kibibytes, ends)) - before
    for process in processes:
        process.signal(signal.SIGUSR1)
    for process in processes:
        process.wait(TIMEOUT)
    return Cost(seconds * 1e6 / count, taken / len(ends) / count)
