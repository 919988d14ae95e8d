# SPDX-License-Identifier: GPL-2.0
"""Link groups with two links, of which one fails while every connection is busy.

As a rule each guest is the server of one group and the client of another.
"""

import re
import signal

from guests import GuestConfig, HcaConfig, Switched, compile_program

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
BOTH = "eth0 eth1"
PATIENCE = 25


def groups(guest):
    """Of each group in use: its line in `smcctl links`, and its active links' interfaces."""
    found = [(text.splitlines()[0], sorted(re.findall(r": active, \S+ on (\w+),", text)))
             for text in guest.run([smcctl(), "links"]).stdout.split("group ")[1:]]
    return [(line, links) for line, links in found if not line.endswith("connections 0")]


class FailoverTest(base.SmcTest):
    cables = 2
    version = 2

    def join_network(self, guest, *ports):
        guest.run([smcctl(), "pnet", "add", PNETID, "eth0", *ports])

    def start_traffic(self, idle=0, roles=()):
        pump = compile_program("tests/system/smc/pump.c", flags=["-D_GNU_SOURCE"])
        self.pumps = []
        self.roles = roles or self.each_as_server()
        for server, client in self.roles:
            port = new_port()
            serving, calling = ([f"{send}:{receive}" for send, receive in rates]
                                for rates in zip(*BUSY, *[IDLE] * idle))
            self.pumps.append(server.start([pump, "listen", port, *serving]))
            self.pumps[-1].wait_for_output("^listening$")
            self.pumps.append(client.start([pump, server.ipv4, port, *calling]))
        self.assert_flowing()
        for guest in self.guests:
            lines = [line for line, _ in groups(guest)]
            self.assertEqual(len(lines), len(self.roles), lines)
            for line in lines:
                self.assertIn(f"version {self.version}", line)
                self.assertRegex(line, f"connections {len(BUSY) + idle}$")

    def assert_flowing(self):
        for pump, rounds in [(pump, pump.stdout.count("round")) for pump in self.pumps]:
            pump.wait_for_output(f"^round {rounds + ROUNDS}$", PATIENCE)

    def finish_traffic(self):
        """The pumps have checked each byte, and here we see that none is missing at the end."""
        for pump in self.pumps:
            pump.signal(signal.SIGUSR1)
        totals = [re.findall(r"totals (\d+) (\d+)", pump.wait().stdout) for pump in self.pumps]
        for served, called in zip(totals[::2], totals[1::2]):
            self.assertGreaterEqual(len(served), len(BUSY))
            self.assertEqual(served, [pair[::-1] for pair in called])
        for guest in self.guests:
            guest.wait_until(lambda: not groups(guest), "the connections to go", PATIENCE)

    def await_links(self, *wanted):
        """For each guest, the interfaces of each group's links, as in "eth0 eth1"."""
        for guest, interfaces in zip(self.guests, wanted):
            each = [interfaces.split()] * len(self.roles)
            guest.wait_until(lambda: [links for _, links in groups(guest)] == each or
                             any(pump.status for pump in self.pumps),
                             f"each group to have links on {interfaces}", PATIENCE)

    def survive(self, fail, recover, meanwhile, usually=(BOTH, BOTH)):
        self.await_links(*usually)
        fail()
        self.await_links(*meanwhile)
        self.assert_flowing()
        recover()
        self.await_links(*usually)

    def survive_cut(self, number, *links):
        cable = self.lab.cables[number]
        self.survive(cable.pull, cable.plug, *links)


class OverSoftwareRoce:
    def prepare(self):
        super().prepare()
        for guest in self.guests:
            guest.add_rxe("rxe1", "eth1")
            self.join_network(guest, "rxe0", "rxe1")

    def test_either_cable_is_cut_again_and_again(self):
        # More buffers than a link registers at one go, and than a short message lists.
        self.start_traffic(idle=35)
        # After the first, each cut hits the link that all connections have just moved to.
        for number in 0, 1, 0, 1:
            self.survive_cut(number, [f"eth{1 - number}"] * 2)
        self.finish_traffic()

    def survive_other_failures(self, roles):
        address = f"{self.a.ipv4}/24 dev eth0"
        self.start_traffic(roles=roles)
        for fail, recover, left in [
            (f"ip address del {address}", f"ip address add {address}", "eth1"),
            ("rdma link del rxe1", "rdma link add rxe1 type rxe netdev eth1", "eth0"),
            # No port notices this.
            ("tc qdisc add dev eth0 root netem loss 100%", "tc qdisc del dev eth0 root", "eth1"),
        ]:
            self.survive(lambda: self.a.run(fail), lambda: self.a.run(recover), [left] * 2)
        self.finish_traffic()


class FailoverWithStock(OverSoftwareRoce, FailoverTest):
    def prepare(self):
        super().prepare()
        # Linux takes a second port only if its interface has an address on TCP's subnet.
        self.b.run("ip address add 192.168.1.102/24 dev eth1 noprefixroute")

    def test_link_fails_in_other_ways(self):
        # On software RoCE, a Linux server never replaces a link that only its client saw fail.
        self.survive_other_failures([(self.a, self.b)])


class FailoverBetweenVerbenas(OverSoftwareRoce, FailoverTest):
    stacks = base.BOTH_OURS

    def test_link_fails_in_other_ways(self):
        self.survive_other_failures(self.each_as_server())


class OverVersion1(FailoverTest):
    """ConnectX-3 adapters that have RoCE v1 only, on a switch."""

    version = 1

    def prepare(self):
        super().prepare()
        for guest in self.guests:
            guest.run("echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore")
            self.join_network(guest, *(f"mlx4_0/{nic.port}" for nic in guest.interfaces))


def with_adapters(*stacks):
    return tuple(GuestConfig(stack, hca=HcaConfig("mlx4", "plain", ("eth", "eth")))
                 for stack in stacks)


class FailoverOfVersion1WithStock(OverVersion1):
    """Linux takes no second port of the same adapter, so its one port faces both of ours."""

    stacks = with_adapters("verbena", "stock")
    cables = Switched((2, 1))

    def test_either_cable_is_cut_again_and_again(self):
        # Their keys take several continuations.
        self.start_traffic(idle=4)
        for number in 0, 1, 0:
            self.survive_cut(number, (f"eth{1 - number}", "eth0"), (BOTH, "eth0 eth0"))
        self.finish_traffic()


class FailoverOfVersion1BetweenVerbenas(OverVersion1):
    stacks = with_adapters(*base.BOTH_OURS)
    cables = Switched((2, 2))

    def test_asymmetric_link_stands_in_until_the_cable_is_back(self):
        self.start_traffic(idle=4)
        self.survive_cut(0, ("eth1 eth1", BOTH))
        self.survive_cut(3, (BOTH, "eth0 eth0"))
        self.finish_traffic()
