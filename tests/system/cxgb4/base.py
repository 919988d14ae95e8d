# SPDX-License-Identifier: GPL-2.0
"""What the cxgb4 tests share. Guest a has the stack under test, and guest b is always stock."""

import contextlib
import functools
import itertools
from typing import NamedTuple

from guests import GuestConfig, HcaConfig, compile_program

from ..harness import GuestTest

HERE = "tests/system/cxgb4"
SYSFS = "/sys/class/infiniband/cxgb4_0"

# With more private data, stock iw_cxgb4 overflows the count in its work request.
MOST_FOR_STOCK = 216

# A class's turn among those that share its guests.
USUAL, UPSETTING, LAST = range(3)


class Layout(NamedTuple):
    name: str
    first: GuestConfig
    second: GuestConfig
    cables: int


T5 = GuestConfig("stock", hca=HcaConfig("cxgb4"))

# A T5 whose firmware lacks the newer work requests. It faces software iWARP, and Linux's TCP.
SIW = Layout("Siw", GuestConfig("stock", hca=HcaConfig("cxgb4", "old-firmware")),
             GuestConfig("stock"), 1)
# Two with current firmware, port to port.
TWINS = Layout("Twins", T5, T5, 2)
LAYOUTS = SIW, TWINS

# No two servers have the same, so none meets what is left of another's connections.
_ports = itertools.count(20000)


def new_port():
    return next(_ports)


@functools.cache
def endpoint():
    return compile_program(*(f"{HERE}/{name}.c" for name in ("endpoint", "connection", "exercise")),
                           flags=["-lrdmacm", "-libverbs"])


def load_drivers(guest):
    if guest.config.hca:
        guest.hca.load_net_driver()
        guest.add_rdma()
    else:
        guest.add_siw()
        # siw listens for the first FPDU only after it has sent its MPA reply, and misses one
        # that comes at once.
        guest.run("tc qdisc replace dev eth0 root netem delay 5ms")
    guest.run("modprobe rdma_ucm")


def held(guest):
    """What the provider holds on the adapter."""
    return {each for each in guest.hca.resources() if each[0] in ("cq", "stag", "tid", "stid")}


def wait_until_holding(guest, wanted):
    guest.wait_until(lambda: held(guest) == wanted,
                     f"the adapter to hold {sorted(wanted)}; it has {sorted(held(guest))}", 15)


class Server:
    """`endpoint serve` or `endpoint reject`, for some connections."""

    def __init__(self, guest, address=None, count=1, role="serve"):
        self.address = address or guest.ipv4
        self.port = new_port()
        self.process = guest.start([endpoint(), role, self.address, self.port, count])
        self.process.wait_for_output("^listening", 30)

    def start_client(self, guest, role, address=None):
        return guest.start([endpoint(), role, address or self.address, self.port])

    def finish(self):
        return self.process.wait(30).stdout


def exercise(server, client, address=None):
    """Have the client post every kind of request, and return what the server said."""
    serving = Server(server, address)
    # rdma-core's cxgb4 library, like stock iw_cxgb4, cannot poll a solicited send's arrival.
    solicit = [] if server.config.hca else ["env", "SOLICIT=1"]
    client.run([*solicit, endpoint(), "exercise", serving.address, serving.port],
               60).wait_for_output("^exercised")
    return serving.finish()


def consume_in_kernel(server, client, address=None):
    module = client.build_module(f"{HERE}/consumer", client.stack)
    serving = Server(server, address)
    client.run(f"insmod {module} address={serving.address} port={serving.port} && rmmod consumer")
    serving.finish()


@contextlib.contextmanager
def parameters(guest, **values):
    """Change parameters of iw_cxgb4 for a while."""
    def write(settings):
        guest.run(" && ".join(f"echo {value} >{top}/{name}" for name, value in settings.items()))

    top = "/sys/module/iw_cxgb4/parameters"
    before = {name: guest.read(f"{top}/{name}").strip() for name in values}
    write(values)
    yield
    write(before)


@contextlib.contextmanager
def tagged_network(guests):
    """198.51.100.0/24 on a VLAN of the second ports, with jumbo frames."""
    for guest in guests:
        guest.run("modprobe 8021q && ip link set eth1 mtu 9000 && "
                  "ip link add link eth1 name tagged up type vlan id 345 egress-qos-map 0:5 && "
                  f"ip address add 198.51.100.{guest.number}/24 dev tagged")
    yield
    for guest in guests:
        guest.run("ip link delete tagged && ip link set eth1 mtu 1500")


class Cxgb4Test(GuestTest):
    """A test also fails if it leaves anything on the adapter of guest a."""

    layouts = (SIW,)
    runs_on = "stock", "verbena"
    order = USUAL

    def prepare(self):
        for guest in self.guests:
            load_drivers(guest)

    def setUp(self):
        super().setUp()
        self.held = held(self.a)

    def _tidy(self):
        super()._tidy()
        wait_until_holding(self.a, self.held)

    def assert_connects(self, server=None, client=None, address=None):
        serving = Server(server or self.a, address)
        said = serving.start_client(client or self.b, "connect").wait(30).stdout
        self.assertRegex(said, "(?s)ESTABLISHED status=0 data=welcome.*DISCONNECTED")
        self.assertRegex(serving.finish(), "(?s)REQUEST status=0 data=hello.*DISCONNECTED")
