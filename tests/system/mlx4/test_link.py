# SPDX-License-Identifier: GPL-2.0
"""An InfiniBand port's link and subnet agent, worked with ibportstate and opensm."""

from guests import scenarios
from guests.scenarios import Route

from .base import DEVICE, IB, PLAIN, SYSFS, UPSETTING, Events, Mlx4Test
from .subnet import PARTITIONS
from .test_infiniband import diag, dotted

OWN = "0"
NO_EXTENDED_SPEED, EVERY_EXTENDED_SPEED = 30, 31


def port_state(guest, path, *words):
    diag(guest, 1, "ibportstate", "-D", path, 1, *words)


class LinkTest(Mlx4Test):
    order = UPSETTING

    def setUp(self):
        super().setUp()
        self.subnet = self.lab.subnets[1]


class Link(LinkTest):
    layouts = IB,

    def expect(self, guest, name, pattern):
        guest.wait_for_file(self.subnet.path(name), pattern, 30)

    def test_disabled_and_enabled(self):
        port_state(self.a, OWN, "disable")
        self.expect(self.a, "phys_state", "Disabled")
        self.expect(self.b, "phys_state", "Polling")
        port_state(self.a, OWN, "enable")
        self.subnet.sweep()
        self.assert_carries_traffic()

    def test_rate_follows_what_is_enabled(self):
        self.expect(self.a, "rate", r"^56 Gb/sec \(4X FDR\)")
        for settings, rate in ((["espeed", NO_EXTENDED_SPEED], r"40 Gb/sec \(4X FDR10\)"),
                               (["fdr10", 0], r"40 Gb/sec \(4X QDR\)"),
                               (["speed", 3, "width", 1], r"5 Gb/sec \(1X DDR\)"),
                               (["speed", 15, "width", 255, "fdr10", 1,
                                 "espeed", EVERY_EXTENDED_SPEED], r"56 Gb/sec \(4X FDR\)")):
            port_state(self.a, OWN, *settings, "reset")
            self.expect(self.a, "rate", "^" + rate)
        self.subnet.sweep()

    def test_m_key(self):
        """The adapter checks the key only if the provider tells it where the MAD came from."""
        def ask(key):
            return self.b.run(["smpquery", "-C", DEVICE, "-P", 2, "-t", 300, "-y", key,
                               "-D", "portinfo", "0,2", 2], check=False)

        managed = self.lab.subnets[2]
        diag(self.b, 2, "ibportstate", "-D", "0,2", 2, "mkey", 77, "mkeyprot", 2)
        self.assertNotEqual(ask(78).status, 0)
        self.a.wait_until(lambda: managed.traps(256, self.a), "a trap", 30)
        fields = dotted(diag(self.b, 2, "smpquery", "-y", 77, "-D", "portinfo", "0,2", 2))
        self.assertGreater(int(fields["MkeyViolations"]), 0)
        diag(self.b, 2, "ibportstate", "-y", 77, "-D", "0,2", 2, "mkey", 0, "mkeyprot", 0)

    def test_trap_is_repressed(self):
        with self.a.hca.tracing("trap-repressed"):
            seen = self.a.hca.trace_file.stat().st_size
            self.a.run(f"echo renamed >{SYSFS}/node_desc")
            self.a.wait_until(lambda: "trap-repressed port=2 number=144"
                              in self.a.hca.trace_file.read_text()[seen:], "the repression", 30)


class WithoutEvents(LinkTest):
    """The provider has to read the manager's changes from the MADs that it passes on."""

    layouts = PLAIN,

    def test_rate(self):
        self.assertEqual(self.a.read(self.subnet.path("rate")), "40 Gb/sec (4X FDR10)\n")

    def test_new_manager_with_other_settings(self):
        events = Events(self.a)
        with self.a.hca.tracing("event") as records:
            self.subnet.start(PARTITIONS + " New=0x0123: ALL=full;", first_lid=200)
        self.assertNotIn("0x1d", {record.fields["type"] for record in records})
        for event in "CLIENT_REREGISTER", "LID_CHANGE", "PKEY_CHANGE":
            events.expect(event, port=1)
        self.a.wait_for_file(self.subnet.path("lid"), "^0xc8$", 10)
        self.a.wait_until(lambda: "0x8123" in self.a.run(
            f"cat {self.subnet.path('pkeys')}/[0-3]").stdout, "the partition", 10)
        scenarios.pingpong(self.a, self.b, rounds=5, route=Route("ib"))
        self.subnet.start()
