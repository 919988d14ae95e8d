# SPDX-License-Identifier: GPL-2.0
"""Unmodified rdma-core, perftest and SMC-R, with each side as the server."""

from guests import scenarios
from guests.scenarios import Route

from .. import wire
from .base import IB, PLAIN, ROCE, RXE, Mlx4Test

ROCE_MODES = "/sys/kernel/config/rdma_cm/mlx4_0"

# How tshark tells the three kinds of packet.
FILTERS = {
    "v2": "udp.dstport == 4791",
    "v1": "eth.type == 0x8915",
    "ib": "infiniband.lrh && infiniband.bth.destqp > 1",
}


class Traffic(Mlx4Test):
    layouts = RXE, ROCE, IB

    def each_way(self, scenario, *arguments, **options):
        """With two routes, each direction takes another one."""
        for (server, client), route in zip(self.both_ways(), self.layout.routes * 2):
            scenario(server, client, *arguments, route=route, **options)

    # The sizes are odd, so that the last packet of a message needs padding.
    def test_rc_pingpong(self):
        self.each_way(scenarios.pingpong, "rc", 50, 4097)

    def test_uc_pingpong(self):
        self.each_way(scenarios.pingpong, "uc", 50, 4097)

    def test_ud_pingpong(self):
        self.each_way(scenarios.pingpong, "ud", 50, 1021)

    def test_srq_pingpong(self):
        self.each_way(scenarios.pingpong, "srq", 50, 4097)

    def test_write_bw(self):
        self.each_way(scenarios.perftest, "ib_write_bw", 20)

    def test_read_bw(self):
        self.each_way(scenarios.perftest, "ib_read_bw", 20)

    def test_send_bw(self):
        self.each_way(scenarios.perftest, "ib_send_bw", 20)

    def test_atomic_bw(self):
        self.each_way(scenarios.perftest, "ib_atomic_bw", 20, 8)

    def test_send_lat(self):
        """Small inline sends are those that go by BlueFlame."""
        before = self.a.hca.counters()["doorbell.blueflame"]
        self.each_way(scenarios.perftest, "ib_send_lat", 10, 16)
        self.assertGreaterEqual(self.a.hca.counters()["doorbell.blueflame"], before + 20)

    def test_every_byte_arrives(self):
        self.run_both_ways("rxe/exercise", "sizes", "0,1,64,65,1024,1025,4097,300001")

    def test_packets_are_well_formed(self):
        for route in self.layout.routes:
            with self.lab.cables[route.port - 1].capture(self.lab.share / "cable.pcap") as pcap:
                self.run_both_ways("rxe/exercise", "stream", 10, route=route)
            packets = wire.decode(pcap, FILTERS[route.kind])
            self.assertEqual([each for each in packets if each.complaints][:5], [])
            # Sends, writes, reads and atomics, with their answers.
            self.assertLessEqual({0x00, 0x06, 0x0c, 0x0d, 0x11, 0x12, 0x14},
                                 {each.opcode for each in packets})
            if route.kind == "v2":
                self.assertEqual(wire.wrong_icrcs(pcap, packets)[:5], [])

    def test_lost_packets_are_sent_again(self):
        before = self.a.hca.counters()["wire1.dropped"]
        self.a.hca.control("drop", 1, 3, 100)
        self.run_both_ways("rxe/exercise", "-t", 15, "stream", 30)
        self.assertGreaterEqual(self.a.hca.counters()["wire1.dropped"], before + 3)


class Roce(Mlx4Test):
    layouts = RXE, ROCE

    def test_pingpongs_over_ipv6(self):
        scenarios.pingpong(self.a, self.b, "rc", 50, 4097, ipv6=True)
        scenarios.pingpong(self.b, self.a, "ud", 50, 1021, ipv6=True)

    def test_rping(self):
        for server, client in self.both_ways():
            scenarios.rping(server, client, server.ipv4)
            scenarios.rping(server, client, server.ipv6)

    def test_smc_r_transfer(self):
        for guest in self.guests:
            guest.enable_smc()
        for server, client in self.both_ways():
            # A stock client without RoCE v1 leaves its MAC address out of its proposal, and a
            # stock server then has its adapter send to 00:00:00:00:00:00.
            if self.layout is RXE and server is self.a and server.stack == "stock":
                continue
            scenarios.smc_transfer(server, client, self.lab.share, 2 << 20)
        # Link groups keep their QPs for minutes.
        for guest in self.guests:
            guest.run("rmmod smc_diag")
            guest.wait_for_file("/sys/module/smc/refcnt", "^0$", 60)
            guest.run("rmmod smc")


class Version1(Mlx4Test):
    """A ConnectX-3 Pro prefers version 2, so rdma_cm has to be told."""

    layouts = ROCE,

    def test_rping(self):
        for guest in self.guests:
            guest.run("cd /sys/kernel; mountpoint -q config || mount -t configfs none config;"
                      f"mkdir {ROCE_MODES} && "
                      f"echo 'IB/RoCE v1' >{ROCE_MODES}/ports/2/default_roce_mode")
        with self.lab.cables[1].capture(self.lab.share / "cable.pcap") as pcap:
            for server, client in self.both_ways():
                scenarios.rping(server, client, Route("v1", 2).address(server))
        self.assertEqual(wire.decode(pcap, FILTERS["v2"]), [])
        for guest in self.guests:
            guest.run(f"echo 'RoCE v2' >{ROCE_MODES}/ports/2/default_roce_mode && "
                      f"rmdir {ROCE_MODES}")


class PlainAdapter(Mlx4Test):
    layouts = PLAIN,

    def test_has_only_version_1(self):
        self.assertIn(self.a.ipv4, self.a.gids(port=2, kind="v1"))
        self.assertEqual(self.a.gids(port=2, kind="v2"), {})

    def test_pingpongs_on_both_link_layers(self):
        for route in self.layout.routes:
            scenarios.pingpong(self.a, self.b, "rc", 50, 4097, route=route)
            scenarios.pingpong(self.b, self.a, "ud", 50, 1021, route=route)

    def test_rping(self):
        for server, client in self.both_ways():
            scenarios.rping(server, client)
