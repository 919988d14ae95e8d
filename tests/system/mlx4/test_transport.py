# SPDX-License-Identifier: GPL-2.0
"""The model's transport in trouble."""

from .base import RXE, Mlx4Test, finish


class Transport(Mlx4Test):
    """RC, facing stock rxe. transport.c has the scenarios."""

    layouts = RXE,

    def scenario(self, name, server, client):
        finish(*self.start_pair("mlx4/transport", server, client, "-t", 16, name, "-"))

    def with_loss(self, name, server, client):
        before = self.a.hca.counters()["wire1.dropped"]
        self.a.hca.control("drop", 1, 2, 150)
        self.scenario(name, server, client)
        self.assertGreaterEqual(self.a.hca.counters()["wire1.dropped"], before + 2)

    def test_receiver_not_ready(self):
        for server, client in self.both_ways():
            self.scenario("late-receive", server, client)
        self.scenario("no-receive", self.b, self.a)

    def test_invalid_requests(self):
        self.scenario("short-receive", self.a, self.b)
        # The library of rxe would not post it.
        for server in self.guests:
            self.scenario("unaligned-atomic", server, self.a)

    def test_lost_atomics_happen_once(self):
        for server, client in self.both_ways():
            self.with_loss("count", server, client)

    def test_read_goes_on_after_a_lost_response(self):
        self.with_loss("long-read", self.a, self.b)

    def test_region_with_a_window_stays(self):
        self.scenario("bound-region", self.b, self.a)


class SendQueue(Mlx4Test):
    """A card reads 2 KiB ahead of the last request: 16 of this queue's 64 entries."""

    layouts = RXE,
    runs_on = "verbena",

    def test_careless_driver_is_named(self):
        module = self.a.build_module("tests/system/mlx4/careless")
        for parameters, rules in (("requests=48", []),
                                  ("requests=49", ["sq-headroom"]),
                                  ("requests=1 stamps=0", ["wqe-stamp"]),
                                  ("keeps_ownership=0", ["wqe-ownership"])):
            with self.subTest(parameters):
                self.a.run(f"insmod {module} {parameters} && rmmod careless")
                self.assertEqual([each.partition(":")[0] for each in self.a.hca.take_violations()],
                                 rules)
