# SPDX-License-Identifier: GPL-2.0
"""Data arrives once, in order and intact, over a network that spoils much of it.

netem draws its own random numbers, so the seed has no bearing here.
"""

from ..test_rxe import End, impairment
from .base import FaultTest, Pump, Stream, effort

AWFUL = "netem delay 1ms loss 10% reorder 10% duplicate 5% corrupt 5%"


class Loss(FaultTest):
    def endure(self, work):
        def counts():
            return [End(guest, guest.ipv4).counter(name) for guest in self.guests
                    for name in ("drop_bad_icrc", "duplicate_request", "out_of_seq_request")]

        before = counts()
        for guest in self.guests:
            self.change(guest, impairment(AWFUL, "eth0"), "tc qdisc del dev eth0 root")
        work()
        self.assertTrue(all(map(int.__lt__, before, counts())), "the network was not that bad")

    def test_rc(self):
        def work():
            for _ in range(effort(1, 10)):
                for stream in Stream(self.a, self.b, 40), Stream(self.b, self.a, 40):
                    stream.finish()

        self.endure(work)

    def test_smc_r(self):
        def work():
            for _ in range(effort(1, 10)):
                pump.assert_flowing(20)
            pump.finish()

        # A handshake that takes too long rightly ends on TCP.
        pump = Pump(self.a, self.b)
        pump.assert_flowing()
        self.endure(work)
