# SPDX-License-Identifier: GPL-2.0
"""Connections while iwpmd runs on one side or on both."""

import contextlib

from .base import SIW, TWINS, UPSETTING, Cxgb4Test

IWPMD_PORT = 3935


@contextlib.contextmanager
def iwpmd(*guests):
    daemons = [guest.start(["iwpmd", "--systemd"]) for guest in guests]
    for guest in guests:
        guest.wait_for_file("/proc/net/udp", f":{IWPMD_PORT:04X} ", 30)
    yield
    for daemon in daemons:
        if daemon.status is not None:
            raise AssertionError(daemon.report("ended"))
        daemon.stop()


class PortMapper(Cxgb4Test):
    layouts = SIW, TWINS
    order = UPSETTING

    def test_on_both_sides(self):
        with iwpmd(*self.guests):
            for server, client in self.both_ways():
                self.assert_connects(server, client)


class LonePortMapper(Cxgb4Test):
    order = UPSETTING

    def test_on_our_side(self):
        with iwpmd(self.a):
            self.assert_connects(self.b, self.a)

    def test_on_the_far_side(self):
        with iwpmd(self.b):
            for server, client in self.both_ways():
                self.assert_connects(server, client)


class LoneServer(Cxgb4Test):
    """Under iwpmd, stock iw_cxgb4 listens on another port, which only a peer's iwpmd can learn."""

    runs_on = "verbena",
    order = UPSETTING

    def test_client_without_a_port_mapper(self):
        with iwpmd(self.a):
            self.assert_connects(self.a, self.b)
