# SPDX-License-Identifier: GPL-2.0
"""Faults at random moments, under traffic of every kind.

A program may get an error, but no wrong data. After each round everything must work again.
"""

import itertools
import random
import shlex
import sys
import time

from ..smc.base import actor, new_port
from .base import CORRUPTION, SEED, FaultTest, Pump, Stream, effort, set_up

MINUTES = effort(0, 30)


def forever(guest, *words):
    return guest.start(f"while :; do {shlex.join(map(str, words))}; sleep 0.2; done")


def churn(server, client):
    """Short connections, so that faults meet them as they are made and ended."""
    rping = "rping", "-a", server.ipv4, "-V", "-C", 2
    port, exchange = new_port(), ("exchange 5000 5000", "close")
    # In a process group of its own, rping would outlive the loop.
    impatiently = "timeout", "--foreground", 20
    return [forever(server, *rping, "-s"), forever(client, *impatiently, *rping, "-c"),
            forever(server, actor(), "socket smc", "set reuseport 1", f"listen {port}", "accept",
                    *exchange),
            forever(client, actor(), "socket smc", f"connect {server.ipv4} {port}", *exchange)]


class Chaos(FaultTest):
    order = 1

    def pause(self, most):
        time.sleep(self.random.uniform(0, most))

    def outage(self):
        """Some are longer than a QP waits."""
        self.pause(self.random.choice((0.1, 1, 1, 6)))

    def kill(self):
        self.random.choice(self.programs).stop()

    def pull_cable(self):
        self.lab.cables[0].pull()
        self.outage()
        self.lab.cables[0].plug()

    def flap_link(self):
        self.a.run("ip link set eth0 down")
        self.outage()
        self.a.run(f"ip link set eth0 up && ip address add {self.a.ipv6}/64 dev eth0")

    def flap_address(self):
        self.a.run(f"ip address delete {self.a.ipv4}/24 dev eth0")
        self.outage()
        self.a.run(f"ip address add {self.a.ipv4}/24 dev eth0")

    def remove_device(self):
        guest = self.random.choice(self.guests)
        guest.run("rdma link delete rxe0", 30)
        self.pause(1)
        guest.add_rxe()

    def reload_provider(self):
        self.a.run("rmmod rdma_rxe", 30)
        self.a.add_rxe()

    def reload_everything(self):
        for process in self.a.take_processes():
            process.stop()
        self.a.unload_modules()
        set_up(self.a)

    def reboot_peer(self):
        self.b.reboot()
        set_up(self.b)

    def play_round(self, faults):
        server, client = self.random.sample(self.guests, 2)
        works = Stream(server, client, timeout=14), Stream(client, server), Pump(server, client)
        for work in works:
            work.assert_flowing()
        self.programs = [*(end for work in works for end in work.ends), *churn(client, server)]
        for fault in faults:
            self.pause(2)
            fault()
        self.pause(1)

        self.random.shuffle(self.programs)
        for process in self.programs:
            self.assertNotRegex(process.stop().output, CORRUPTION, process)
        self.lab.check()

    def test_every_fault(self):
        self.random = random.Random(SEED)
        faults = [self.kill, self.pull_cable, self.flap_link, self.flap_address,
                  self.remove_device, self.reload_provider, self.reload_everything,
                  self.reboot_peer]
        deadline = time.monotonic() + 60 * MINUTES
        for turn in itertools.count(1):
            self.random.shuffle(faults)
            for pair in zip(faults[::2], faults[1::2]):
                try:
                    self.play_round(pair)
                except Exception as error:
                    error.add_note(f"seed {SEED}, turn {turn}, of {[f.__name__ for f in faults]} "
                                   f"at {pair[0].__name__}")
                    raise
            if time.monotonic() > deadline:
                break
        if MINUTES:
            print(f"{turn * len(faults)} faults", file=sys.stderr)
        self.assert_all_works(self.a, self.b)
        self.reload_everything()
