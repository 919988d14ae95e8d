# SPDX-License-Identifier: GPL-2.0
"""RoCE's GID tables follow the interface of port 2. TCP keeps to port 1 meanwhile."""

import ipaddress
import signal

from guests import scenarios
from guests.scenarios import Route

from .. import wire
from .base import ROCE, SYSFS, UPSETTING, Mlx4Test, finish


class Gids(Mlx4Test):
    layouts = ROCE,
    order = UPSETTING

    def entries(self, address):
        """The type and the interface of each GID that an address has in guest a."""
        found = []
        for kind in "v1", "v2":
            index = self.a.gids(port=2, kind=kind).get(address)
            if index is not None:
                found.append((kind, self.a.read(
                    f"{SYSFS}/ports/2/gid_attrs/ndevs/{index}").strip()))
        return found

    def expect(self, address, interface):
        wanted = [("v1", interface), ("v2", interface)] if interface else []
        self.a.wait_until(lambda: self.entries(address) == wanted, f"{address} as {wanted}", 15)

    def traffic(self, address_format):
        self.b.wait_until(lambda: address_format.format(2) in self.b.gids(port=2, kind="v2"),
                          "its own GID", 15)
        scenarios.pingpong(self.a, self.b, "rc", 5, route=Route("v1", 2, address_format))
        scenarios.pingpong(self.b, self.a, "ud", 5, 100, route=Route("v2", 2, address_format))
        for server, client in self.both_ways():
            scenarios.rping(server, client, address_format.format(server.number), 2)

    def test_address_comes_and_goes(self):
        for guest in self.guests:
            guest.run(f"ip address add 10.7.0.{guest.number}/24 dev eth1")
        self.expect("10.7.0.1", "eth1")
        self.traffic("10.7.0.{}")
        for guest in self.guests:
            guest.run(f"ip address delete 10.7.0.{guest.number}/24 dev eth1")
        self.expect("10.7.0.1", None)

    def test_vlan(self):
        for guest in self.guests:
            guest.run("ip link add link eth1 name tagged type vlan id 77 && ip link set tagged up "
                      f"&& ip address add 10.77.0.{guest.number}/24 dev tagged")
        self.expect("10.77.0.1", "tagged")
        with self.lab.cables[1].capture(self.lab.share / "cable.pcap") as pcap:
            self.traffic("10.77.0.{}")
        self.assertGreater(len(wire.decode(pcap, "infiniband && vlan.id == 77")), 50)
        self.assertEqual(wire.decode(pcap, "infiniband && !(vlan.id == 77)"), [])
        for guest in self.guests:
            guest.run("ip link delete tagged")
        self.expect("10.77.0.1", None)

    def test_new_mac(self):
        old, new = self.a.read("/sys/class/net/eth1/address").strip(), "02:11:22:33:44:55"
        for mac in new, old:
            self.a.run(["ip", "link", "set", "eth1", "address", mac])
            self.b.run("ip neighbour flush dev eth1")
            octets = bytes.fromhex(mac.replace(":", ""))
            default = ipaddress.IPv6Address(bytes.fromhex("fe80000000000000") + bytes(
                [octets[0] ^ 2, *octets[1:3], 0xff, 0xfe, *octets[3:]]))
            self.a.wait_for_file(f"{SYSFS}/ports/2/gids/0", default.exploded, 15)
            self.expect("192.168.2.1", "eth1")
            with self.lab.cables[1].capture(self.lab.share / "cable.pcap") as pcap:
                self.traffic("192.168.2.{}")
            peer = self.b.read("/sys/class/net/eth1/address").strip()
            self.assertEqual(wire.decode(
                pcap, f"infiniband && eth.src != {mac} && eth.src != {peer}"), [])

    def test_interfaces_go_and_come_back(self):
        self.a.run("rmmod mlx4_en")
        self.expect("192.168.2.1", None)
        self.a.wait_for_file(f"{SYSFS}/ports/2/state", "DOWN", 15)
        self.load_drivers(self.a)
        self.expect("192.168.2.1", "eth1")
        self.traffic("192.168.2.{}")


class AbsentAddress(Mlx4Test):
    layouts = ROCE,
    runs_on = "verbena",
    order = UPSETTING

    def test_connection_outlasts_it(self):
        route = Route("v2", 2)
        index = route.gid_index(self.a)
        serving, calling = self.start_pair("rxe/exercise", self.b, self.a, "stream", 0, route=route)
        calling.wait_for_output("^flowing$")
        address = f"{route.address(self.a)}/24 dev eth1"
        self.a.run(f"ip address delete {address} && sleep 0.5 && ip address add {address}")
        self.assertEqual(route.gid_index(self.a), index)
        calling.signal(signal.SIGUSR1)
        finish(serving, calling)
