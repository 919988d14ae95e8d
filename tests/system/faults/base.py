# SPDX-License-Identifier: GPL-2.0
"""What the tests of faults share: their seed, their length, and traffic that checks itself."""

import functools
import os
import re
import signal

from guests import GuestConfig, compile_program, scenarios

from ..harness import GuestTest
from ..smc.base import new_port

SEED = int(os.environ.get("VERBENA_SEED", 1))
WITH_STOCK = "verbena", "stock"
BOTH_OURS = GuestConfig(cpus=2), GuestConfig()

# What the programs say of data that is damaged, repeated or out of order.
CORRUPTION = re.compile(r"is wrong|mismatch|(counter|byte_len|opcode) == ")


def effort(quick, long):
    return long if os.environ.get("VERBENA_LONG") else quick


@functools.cache
def program(*sources):
    return compile_program(*(f"tests/system/{source}" for source in sources),
                           flags=["-D_GNU_SOURCE", "-pthread", "-lrdmacm", "-libverbs"])


def set_up(guest):
    guest.enable_smc()
    guest.run("modprobe rdma_ucm")


class Stream:
    """RC requests of every kind, whose PSNs soon wrap. 0 rounds go on until finish()."""

    def __init__(self, server, client, rounds=0, timeout=19):
        def command(guest):
            return [program("rxe/exercise.c", "rxe/peer.c"), "-d", guest.rdma_device,
                    "-g", guest.gids()[guest.ipv4], "-t", timeout, "stream", rounds]

        self.endless = not rounds
        serving = server.start(command(server))
        server.wait_for_port(scenarios.VERBS_PORT, serving)
        self.ends = serving, client.start([*command(client), server.ipv4])

    def assert_flowing(self):
        self.ends[1].wait_for_output("^flowing$")

    def finish(self):
        if self.endless:
            self.ends[1].signal(signal.SIGUSR1)
        for end in reversed(self.ends):
            end.wait()


class Pump:
    """An SMC-R connection that is busy both ways."""

    def __init__(self, server, client):
        pump, rates = program("smc/pump.c"), "8000:16384"
        self.server, self.port = server, new_port()
        serving = server.start([pump, "listen", self.port, rates])
        serving.wait_for_output("^listening$")
        self.ends = serving, client.start([pump, server.ipv4, self.port, rates])

    def assert_flowing(self, rounds=3):
        """Three rounds are more than the buffers hold."""
        for end, done in [(end, end.stdout.count("round")) for end in self.ends]:
            end.wait_for_output(f"^round {done + rounds}$")
        scenarios.require_smc_r(self.server, self.port)

    def finish(self):
        for end in self.ends:
            end.signal(signal.SIGUSR1)
        served, called = (end.wait().wait_for_output(r"totals (\d+) (\d+)").groups()
                          for end in self.ends)
        assert served == called[::-1], f"bytes are missing: {served} and {called}"


class FaultTest(GuestTest):
    stacks = BOTH_OURS

    def prepare(self):
        for guest in self.guests:
            set_up(guest)

    def assert_all_works(self, server, client):
        """Verbs, rdma_cm and SMC-R."""
        Stream(server, client, rounds=10).finish()
        scenarios.rping(server, client, rounds=3)
        pump = Pump(server, client)
        pump.assert_flowing()
        pump.finish()
