# SPDX-License-Identifier: GPL-2.0
"""Runs the same operations on the stock provider and on ours, and traces both.

Two guests without a cable have adapters with the same serial number, so that their addresses
are the same too. Each talks to itself. Port 1 is InfiniBand, and port 2 is Ethernet.
"""

import os
import re

from guests import GuestConfig, HcaConfig, Lab, compile_program
from guests.modules import build_for_test

from . import traces

HERE = "tests/system/mlx4/comparison"

# No subnet manager can reach a port without a cable, so its agent is told directly. The
# provider is then unloaded, so that its loading can be traced with every address in place.
SET_UP = """set -e
modprobe -a mlx4_ib ib_umad
ibportstate -C mlx4_0 -P 1 -D 0 1 lid 0x42
rmmod mlx4_ib
modprobe 8021q
ip link set eth0 up
ip address add 192.0.2.1/24 dev eth0
ip address add 2001:db8::1/64 dev eth0 nodad
ip link add link eth0 name tagged up type vlan id 345
ip address add 198.51.100.1/24 dev tagged
echo 1 >/proc/sys/vm/nr_hugepages
"""

# A port, and the address and type of a GID.
ROUTES = {
    "ib": (1, None, None),
    "roce-v1": (2, "192.0.2.1", "v1"),
    "roce-v1-ipv6": (2, "2001:db8::1", "v1"),
    "roce-v1-vlan": (2, "198.51.100.1", "v1"),
    "roce-v2": (2, "192.0.2.1", "v2"),
    "roce-v2-ipv6": (2, "2001:db8::1", "v2"),
    "roce-v2-vlan": (2, "198.51.100.1", "v2"),
}

# libmlx4 leaves parts of an address handle as malloc() gave them.
STEADY_MALLOC = "GLIBC_TUNABLES=glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"


def _gid_index(guest, port, address, kind):
    if not address:
        return 0
    guest.wait_until(lambda: address in guest.gids(port=port, kind=kind),
                     f"a RoCE {kind} GID for {address}", 30)
    return guest.gids(port=port, kind=kind)[address]


def _run(lab, command):
    """In both guests at once. The command may be a function of the guest."""
    return [run.wait().stdout for run in [
        guest.start(command(guest) if callable(command) else command) for guest in lab.guests]]


def _record(lab, name, command, in_process=False):
    """The command prints the names of its steps."""
    with lab.guests[0].hca.tracing(*traces.KINDS) as stock, \
            lab.guests[1].hca.tracing(*traces.KINDS) as ours:
        outputs = _run(lab, command)
    cut = [traces.steps(records, re.findall(r"(?m)^> (\S+)", output), in_process)
           for records, output in zip((stock, ours), outputs)]
    return [(f"{name}/{pair[0].name}", *pair) for pair in zip(*cut, strict=True)]


def record(variant):
    """For each step: where it is, what stock did in it, and what we did."""
    stacks = "stock", os.environ.get("VERBENA_STACK", "verbena")
    adapter = HcaConfig("mlx4", variant, ("ib", "eth"), ("--serial", "1"))
    program = compile_program(f"{HERE}/user_verbs.c", flags=["-libverbs"])
    modules = {stack: build_for_test(f"{HERE}/module", stack) for stack in stacks}
    with Lab(*(GuestConfig(stack, hca=adapter) for stack in stacks), cables=0) as lab:
        _run(lab, SET_UP)
        steps = _record(lab, "load", "modprobe -a mlx4_ib ib_uverbs")
        for route, (port, address, kind) in ROUTES.items():
            if kind == "v2" and variant == "plain":
                continue
            index = {guest: _gid_index(guest, port, address, kind) for guest in lab.guests}
            steps += _record(lab, f"user/{route}", lambda guest: [
                "env", STEADY_MALLOC, program, port, index[guest]], in_process=True)
            steps += _record(lab, f"kernel/{route}", lambda guest: (
                f"insmod {modules[guest.stack]} port={port} gid_index={index[guest]} && "
                "cat /sys/module/kernel_verbs/parameters/steps && rmmod kernel_verbs || "
                "{ dmesg | tail >&2; false; }"))
        steps += _record(lab, "unload", "rmmod mlx4_ib")
        lab.check()
    return steps
