# SPDX-License-Identifier: GPL-2.0
"""Link groups with two links, of which one fails while every connection is busy.

Each guest is the server of one group and the client of another.
"""

import re
import signal

from guests import compile_program

from . import base
from .base import new_port, smcctl

PNETID = "LAB"
ALL, SOME = 16384, 1500
# Bytes a tick that the server sends and receives, then the same for the client.
BUSY = [
    # Data is under way at any time.
    ((SOME, ALL), (SOME, ALL)),
    # The window is full, and the receiver sends nothing but its cursor.
    ((ALL, 0), (0, SOME)),
    ((0, SOME), (ALL, 0)),
]
IDLE = ((0, 0), (0, 0))
# Enough to have used up what the buffers held at the time of a failure.
ROUNDS = 3


def groups(guest):
    """Of each group: its line in `smcctl links`, and the interfaces of its active links."""
    return [(text.splitlines()[0], sorted(re.findall(r": active, \S+ on (\w+),", text)))
            for text in guest.run([smcctl(), "links"]).stdout.split("group ")[1:]]


class FailoverTest(base.SmcTest):
    cables = 2
    version = 2

    def address(self, server):
        return server.ipv4

    def join_network(self, guest, *ports):
        guest.run([smcctl(), "pnet", "add", PNETID, "eth0", "eth1", *ports])

    def start_traffic(self, idle=0):
        pump = compile_program("tests/system/smc/pump.c", flags=["-D_GNU_SOURCE"])
        self.pumps = []
        for server, client in self.each_as_server():
            port = new_port()
            serving, calling = ([f"{send}:{receive}" for send, receive in rates]
                                for rates in zip(*BUSY, *[IDLE] * idle))
            self.pumps.append(server.start([pump, "listen", port, *serving]))
            self.pumps[-1].wait_for_output("^listening$")
            self.pumps.append(client.start([pump, self.address(server), port, *calling]))
        self.assert_flowing()
        for guest in self.a, self.b:
            lines = [line for line, _ in groups(guest)]
            self.assertEqual(len(lines), 2, lines)
            for line in lines:
                self.assertIn(f"version {self.version}", line)
                self.assertRegex(line, f"connections {len(BUSY) + idle}$")

    def assert_flowing(self):
        for pump, rounds in [(pump, pump.stdout.count("round")) for pump in self.pumps]:
            pump.wait_for_output(f"^round {rounds + ROUNDS}$", 60)

    def finish_traffic(self):
        """The pumps have checked each byte, and here we see that none is missing at the end."""
        for pump in self.pumps:
            pump.signal(signal.SIGUSR1)
        totals = [re.findall(r"totals (\d+) (\d+)", pump.wait().stdout) for pump in self.pumps]
        for served, called in totals[:2], totals[2:]:
            self.assertGreaterEqual(len(served), len(BUSY))
            self.assertEqual(served, [pair[::-1] for pair in called])
        for guest in self.a, self.b:
            guest.wait_until(lambda: all(line.endswith("connections 0")
                                         for line, _ in groups(guest)), "the connections to go")

    def await_links(self, *interfaces):
        for guest in self.a, self.b:
            wanted = [self.interfaces_of(guest, interfaces)] * 2
            guest.wait_until(lambda: [links for _, links in groups(guest)] == wanted or
                             any(pump.status for pump in self.pumps),
                             f"two groups with links on {wanted[0]}", 60)

    def interfaces_of(self, guest, ours):
        return list(ours)

    def survive(self, upsets):
        """Each upset is the interface of guest a that fails, and how it fails and recovers."""
        self.await_links("eth0", "eth1")
        for lost, fail, recover in upsets:
            fail()
            self.await_links(*{"eth0", "eth1"} - {lost})
            self.assert_flowing()
            recover()
            self.await_links("eth0", "eth1")

    def cuts(self, count):
        """After the first, each one hits the link that all connections have just moved to."""
        return [(f"eth{turn % 2}", self.lab.cables[turn % 2].pull, self.lab.cables[turn % 2].plug)
                for turn in range(count)]


class OverSoftwareRoce:
    def prepare(self):
        super().prepare()
        for guest in self.guests:
            guest.add_rxe("rxe1", "eth1")
            self.join_network(guest, "rxe0", "rxe1")

    def test_either_cable_is_cut_again_and_again(self):
        # More buffers than a link registers at one go, and than a short message lists.
        self.start_traffic(idle=35)
        self.survive(self.cuts(4))
        self.finish_traffic()

    def test_link_fails_in_other_ways(self):
        def on_a(lost, fail, recover):
            return lost, lambda: self.a.run(fail), lambda: self.a.run(recover)

        address = f"{self.a.ipv4}/24 dev eth0"
        self.start_traffic()
        self.survive([
            on_a("eth0", f"ip address del {address}", f"ip address add {address}"),
            on_a("eth1", "rdma link del rxe1", "rdma link add rxe1 type rxe netdev eth1"),
            # No port notices this.
            on_a("eth0", "tc qdisc add dev eth0 root netem loss 100%",
                 "tc qdisc del dev eth0 root"),
        ])
        self.finish_traffic()


class FailoverWithStock(OverSoftwareRoce, FailoverTest):
    def prepare(self):
        super().prepare()
        # Linux takes a second port only if its interface has an address on TCP's subnet.
        self.b.run("ip address add 192.168.1.102/24 dev eth1 noprefixroute")


class FailoverBetweenVerbenas(OverSoftwareRoce, FailoverTest):
    stacks = base.BOTH_OURS
