# SPDX-License-Identifier: GPL-2.0
"""What the usual programs leave untouched. features.c has the scenarios."""

from guests import scenarios

from .base import DEVICE, IB, PLAIN, ROCE, SYSFS, Events, Mlx4Test, devinfo, finish

RAW_IP_CSUM = 1 << 26


class Queries(Mlx4Test):
    """The peer's stock driver has the same adapter, and must say the same."""

    layouts = ROCE, IB, PLAIN

    # What tells two adapters apart, or the manager's port from the other.
    OWN = {"node_guid", "sys_image_guid", "port_lid", "port_cap_flags", "bad_pkey_cntr",
           "qkey_viol_cntr"}

    def allow_for_differences(self, ours, stock):
        # The stock provider has windows too, but reports none.
        stock["max_mw"] = stock["max_mr"]
        # It reports this even of an adapter that, like the model, has no time stamps.
        del stock["completion timestamp_mask"]
        # These are for raw packet QPs.
        stock["max_tso"] = "0"
        for name in "device_cap_flags", "device_cap_flags_ex":
            ours[name], stock[name] = int(ours[name], 0), int(stock[name], 0) & ~RAW_IP_CSUM

    def test_devinfo(self):
        for port in 1, 2:
            ours, stock = (
                {name: value for name, value in devinfo(guest, port).items()
                 if name not in self.OWN and not name.startswith("GID")} for guest in self.guests)
            self.assertEqual(ours["state"], "PORT_ACTIVE (4)")
            if self.a.stack == "verbena":
                self.allow_for_differences(ours, stock)
            self.assertEqual({name: (ours.get(name), stock.get(name)) for name in ours | stock
                              if ours.get(name) != stock.get(name)}, {})

    def test_sysfs(self):
        ours, stock = (guest.run(
            f"cd {SYSFS} && grep . hca_type hw_rev fw_ver board_id node_type "
            "ports/*/link_layer ports/*/rate ports/*/phys_state ports/*/pkeys/0 && "
            "cat device/infiniband_verbs/*/abi_version && "
            "ls hw_counters ports/*/counters ports/*/hw_counters").stdout for guest in self.guests)
        self.assertIn("hca_type:MT4099" if self.layout is PLAIN else "hca_type:MT4103", ours)
        if self.layout is IB:
            self.assertIn("ports/1/rate:56 Gb/sec (4X FDR)", ours)
        if self.a.stack == "verbena":
            stock = stock.replace("\nhw_counters:\nlifespan\n", "\nhw_counters:\n")
        self.assertEqual(ours, stock)

    def test_port_counters(self):
        def counters():
            return [int(self.a.read(f"{SYSFS}/ports/{self.route.port}/counters/port_{name}"))
                    for name in ("xmit_packets", "rcv_packets", "xmit_data", "rcv_data")]

        before = counters()
        scenarios.pingpong(self.a, self.b, "ud", 100, 1000, route=self.route)
        growth = [new - old for old, new in zip(before, counters())]
        # Data is counted in words of four bytes.
        for grown, least in zip(growth, (100, 100, 25000, 25000)):
            self.assertTrue(least <= grown < 2 * least, growth)


class Verbs(Mlx4Test):
    layouts = ROCE, IB

    def scenario(self, name, argument="-", **options):
        """Guest a is the server, whose driver has the more to do."""
        finish(*self.start_pair("mlx4/features", self.a, self.b, name, argument, **options))

    def test_compare_and_swap(self):
        self.run_both_ways("mlx4/features", "swap", "-")

    def test_cq_resize(self):
        self.scenario("resize")

    def test_cq_moderation(self):
        self.scenario("moderation")

    def test_cq_overrun(self):
        self.scenario("overrun")

    def test_srq_limit_and_last_request(self):
        self.scenario("srq")

    def test_drain_and_reuse_of_a_qp(self):
        self.scenario("drain")

    def test_reregistration(self):
        self.scenario("reregister")

    def test_memory_window_of_type_1(self):
        self.scenario("window")

    def test_memory_window_of_type_2(self):
        finish(*self.start_pair("rxe/exercise", self.a, self.b, "window", "-"))

    def test_multicast(self):
        for loopback in "allowed", "blocked":
            self.scenario("multicast", loopback, route=self.layout.routes[1])


class PortEvents(Mlx4Test):
    layouts = ROCE, IB

    def test_cable_pulled_and_plugged(self):
        events = Events(self.a)
        self.lab.cables[1].pull()
        events.expect("PORT_ERR", port=2)
        self.assertEqual([devinfo(self.a, port)["state"] for port in (1, 2)],
                         ["PORT_ACTIVE (4)", "PORT_DOWN (1)"])
        self.lab.cables[1].plug()
        if self.layout is IB:
            self.lab.subnets[2].sweep()
        events.expect("PORT_ERR", "PORT_ACTIVE", port=2)
        self.assertNotRegex(events.process.stdout, "PORT_.*port 1")
        self.a.wait_for_file(f"/sys/class/infiniband/{DEVICE}/ports/2/state", "ACTIVE", 10)
        self.assert_carries_traffic(self.layout.routes[1])
