# SPDX-License-Identifier: GPL-2.0
"""Unmodified rdma-core and perftest run between Verbena and stock Linux."""

import re

from guests import scenarios

from . import wire
from .harness import GuestTest

# Opcodes of the base transport header.
SEND = {0x00, 0x01, 0x02}
WRITE = {0x06, 0x07, 0x08}
READ_REQUEST = {0x0c}
READ_RESPONSE = {0x0d, 0x0e, 0x0f}
ACK = {0x11}
UD_SEND = {0x64}


class RxeTest(GuestTest):
    def prepare(self):
        for guest in self.guests:
            guest.add_rxe()


class Device(RxeTest):
    def devinfo(self, guest):
        text = guest.run("ibv_devinfo -v").stdout
        return dict(re.findall(r"(?m)^\s*(\w[^:\n]*):\s+(\S.*)$", text))

    def test_devinfo(self):
        ours, stock = self.devinfo(self.a), self.devinfo(self.b)
        for field in ("hca_id", "transport", "phys_port_cnt", "state", "max_mtu", "active_mtu",
                      "link_layer", "phys_state"):
            self.assertEqual(ours[field], stock[field], field)
        self.assertEqual(ours["node_guid"], "5054:00ff:fe00:0101")
        self.assertEqual(
            [ours[f"GID[{index:3}]"] for index in range(3)],
            [f"{gid}, RoCE v2" for gid in ("fe80::5054:ff:fe00:101", f"::ffff:{self.a.ipv4}",
                                           self.a.ipv6)])
        for limit in "max_qp", "max_qp_wr", "max_sge", "max_cq", "max_cqe", "max_mr", "max_pd":
            self.assertGreater(int(ours[limit]), 0, limit)


class Traffic(RxeTest):
    """Each side serves in turn, and every packet on the cable is judged."""

    def exchange(self, scenario, *arguments, opcodes, ipv6=False, **options):
        with self.lab.cables[0].capture(self.lab.share / "cable.pcap") as pcap:
            for server, client in (self.a, self.b), (self.b, self.a):
                scenario(server, client, *arguments, ipv6=ipv6, **options)

        packets = wire.decode(pcap)
        self.assertEqual([each for each in packets if each.complaints or each.opcode is None][:5],
                         [], "tshark complains")
        self.assertEqual(wire.wrong_icrcs(pcap, packets)[:5], [], "wrong ICRC")
        ours = self.a.ipv6 if ipv6 else self.a.ipv4
        self.assertLessEqual(opcodes, {each.opcode for each in packets if each.source == ours})

    # The sizes are odd, so that the last packet of a message needs padding.
    def test_rc_pingpong_ipv4(self):
        self.exchange(scenarios.pingpong, "rc", size=4097, opcodes=SEND | ACK)

    def test_rc_pingpong_ipv6(self):
        self.exchange(scenarios.pingpong, "rc", size=4097, opcodes=SEND | ACK, ipv6=True)

    def test_ud_pingpong_ipv4(self):
        self.exchange(scenarios.pingpong, "ud", size=1021, opcodes=UD_SEND)

    def test_ud_pingpong_ipv6(self):
        self.exchange(scenarios.pingpong, "ud", size=1021, opcodes=UD_SEND, ipv6=True)

    def test_write_bw(self):
        self.exchange(scenarios.perftest, "ib_write_bw", opcodes=WRITE | ACK)

    def test_read_bw(self):
        self.exchange(scenarios.perftest, "ib_read_bw", opcodes=READ_REQUEST | READ_RESPONSE)

    def test_send_bw(self):
        self.exchange(scenarios.perftest, "ib_send_bw", opcodes=SEND | ACK)


class Unloading(RxeTest):
    def test_every_module_unloads_and_reloads(self):
        built = re.findall(r"(?m)^(?:updates|kernel/(?:drivers/infini|net/smc))\S*/(\w+)\.ko:",
                           self.a.run("cat /lib/modules/*/modules.dep").stdout)
        for _ in range(2):
            self.a.run(["modprobe", "-a", "rdma_rxe", *built])
            self.a.add_rxe()
            scenarios.pingpong(self.a, self.b, rounds=10)

            self.assertLessEqual({"ib_core", *built}, set(self.a.unload_modules()))
            self.assertFalse({"ib_core", *built} & self.a.loaded_modules().keys())
            self.a.run("! ls -d /sys/class/infiniband* && ! ls /dev/infiniband/*")
        self.a.add_rxe()
        scenarios.pingpong(self.b, self.a, rounds=10)
