# SPDX-License-Identifier: GPL-2.0
"""What the SMC tests share: scripted ends of a connection, and smcctl's view of it."""

import functools
import itertools
import re
import signal

from guests import compile_program, smcctl

from ..harness import KERNEL, GuestTest

MIB = 1 << 20
EID = "VERBENA"

# Our smc at both ends: on our core, and on the stock core and rxe. The debug kernel is so
# slow that its peer has to send again, which stock rxe cannot do across a registration.
BOTH_OURS = "verbena", "verbena" if KERNEL == "debug" else "verbena-smc"

# A class's turn among those that share its guests. The last may leave them unfit for others.
FIRST, USUAL, LATE, LAST = range(-1, 3)

# For a C program that includes mode.h.
MODE_SOURCES = "tests/system/smc/mode.c", "tools/smcctl/netlink.c"

_ports = itertools.count(20000)
smcctl = functools.cache(smcctl)


@functools.cache
def actor():
    return compile_program("tests/system/smc/actor.c", *MODE_SOURCES, flags=["-D_GNU_SOURCE"])


def new_port():
    return next(_ports)


def act(guest, script):
    """Start actor.c on calls that are separated by semicolons."""
    return guest.start([actor(), *filter(None, map(str.strip, script.split(";")))])


def serve(guest, port, script, kind="smc", setup=""):
    server = act(guest, f"socket {kind}; {setup}; listen {port}; {script}")
    server.wait_for_output("^listening$")
    return server


def await_pause(*ends):
    for end in ends:
        end.wait_for_output("^paused$")


def resume(*ends):
    for end in ends:
        end.signal(signal.SIGUSR1)


def results(end):
    return end.wait().stdout.splitlines()


def sockets(guest, port):
    """The rows of `smcctl list` for a port's connections: state, local, peer, mode, detail."""
    rows = [line.split(None, 4) for line in guest.run([smcctl(), "list"]).stdout.splitlines()]
    return [row for row in rows
            if row[0] != "LISTEN" and any(end.endswith(f":{port}") for end in row[1:3])]


def counter(guest, label):
    """The numbers in a line of `smcctl stats`."""
    numbers = re.search(rf"^  {label} +([\d ]+)$", guest.run([smcctl(), "stats"]).stdout, re.M)[1]
    return [int(number) for number in numbers.split()]


def check(client, address, port):
    """The status and the output of `smcctl check`."""
    done = client.run([smcctl(), "check", address, port], check=False)
    return done.status, done.output


class SmcTest(GuestTest):
    order = USUAL

    def prepare(self):
        for guest in self.guests:
            guest.enable_smc(EID)

    def each_as_server(self):
        """Pairs of a server and a client."""
        return (self.a, self.b), (self.b, self.a)

    def connect(self, server, client, serving, calling, address=None, setup=""):
        """Start both ends of a connection. Each first prints its mode, from smc_diag."""
        self.port = new_port()
        # Neither goes on until both have looked.
        begin = "mode; exchange 1 1"
        return (serve(server, self.port, f"accept; {begin}; {serving}", setup=setup),
                act(client, f"socket smc; {setup}; connect {address or server.ipv4} {self.port};"
                            f"{begin}; {calling}"))

    def assert_same_data(self, served, called, count=1, mode="SMC-R"):
        """Every connection had this mode, and each end received what the other sent."""
        sums = []
        for end in served, called:
            lines = results(end)
            self.assertEqual([line for line in lines if line.startswith("mode")],
                             [f"mode {mode}"] * count)
            sums.append([line.split()[1:] for line in lines if line.startswith("sums")])
        self.assertEqual(len(sums[0]), count)
        self.assertCountEqual(sums[0], [pair[::-1] for pair in sums[1]])

    def transfer(self, server, client, size=100_000, **options):
        script = f"exchange {size} {size}; sums; close"
        self.assert_same_data(*self.connect(server, client, script, script, **options))

    def transfer_at_once(self, server, client, count, size=50_000):
        port = new_port()
        # Each end holds its connection open until all have theirs.
        script = f"mode; pause; exchange {size} {size}; sums; close"
        ends = (serve(server, port, f"fork {count}; accept; {script}"),
                act(client, f"fork {count}; socket smc; connect {server.ipv4} {port}; {script}"))
        for end in ends:
            server.wait_until(lambda: end.stderr.count("paused") == count or end.status is not None,
                              f"{count} connections")
        resume(*ends)
        self.assert_same_data(*ends, count=count)

    def remove_device_under_traffic(self):
        """Returns the ends in guest a, whose device goes, and those in guest b."""
        script = f"exchange 200000 200000; sums; exchange {1 << 40} {1 << 40}"
        served_a, called_b = self.connect(self.a, self.b, script, script)
        served_b, called_a = self.connect(self.b, self.a, script, script)
        for end in served_a, called_a:
            end.wait_for_output("^sums")
        self.a.run("rdma link del rxe0")
        return (served_a, called_a), (served_b, called_b)

    def assert_cut_off(self, end):
        self.assertRegex(end.wait(check=False).stderr, "(send|recv): Software caused connection")
        self.assertRegex(end.stdout, "^mode SMC-R")
