# SPDX-License-Identifier: GPL-2.0
"""A network namespace that stands in for a guest in the scenarios."""

import ipaddress
import re

from guests import smcctl
from guests.process import TIMEOUT

# Each gives the namespaces left and right an interface called link0.
VETH = "ip -n left link add link0 type veth peer link0 netns right"
MACVLAN = """for name in left right; do
    ip link add link eth0 name link0 netns $name type macvlan mode bridge || exit; done"""
BRIDGE = """ip link add name switch up type bridge && for name in left right; do
    ip link add name to-$name up master switch type veth peer link0 netns $name || exit; done"""


class Container:
    def __init__(self, guest, name, ipv4):
        guest.run(f"ip netns add {name} && ip -n {name} link set lo up")
        self.guest, self.name, self.ipv4 = guest, name, ipv4
        self.rdma_device = name

    def __getattr__(self, name):
        return getattr(self.guest, name)

    def __str__(self):
        return f"namespace {self.name} of {self.guest}"

    def start(self, command):
        words = ["sh", "-c", command] if isinstance(command, str) else command
        return self.guest.start(["ip", "netns", "exec", self.name, *words])

    def run(self, command, timeout=TIMEOUT, check=True):
        return self.start(command).wait(timeout, check)

    def gids(self, device="", port=1, kind=""):
        table = f"/sys/class/infiniband/{device or self.rdma_device}/ports/{port}/gids"
        found = {}
        for index, text in re.findall(r"(?m)^(\d+):(.*)", self.run(
                f"cd {table} && grep -s . [0-9] 1[0-5]", check=False).stdout):
            gid = ipaddress.IPv6Address(text)
            if not gid.is_unspecified:
                found.setdefault(str(gid.ipv4_mapped or gid), int(index))
        return found

    def connect(self, interface, device=None):
        """Give an interface the address, and make an rxe device on it unless one is named."""
        self.rdma_device = device or self.name
        self.run(f"ip address add {self.ipv4}/24 dev {interface} && "
                 f"ip link set {interface} up && {smcctl()} eid add VERBENA" +
                 ("" if device else f" && rdma link add {self.name} type rxe netdev {interface}"))

    def wait_until_active(self):
        self.wait_until(lambda: self.ipv4 in self.gids() and "ACTIVE" in self.run(
            f"rdma link show {self.rdma_device}/1").stdout, "its port", 30)

    def delete(self):
        self.guest.run(["ip", "netns", "delete", self.name])
