# SPDX-License-Identifier: GPL-2.0
"""Data over SMC-R, and the link groups that carry it."""

import time

from guests import scenarios

from . import base
from .base import MIB, await_pause, resume

IDLE_SECONDS = 60


class LeavesConnectionsIdle(base.SmcTest):
    """The first such class of a boot opens them, so that other tests fill the minute."""

    def prepare(self):
        super().prepare()
        if hasattr(self.lab, "idle"):
            return
        # Each VLAN has link groups of its own. On the second, the peer is its own gateway.
        for guest, peer in self.each_as_server():
            us, them = guest.number, peer.number
            guest.run(f"""set -e
                for id in 5 6; do ip link add link eth0 name v$id up type vlan id $id; done
                ip addr add 10.5.0.{us}/24 dev v5
                ip addr add 10.6.{us}.1/24 dev v6
                ip route add 10.6.{them}.0/24 via 10.6.{them}.1 dev v6 onlink""")
            wanted = {f"10.5.0.{us}", f"10.6.{us}.1"}
            guest.wait_until(lambda: wanted <= guest.gids().keys(), "the VLANs' GIDs")

        script = "exchange 50000 50000; pause; exchange 200000 200000; sums; close"
        idle = [self.connect(server, client, script, script, f"10.5.0.{server.number}")
                for server, client in self.each_as_server()]
        for ends in idle:
            await_pause(*ends)
        self.lab.idle = time.monotonic(), idle


class TransfersWithStock(LeavesConnectionsIdle):
    order = base.FIRST

    def test_large_transfer_each_way(self):
        for server, client in self.each_as_server():
            self.assert_same_data(*self.connect(
                server, client, f"exchange {2 * MIB} 0; exchange 0 {2 * MIB}; sums; close",
                f"exchange 0 {2 * MIB}; exchange {2 * MIB} 0; sums; close"))

    def test_awkward_sizes(self):
        sizes = (1, 1), (300, 1), (4097, 13), (65535, 4095), (65537, 65537), (200003, 16385)
        script = "".join(f"exchange {size} {size} {chunk};" for size, chunk in sizes)
        script += "sums; close"
        # The rings of a direction are equal, then differ each way.
        for setup in "", "set rcvbuf 8000", "set sndbuf 8000; set rcvbuf 200000":
            for server, client in self.each_as_server():
                self.assert_same_data(*self.connect(server, client, script, script, setup=setup))

    def test_twenty_at_once(self):
        for server, client in self.each_as_server():
            self.transfer_at_once(server, client, 20)

    def test_routed(self):
        for server, client in self.each_as_server():
            self.transfer(server, client, address=f"10.6.{server.number}.1")


class IdleWithStock(LeavesConnectionsIdle):
    order = base.LATE

    def test_used_again_after_an_idle_minute(self):
        since, connections = self.lab.idle
        time.sleep(max(0, since + IDLE_SECONDS - time.monotonic()))
        for ends in connections:
            resume(*ends)
            self.assert_same_data(*ends)
        # By now we have deleted the keys of the first tests' buffers.
        for server, client in self.each_as_server():
            self.transfer(server, client)


class TransfersBetweenVerbenas(base.SmcTest):
    stacks = base.BOTH_OURS

    def test_transfer_by_an_unmodified_program(self):
        for server, client in self.each_as_server():
            scenarios.smc_transfer(server, client, self.lab.share, 2 * MIB)

    def test_a_burst_shares_a_link(self):
        self.transfer(self.a, self.b)
        links = self.a.run("rdma resource show qp").stdout.count("type RC")
        self.assertGreater(links, 0)
        self.transfer_at_once(self.a, self.b, 20)
        self.assertEqual(self.a.run("rdma resource show qp").stdout.count("type RC"), links)

    def test_port_goes_down_and_up(self):
        script = "pause; exchange 100000 100000; sums; close"
        ends = self.connect(self.a, self.b, script, script)
        await_pause(*ends)
        for change, state in (self.lab.cables[0].pull, "DOWN"), (self.lab.cables[0].plug, "ACTIVE"):
            change()
            for guest in self.guests:
                guest.wait_for_file("/sys/class/infiniband/rxe0/ports/1/state", state)
        resume(*ends)
        self.assert_same_data(*ends)
        self.transfer(self.b, self.a)
