# SPDX-License-Identifier: GPL-2.0
"""What the mlx4 tests share. Guest a has the stack under test, and guest b is always stock."""

import collections
import functools
import re
from typing import NamedTuple

from guests import GuestConfig, HcaConfig, compile_program, scenarios
from guests.scenarios import Route

from ..harness import GuestTest
from .subnet import Subnet

DEVICE = "mlx4_0"
SYSFS = f"/sys/class/infiniband/{DEVICE}"
TRACING = "/sys/kernel/debug/tracing"

# A class's turn among those that share its guests.
USUAL, UPSETTING, LAST = range(3)


class Layout(NamedTuple):
    name: str
    first: GuestConfig
    second: GuestConfig
    cables: int
    # The first is for scenarios that need only one.
    routes: tuple


def _with(variant, *port_types):
    return GuestConfig("stock", hca=HcaConfig("mlx4", variant, port_types))


# A ConnectX-3 Pro that faces software RoCE.
RXE = Layout("Rxe", _with("pro"), GuestConfig("stock"), 1, (Route("v2"),))
# Two of them, port to port.
ROCE = Layout("Roce", _with("pro"), _with("pro"), 2, (Route("v2"), Route("v1", 2)))
# Two subnets, one managed from each end. The third cable carries TCP.
IB = Layout("Ib", _with("pro", "ib", "ib"), _with("pro", "ib", "ib"), 3,
            (Route("ib"), Route("ib", 2)))
# Two plain ConnectX-3, which have RoCE v1 only, with a port of each type. All else that can
# differ from the layouts above does: two receive rings, short CQEs, the speed, no events.
_PLAIN = GuestConfig("stock", cpus=2, append="mlx4_core.enable_64b_cqe_eqe=0", hca=HcaConfig(
    "mlx4", "plain", ("ib", "eth"), ("--ib-speed", "fdr10", "--no-management-events")))
PLAIN = Layout("Plain", _PLAIN, _PLAIN, 2, (Route("v1", 2), Route("ib")))
LAYOUTS = RXE, ROCE, IB, PLAIN


@functools.cache
def program(source):
    """One of the programs in C, which are all built on rxe/peer.h."""
    return compile_program(f"tests/system/{source}.c", "tests/system/rxe/peer.c",
                           flags=["-libverbs", "-lmlx4"])


def devinfo(guest, port):
    text = guest.run(["ibv_devinfo", "-v", "-d", DEVICE, "-i", port]).stdout
    return dict(re.findall(r"(?m)^\s*(\w[^:\n]*):[ \t]+(\S.*)$", text))


def objects(guest):
    """How many of each object the model holds for the drivers."""
    return collections.Counter(kind for kind, _ in guest.hca.resources()
                               if kind in ("qp", "cq", "srq", "mpt"))


class Events:
    """The asynchronous events of a guest's adapter, from now on."""

    def __init__(self, guest):
        self.process = guest.start(["stdbuf", "-oL", "ibv_asyncwatch", "-d", DEVICE])
        self.process.wait_for_output("async event FD")

    def expect(self, *events, port=r"\d+"):
        """Wait until these have come, in this order."""
        self.process.wait_for_output("(?s)" + ".*".join(
            rf"IBV_EVENT_{event} \(\d+\), port {port}$" for event in events), 30)


class Mlx4Test(GuestTest):
    """A test also fails if the adapter of guest a is left with more or fewer objects."""

    layouts = ()
    runs_on = "stock", "verbena"
    order = USUAL

    def prepare(self):
        for guest in self.guests:
            self.load_drivers(guest)
        if not hasattr(self.lab, "subnets"):
            self.lab.subnets = {
                route.port: Subnet(self.guests, self.guests[route.port - 1], route.port)
                for route in self.layout.routes if route.kind == "ib"}
        for subnet in self.lab.subnets.values():
            subnet.ensure()

    @staticmethod
    def load_drivers(guest):
        if guest.config.hca:
            guest.hca.load_net_driver()
        guest.add_rdma()
        guest.run("modprobe -a rdma_ucm ib_umad")

    def stop_managers(self):
        for subnet in self.lab.subnets.values():
            subnet.stop()

    def recover(self):
        """Set the guests up again, after guest a has been without its provider."""
        if self.a.stack == "stock":
            # When it goes, the stock provider closes the Ethernet ports too.
            for nic in self.a.interfaces:
                if nic.port:
                    self.a.run(["ip", "link", "set", nic.name, "down"])
        self.prepare()
        self.assert_carries_traffic()

    def setUp(self):
        super().setUp()
        self.route = self.layout.routes[0]
        self.held = objects(self.a)

    def _tidy(self):
        super()._tidy()
        if self.held is not None:
            self.assert_objects(self.held)

    def assert_objects(self, wanted):
        self.a.wait_until(lambda: objects(self.a) == wanted,
                          f"the adapter to hold {dict(wanted)}; it has {dict(objects(self.a))}", 15)

    def refusals(self, action):
        """What our stack refuses during an action, from the tracepoint, which has no rate limit."""
        self.a.run(f"cd {TRACING} && : >trace && echo 1 >events/rdma/ib_refusal/enable")
        action()
        return self.a.run(
            f"cd {TRACING} && echo 0 >events/rdma/ib_refusal/enable && cat trace").stdout

    def start_pair(self, source, server, client, *arguments, route=None):
        """Start both ends of a scenario of one of the programs in C."""
        route = route or self.route

        def command(guest):
            return [program(source), "-d", guest.rdma_device, "-i", route.port,
                    "-g", route.gid_index(guest), *arguments]

        serving = server.start(command(server))
        server.wait_for_port(scenarios.VERBS_PORT, serving)
        return serving, client.start([*command(client), server.ipv4])

    def run_both_ways(self, source, *arguments, route=None):
        for server, client in self.both_ways():
            finish(*self.start_pair(source, server, client, *arguments, route=route))

    def assert_carries_traffic(self, route=None):
        scenarios.pingpong(self.a, self.b, rounds=5, route=route or self.route)


def finish(serving, calling):
    """Wait for both ends. If both fail, the harness adds what the server said."""
    calling.wait(60)
    serving.wait(60)
