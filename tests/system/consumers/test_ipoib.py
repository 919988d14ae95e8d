# SPDX-License-Identifier: GPL-2.0
"""IPoIB on the ConnectX-3 model, against a stock guest."""

import json

from guests import scenarios

from .base import ConsumerTest, OnInfiniBand, unload

IPERF_PORT = 5201


class Ipoib(OnInfiniBand, ConsumerTest):
    order = 1

    def ping(self, network=7, size=56):
        for server, client in self.both_ways():
            for address in f"10.{network}.0.{server.number}", f"fd{network}0::{server.number}":
                # The first may be lost while a group is joined or a path is found.
                ping = ["busybox", "ping", "-c", 1, "-W", 5, "-s", size, address]
                client.wait_until(lambda: not client.run(ping, check=False).status,
                                  f"an answer from {address}", 30)

    def iperf(self):
        for server, client in self.both_ways():
            serving = server.start(["iperf3", "-s", "-1", "-p", IPERF_PORT])
            server.wait_for_port(IPERF_PORT, serving)
            report = client.run(["iperf3", "-c", self.address(server), "-J", "-n", "8M"]).stdout
            serving.wait()
            self.assertGreater(json.loads(report)["end"]["sum_received"]["bytes"], 1 << 20)

    def test_ping(self):
        self.ping()
        self.ping(size=10000)

    def test_iperf3(self):
        self.iperf()

    def test_rping(self):
        for server, client in self.both_ways():
            scenarios.rping(server, client, self.address(server))
            scenarios.rping(server, client, f"fd70::{server.number}")

    def test_connected_mode(self):
        mode = "/sys/class/net/ib0/mode"
        for guest in self.guests:
            self.change(guest, f"echo connected >{mode} && ip link set ib0 mtu 65520",
                        f"echo datagram >{mode} && ip neighbour flush dev ib0")
            guest.run("ip neighbour flush dev ib0")
        self.ping(size=60000)
        self.iperf()
        self.assertRegex(self.a.run("rdma resource show qp").stdout, r"type RC .*ib_ipoib")

    def test_another_partition(self):
        for guest in self.guests:
            self.change(guest, "ip link add link ib0 name other type ipoib pkey 0x8003",
                        "ip link delete other")
            self.bring_up(guest, "other", 8)
        self.ping(network=8)
        for server, client in self.both_ways():
            scenarios.rping(server, client, f"10.8.0.{server.number}")

    def test_pulled_cable(self):
        self.lab.cables[0].pull()
        for guest in self.guests:
            guest.wait_for_file("/sys/class/net/ib0/carrier", "^0$", 60)
        self.lab.cables[0].plug()
        self.lab.subnet.sweep()
        for guest in self.guests:
            guest.wait_for_file("/sys/class/net/ib0/carrier", "^1$", 60)
        self.ping()

    def test_unloading_while_it_is_up(self):
        unload(self.a, "ib_ipoib")
        self.prepare()
        # The hardware address holds the number of a QP, which is new.
        self.b.run("ip neighbour flush dev ib0")
        self.ping()
