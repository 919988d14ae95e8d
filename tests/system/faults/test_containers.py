# SPDX-License-Identifier: GPL-2.0
"""Verbs, rdma_cm and SMC-R in and between network namespaces."""

from guests import scenarios, smcctl

from .base import WITH_STOCK, FaultTest, Pump, Stream, program
from .container import BRIDGE, MACVLAN, VETH, Container


class ContainerTest(FaultTest):
    stacks = WITH_STOCK

    def devices(self, where):
        return where.run("ls /sys/class/infiniband").stdout.split()

    def modules_in_use(self):
        return [self.a.read(f"/sys/module/{name}/refcnt") for name in ("ib_uverbs", "rdma_ucm")]

    def make_pair(self, wiring, device=None, prefix="10.8.0."):
        pair = Container(self.a, "left", f"{prefix}1"), Container(self.a, "right", f"{prefix}2")
        self.a.run(wiring)
        for container in pair:
            container.connect("link0", device)
        for container in pair:
            container.wait_until_active()
        return pair

    def delete(self, *containers):
        """Their devices, addresses, link groups and sockets go with them."""
        for container in containers:
            container.delete()
        self.a.run("! [ -e /sys/class/net/switch ] || ip link delete switch")
        self.a.wait_until(lambda: self.devices(self.a) == ["rxe0"] and
                          "type RC" not in self.a.run("rdma resource show qp").stdout,
                          "the namespaces' devices and QPs to go", 60)


class EitherMode:
    def work_between_two(self, wiring):
        left, right = self.make_pair(wiring)
        self.assert_all_works(left, right)
        self.delete(left, right)

    def test_veth(self):
        self.work_between_two(VETH)

    def test_macvlan(self):
        self.work_between_two(MACVLAN)

    def test_bridge(self):
        self.work_between_two(BRIDGE)


class Shared(EitherMode, ContainerTest):
    def test_macvlans_share_the_hosts_device(self):
        left, right = self.make_pair(MACVLAN, "rxe0")
        self.assert_all_works(left, right)
        self.delete(left, right)

    def test_within_one(self):
        box = Container(self.a, "box", "10.8.0.1")
        box.run("ip link add link0 type dummy")
        box.connect("link0")
        box.wait_until_active()
        # SMC leaves a connection that stays in one namespace to TCP.
        Stream(box, box, rounds=10).finish()
        scenarios.rping(box, box, rounds=3)
        self.delete(box)

    def test_neighbours_see_and_use_nothing_of_each_other(self):
        # They are .11 and .12 on the stock guest's network.
        left, right = self.make_pair(MACVLAN, "rxe0", "192.168.1.1")
        pump = Pump(left, self.b)
        pump.assert_flowing()
        scenarios.wait_for_cm_listener(left, listener := left.start("exec rping -s -a 0.0.0.0"))

        for other in right, self.a:
            self.assertNotIn(left.ipv4, other.gids())
            self.assertEqual(other.run("rdma resource show cm_id").stdout, "")
            self.assertNotIn(left.ipv4, other.run(f"{smcctl()} list; {smcctl()} links").stdout)
            self.assertNotEqual(other.run(f"rping -s -a {left.ipv4}", check=False).status, 0)
            theft = other.run([program("faults/objects_main.c", "faults/objects.c"),
                               left.gids()[left.ipv4]], check=False)
            self.assertEqual(theft.status, 1, theft.output)
        left.run([program("faults/objects_main.c", "faults/objects.c"), left.gids()[left.ipv4]])
        # Each has the port to itself.
        scenarios.rping(right, left, rounds=2)

        pump.finish()
        listener.stop()
        self.delete(left, right)

    def test_killed_under_traffic(self):
        idle = self.modules_in_use()
        left, right = self.make_pair(VETH)
        works = Stream(left, right), Pump(left, right)
        for work in works:
            work.assert_flowing()
        for work in works:
            for end in work.ends:
                end.stop()
        self.delete(left, right)
        self.assertEqual(self.modules_in_use(), idle)


class Exclusive(EitherMode, ContainerTest):
    order = 1

    def prepare(self):
        super().prepare()
        # A deleted namespace lingers for a moment.
        self.a.wait_until(lambda: not self.a.run("rdma system set netns exclusive",
                                                 check=False).status, "exclusive mode")

    def test_each_has_only_its_own_device(self):
        left, right = self.make_pair(VETH)
        self.assertEqual(list(map(self.devices, (left, right, self.a))),
                         [["left"], ["right"], ["rxe0"]])
        self.assertNotEqual(left.run("ibv_devinfo -d right", check=False).status, 0)
        self.assertNotEqual(left.run("rdma link delete right", check=False).status, 0)
        self.delete(left, right)


class WholeInterface(ContainerTest):
    order = 2

    def test_container_talks_to_stock(self):
        self.discard_guests()
        box = Container(self.a, "box", self.a.ipv4)
        self.a.run("ip link set eth0 netns box")
        box.connect("eth0")
        box.wait_until_active()
        self.assert_all_works(box, self.b)
        self.assert_all_works(self.b, box)
        box.delete()
        self.a.wait_for_file("/sys/class/net/eth0/address", timeout=60)
        self.a.wait_until(lambda: not self.devices(self.a), "the device to go")
