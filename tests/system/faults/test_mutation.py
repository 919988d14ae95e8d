# SPDX-License-Identifier: GPL-2.0
"""Valid input from user space, slightly changed. KUnit does the same for what peers send."""

import json
import re

from guests import compile_program, smcctl

from .base import SEED, FaultTest, Pump, effort, program, set_up

ROUNDS = effort(15, 300)
TIMEOUT = effort(240, 3600)

RDMA = ["dev", "link", "system", "resource", "resource show qp", "resource show cq link rxe0",
        "resource show qp link rxe0/1 lqpn 1", "resource show cm_id", "resource show mr",
        "resource show pd", "statistic show link rxe0/1", "link add new0 type rxe netdev spare",
        "dev set rxe0 netns box", "system set netns shared", "dev set rxe0 name other0",
        "link delete new0"]
SMCCTL = ["list", "links", "devices", "stats", "eid add ONE", "eid list", "eid del ONE",
          "pnet add NET eth0 rxe0/1", "pnet list", "pnet del NET", "pnet flush", "eid flush"]


class Mutation(FaultTest):
    def resources(self):
        summary, = json.loads(self.a.run("rdma -j resource show rxe0").stdout)
        # SMC-R's link groups come and go in their own time.
        return summary["ctx"], summary["cm_id"], summary["srq"]

    def assert_mixed(self, output):
        """Mutants that are all taken, or all refused, have not got far."""
        counts = [map(int, pair) for pair in re.findall(r"taken (\d+) refused (\d+)", output)]
        self.assertTrue(counts and all(map(sum, zip(*counts))), output)

    def mutate(self, source, *arguments, rounds=ROUNDS):
        idle = self.resources()
        self.assert_mixed(self.a.run(
            [program(f"faults/{source}.c", "faults/objects.c", "faults/connection.c"),
             *arguments, SEED, rounds], TIMEOUT).stdout)
        self.a.wait_until(lambda: self.resources() == idle, "the objects to go", 30)

    def test_uverbs_ioctls(self):
        self.mutate("mutate_commands", "verbs-ioctl", 1)

    def test_uverbs_commands(self):
        self.mutate("mutate_commands", "verbs-write", 1)

    def test_ucm_commands(self):
        self.mutate("mutate_commands", "cm", self.a.ipv4)

    def test_rings(self):
        self.mutate("mutate_rings", 1, rounds=2 * ROUNDS)

    def mutate_netlink(self, tool, commands):
        """Some mutants are valid orders, so the modules start afresh afterwards."""
        library = compile_program("tests/system/faults/mutate_netlink.c",
                                  flags=["-shared", "-fPIC"])
        pump = Pump(self.a, self.b)
        pump.assert_flowing()
        self.assert_mixed(self.a.run(
            f"export SEED={SEED} MUTANTS={4 * ROUNDS}; " +
            "".join(f"LD_PRELOAD={library} {tool} {command} 2>&1; " for command in commands),
            TIMEOUT, check=False).stdout)
        for end in pump.ends:
            end.stop()
        self.a.unload_modules()
        set_up(self.a)
        self.assert_all_works(self.a, self.b)

    def test_rdma_netlink(self):
        self.change(self.a, "ip link add spare type dummy && ip netns add box",
                    "ip link delete spare && ip netns delete box")
        self.mutate_netlink("rdma", RDMA)

    def test_smc_netlink(self):
        self.mutate_netlink(smcctl(), SMCCTL)
