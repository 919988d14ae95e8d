# SPDX-License-Identifier: GPL-2.0
"""Management. Port 1 has its subnet manager in guest a, and port 2 in guest b."""

import re

from guests import scenarios
from guests.scenarios import Route

from .base import DEVICE, IB, SYSFS, UPSETTING, Events, Mlx4Test, devinfo, finish
from .subnet import PARTITIONS

IS_SM = 1 << 1
TRAP_LOCAL_CHANGE, TRAP_BAD_P_KEY, TRAP_BAD_Q_KEY = 144, 257, 258


def diag(guest, port, tool, *arguments):
    return guest.run([tool, "-C", DEVICE, "-P", port, "-t", 5000, *arguments]).stdout


def dotted(text):
    """The fields of "Name:......value" lines."""
    return dict(re.findall(r"(?m)^\s*(\w[\w ]*):?\.{2,}(.*)$", text))


class SubnetTest(Mlx4Test):
    def setUp(self):
        super().setUp()
        self.subnets = self.lab.subnets.values()
        # That whose manager is the peer's.
        self.managed = self.lab.subnets[2]


class Tools(SubnetTest):
    layouts = IB,

    def test_ibstat(self):
        for subnet in self.subnets:
            text = self.a.run(["ibstat", DEVICE, subnet.port]).stdout
            for line in ("State: Active", "Physical state: LinkUp", "Link layer: InfiniBand",
                         f"Base lid: {10 * subnet.port}", f"SM lid: {subnet.lid(subnet.manager)}",
                         f"Port GUID: {subnet.guid(self.a)}"):
                self.assertRegex(text, rf"(?m)^\s*{line}$")
            mask = int(re.search(r"Capability mask: (\w+)", text)[1], 0)
            self.assertEqual(bool(mask & IS_SM), subnet.manager is self.a)

    def test_smpquery(self):
        for subnet in self.subnets:
            for asked, asking in self.both_ways():
                lid, port = subnet.lid(asked), subnet.port
                by_lid = diag(asking, port, "smpquery", "nodeinfo", lid)
                directed = diag(asking, port, "smpquery", "-D", "nodeinfo", f"0,{port}")
                self.assertEqual(dotted(by_lid), dotted(directed))
                self.assertEqual(dotted(by_lid)["PortGuid"], subnet.guid(asked))
            own = dotted(diag(self.a, port, "smpquery", "portinfo", subnet.lid(self.a), port))
            self.assertEqual((own["Lid"], own["LinkState"]), (str(subnet.lid(self.a)), "Active"))

    def test_ibnetdiscover(self):
        for subnet in self.subnets:
            for guest in self.guests:
                text = diag(guest, subnet.port, "ibnetdiscover")
                for found in self.guests:
                    self.assertIn(f"({int(subnet.guid(found), 0):x})", text)

    def test_perfquery(self):
        lid = self.managed.lid(self.a)

        def sent():
            return [int(dotted(diag(guest, 2, "perfquery", *options, lid, 2))["PortXmitPkts"])
                    for guest, options in ((self.a, []), (self.b, []), (self.b, ["-x"]))]

        before = sent()
        scenarios.pingpong(self.a, self.b, rounds=100, size=8, route=Route("ib", 2))
        for old, new in zip(before, sent()):
            self.assertGreaterEqual(new - old, 100)
        diag(self.b, 2, "perfquery", "-R", lid, 2)
        self.assertLess(sent()[0], 100)

    def test_saquery(self):
        for subnet in self.subnets:
            lids = [subnet.lid(guest) for guest in self.guests]
            for guest in self.guests:
                # The table of nodes is too long for one packet.
                nodes = diag(guest, subnet.port, "saquery", "NodeRecord")
                self.assertCountEqual(map(int, re.findall(r"\blid\.+(\d+)", nodes)), lids)
            path = diag(self.a, subnet.port, "saquery", "--src-to-dst", "{}:{}".format(*lids))
            self.assertEqual([int(dotted(path)[name]) for name in ("slid", "dlid")], lids)

    def test_ibping(self):
        for subnet, (server, client) in zip(self.subnets, self.both_ways()):
            serving = server.start(["ibping", "-C", DEVICE, "-P", subnet.port, "-S"])
            ping = ["ibping", "-C", DEVICE, "-P", subnet.port, "-t", 2000, "-f", "-c"]
            client.wait_until(lambda: " 1 received" in client.run(
                [*ping, 1, subnet.lid(server)], check=False).stdout, "the server", 30)
            self.assertIn("10 packets transmitted, 10 received",
                          client.run([*ping, 10, subnet.lid(server)]).stdout)
            serving.stop()

    def test_rdma_cm_by_gid(self):
        """The kernel asks the subnet administrator for the path."""
        for subnet, (server, client) in zip(self.subnets, self.both_ways()):
            gids = [guest.read(subnet.path("gids/0")).strip() for guest in (server, client)]
            serving = server.start(["ucmatose", "-f", "gid", "-b", gids[0]])
            # iproute2 counts an id with a GID for its address, but does not list it.
            server.wait_until(lambda: serving.status is not None or re.search(
                r"cm_id [1-9]", server.run("rdma resource show").stdout), "a listener", 30)
            calling = client.start(["ucmatose", "-f", "gid", "-s", gids[0], "-b", gids[1]])
            finish(serving, calling)
            self.assertIn("data transfers complete", calling.stdout)


class Traps(SubnetTest):
    layouts = IB,

    def expect_trap(self, number, cause):
        before = self.managed.traps(number, self.a)
        cause()
        self.a.wait_until(lambda: self.managed.traps(number, self.a) > before, f"trap {number}", 30)

    def send_with_bad(self, key, trap, counter):
        before = int(devinfo(self.a, 2)[counter], 0)
        self.expect_trap(trap, lambda: finish(*self.start_pair(
            "mlx4/features", self.a, self.b, "bad-key", key, route=Route("ib", 2))))
        self.assertEqual(int(devinfo(self.a, 2)[counter], 0), before + 1)

    def test_bad_p_key(self):
        self.send_with_bad("p", TRAP_BAD_P_KEY, "bad_pkey_cntr")

    def test_bad_q_key(self):
        self.send_with_bad("q", TRAP_BAD_Q_KEY, "qkey_viol_cntr")

    def test_node_description(self):
        text = "rack 7 %s $(row) 2"
        self.expect_trap(TRAP_LOCAL_CHANGE,
                         lambda: self.a.run(f"printf %s '{text}' >{SYSFS}/node_desc"))
        self.assertEqual(self.a.read(f"{SYSFS}/node_desc"), text + "\n")
        self.assertIn(text, diag(self.b, 2, "smpquery", "nodedesc", self.managed.lid(self.a)))


class Changes(SubnetTest):
    layouts = IB,
    order = UPSETTING

    def test_new_manager_with_other_settings(self):
        events = Events(self.a)
        self.managed.start(PARTITIONS + " New=0x0123: ALL=full;", "0xfec0000000000077", 200)
        for event in "CLIENT_REREGISTER", "LID_CHANGE", "PKEY_CHANGE":
            events.expect(event, port=2)
        # Linux's core keeps this one to itself on InfiniBand.
        if self.a.stack != "stock":
            events.expect("GID_CHANGE", port=2)
        for name, value in (("lid", "0xc8"), ("sm_lid", "0xc9"), ("pkeys/1", "0x8123"),
                            ("gids/0", "fec0:0000:0000:0077:.*")):
            self.a.wait_for_file(self.managed.path(name), f"^{value}$", 10)
        self.run_both_ways("rxe/exercise", "sizes", 100, route=Route("ib", 2))

        # Traps follow the manager to its new LID.
        self.a.run(f"echo moved >{SYSFS}/node_desc")
        self.a.wait_until(lambda: self.managed.traps(TRAP_LOCAL_CHANGE, self.a), "a trap", 30)
        self.managed.start()

    def test_path_migration(self):
        for server, client in self.both_ways():
            finish(*self.start_pair("mlx4/features", server, client, "migration", "asked"))

    def test_path_migration_when_the_cable_is_pulled(self):
        ends = self.start_pair("mlx4/features", self.b, self.a, "-t", 14, "migration", "forced")
        ends[1].wait_for_output("^armed$")
        self.lab.cables[0].pull()
        finish(*ends)
        self.lab.cables[0].plug()
        self.lab.subnets[1].sweep()
