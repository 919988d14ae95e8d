# SPDX-License-Identifier: GPL-2.0
"""Versions 1 and 2 with a stock peer, over ConnectX-3 Pro models that have RoCE v1 and v2."""

import contextlib
import ipaddress

from guests import GuestConfig, HcaConfig

from ..faults.container import Container
from . import base, clc
from .base import EID, check, counter, new_port, results, serve, smcctl
from .netlink import ask, dump, shape


def await_gid(guest, address, namespace=None):
    gid = ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}").packed
    command = f"grep -qs {gid.hex(':', 2)} /sys/class/infiniband/mlx4_0/ports/1/gids/*"
    if namespace:
        command = f"ip netns exec {namespace} sh -c '{command}'"
    guest.wait_until(lambda: not guest.run(command, check=False).status, f"a GID for {address}")


class Versions(base.SmcTest):
    stacks = tuple(GuestConfig(stack, hca=HcaConfig("mlx4")) for stack in ("verbena", "stock"))
    # The adapters take the first two.
    cables = 3

    def prepare(self):
        super().prepare()
        self.run_in_both("ip link add link eth0 name v7 up type vlan id 7 && "
                         "ip addr add 10.7.0.{number}/24 dev v7")
        for guest in self.guests:
            await_gid(guest, f"10.7.0.{guest.number}")

    def run_in_both(self, command):
        for guest in self.guests:
            guest.run(command.format(number=guest.number))

    @contextlib.contextmanager
    def without_eids(self):
        self.run_in_both(f"{smcctl()} eid flush")
        yield
        self.run_in_both(f"{smcctl()} eid add {EID}")

    @contextlib.contextmanager
    def expect_version(self, version, count=1):
        """Both guests count so many connections of that version, in each role."""
        def read():
            return [counter(guest, f"SMC-R version {version}") for guest in (self.a, self.b)]

        before = read()
        yield
        self.assertEqual(read(), [[client + count, server + count] for client, server in before])

    def transfer_each_way(self, version, address="192.168.1.{number}", kind="smc"):
        script = "mode; exchange 300000 300000; sums; close"
        with self.expect_version(version):
            for server, client in self.each_as_server():
                port, where = new_port(), address.format(number=server.number)
                self.assert_same_data(
                    serve(server, port, f"accept; {script}", kind),
                    base.act(client, f"socket {kind}; connect {where} {port}; {script}"))

    def assert_groups(self, **wanted):
        """Each guest has such a link group in each role. Gives ours and the stock ones."""
        found = [[group for group in dump(guest, "GET_LGR_SMCR", "LGR_SMCR")
                  if wanted.items() <= group.items()] for guest in self.guests]
        for groups in found:
            self.assertEqual({int(group["ROLE"]) for group in groups}, {0, 1})
        return found

    def test_version_2_is_preferred(self):
        self.transfer_each_way(2)

    def test_version_1_without_eids(self):
        with self.without_eids():
            self.transfer_each_way(1)
            with self.expect_version(1, 5):
                for server, client in self.each_as_server():
                    self.transfer_at_once(server, client, 5, 20000)

    def test_version_1_without_an_eid_in_common(self):
        with self.without_eids():
            self.run_in_both(f"{smcctl()} eid add own{{number}}")
            self.transfer_each_way(1)
            self.run_in_both(f"{smcctl()} eid flush")

    def test_confirm_of_rfc_7609_has_no_flag_for_first_contact(self):
        port = new_port()
        serve(self.a, port, "pause")
        client = clc.start_client(self.b, self.a, port, clc.proposal(EID, flags=0x10), "reply",
                                  clc.first_confirm(EID, flags=0x10), "reply")
        # The server gets as far as waiting for the link, which this client does not have.
        self.assertEqual(list(map(clc.outcome, results(client))),
                         ["connected", "accept", "decline 02010000"])

    def test_version_1_for_ipv6(self):
        self.transfer_each_way(1, "fd00:1::{number}", "smc6")

    def test_both_versions_on_a_vlan(self):
        self.transfer_each_way(2, "10.7.0.{number}")
        with self.without_eids():
            self.transfer_each_way(1, "10.7.0.{number}")
        ours, stock = ([shape(group) for group in groups]
                       for groups in self.assert_groups(VLAN_ID=7))
        self.assertCountEqual(ours, stock)
        self.assertEqual(len(ours), 4)
        for guest in self.guests:
            self.assertRegex(guest.run([smcctl(), "links"]).stdout,
                             "version 1, single, VLAN 7.*\n  link 1: active, mlx4_0/1 on eth0")

    def test_both_versions_in_a_namespace(self):
        host, inner = self.a, Container(self.a, "inner", "10.30.0.1")
        host.run("ip link add link eth0 name v300 netns inner up type vlan id 300 && "
                 "ip -n inner addr add 10.30.0.1/24 dev v300")
        self.b.run("ip link add link eth0 name v300 up type vlan id 300 && "
                   "ip addr add 10.30.0.2/24 dev v300")
        await_gid(host, "10.30.0.1", "inner")
        await_gid(self.b, "10.30.0.2")
        outside = [counter(host, f"SMC-R version {version}") for version in (1, 2)]

        # The host's EID does not hold in there.
        self.a = inner
        self.transfer_each_way(1, "10.30.0.{number}")
        inner.run([smcctl(), "eid", "add", EID])
        self.transfer_each_way(2, "10.30.0.{number}")
        self.assertEqual(inner.run([smcctl(), "links"]).stdout.count("VLAN 300"), 4)
        self.assertNotIn("VLAN 300", host.run([smcctl(), "links"]).stdout)
        self.assertEqual([counter(host, f"SMC-R version {version}") for version in (1, 2)], outside)

        host.run("ip netns del inner")
        self.b.wait_until(lambda: "10.30.0.1" not in self.b.run([smcctl(), "links"]).stdout,
                          "the namespace's link groups to end", 20)
        self.b.run("ip link del v300")

    def test_pnetid_leads_from_another_interface(self):
        port = new_port()
        serve(self.b, port, "pause")
        self.assertIn("no RoCE device is on the connection's interface",
                      check(self.a, "192.168.3.2", port)[1])
        self.run_in_both(f"{smcctl()} pnet add lab eth2 mlx4_0/2")
        with self.without_eids():
            self.transfer_each_way(1, "192.168.3.{number}")
        self.assert_groups(PNETID="LAB\0")
        self.assertRegex(self.a.run([smcctl(), "links"]).stdout,
                         "version 1, single, pnetid LAB.*\n  link 1: active, mlx4_0/2 on eth1")
        self.run_in_both(f"{smcctl()} pnet flush")

    def test_version_1_needs_equal_prefixes(self):
        # Each reaches the other directly, but the lengths differ.
        self.run_in_both("ip link add link eth0 name v8 up type vlan id 8 && "
                         "ip addr add 10.8.0.{number}/2{number} dev v8 && "
                         "ip addr add fd00:8::{number}/6{number} dev v8 nodad")
        for guest in self.guests:
            await_gid(guest, f"fd00:8::{guest.number}")
        with self.without_eids():
            for server, client in self.each_as_server():
                port = new_port()
                serve(server, port, "pause", "smc6")
                for address in f"10.8.0.{server.number}", f"fd00:8::{server.number}":
                    self.assertRegex(check(client, address, port)[1],
                                     r"the peer declined .*subnet.*\(0x03070000\)")
        self.run_in_both("ip link del v8")

    def test_adapter_is_listed_as_on_stock(self):
        ours, stock = (ask(guest, "GET_DEV_SMCR") for guest in self.guests)
        self.assertEqual(ours, stock)
        self.assertEqual(ours[0][1][0]["DEV_SMCR"]["PCI_VENDOR"], 0x15b3)
