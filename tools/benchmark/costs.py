# SPDX-License-Identifier: GPL-2.0
"""What a message costs in things that are the same on a real machine, both guests together."""

import re

from guests import Guest

from .rig import Rig
from .works import Work

INSTANCES = "/sys/kernel/tracing/instances"
EVENTS = {
    "wake-ups": ["sched/sched_wakeup"],
    "allocations": ["kmem/kmalloc", "kmem/kmem_cache_alloc", "kmem/mm_page_alloc"],
}
KINDS = ["packets", *EVENTS]
# Counting slows the guests, so this is about a second's worth.
MESSAGES_PER_LEAST = 30


def start_counting(rig: Rig) -> None:
    for guest in rig.lab.guests:
        guest.run("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing")
        for kind, events in EVENTS.items():
            guest.run(" && ".join([f"mkdir {INSTANCES}/{kind}", f"cd {INSTANCES}/{kind}",
                                   *(f"echo 1 >events/{event}/enable" for event in events)]))


def _events(guest: Guest, kind: str) -> int:
    return sum(int(number) for cpu in range(guest.config.cpus) for number in re.findall(
        r"(?m)^(?:entries|overrun): (\d+)",
        guest.read(f"{INSTANCES}/{kind}/per_cpu/cpu{cpu}/stats")))


def _totals(rig: Rig) -> list[int]:
    guests = rig.lab.guests
    return [sum(int(guest.read("/sys/class/net/eth0/statistics/tx_packets")) for guest in guests),
            *(sum(_events(guest, kind) for guest in guests) for kind in EVENTS)]


def per_message(rig: Rig, work: Work) -> list[float]:
    """A short run is taken from a long one, which leaves out starting the programs."""
    short, more = 2 * work.least, MESSAGES_PER_LEAST * work.least
    work.carry(rig, short)
    marks = [_totals(rig)]
    for count in short, short + more:
        work.carry(rig, count)
        marks.append(_totals(rig))
    return [max(last - 2 * middle + first, 0) / more for first, middle, last in zip(*marks)]
