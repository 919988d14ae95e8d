# SPDX-License-Identifier: GPL-2.0
"""Each allocation fails in turn; see faults/sweep.c. This needs the debug kernel.

The quick form fails one in a few. Leaks are looked for when the guest is powered off.
"""

import sys

from guests import GuestConfig, HcaConfig, compile_program

from .faults.base import effort, set_up
from .faults.container import MACVLAN, Container
from .harness import GuestTest
from .smc.base import MODE_SOURCES

# A device has thousands of files in sysfs, which are all made in the same way.
SYSFS_FILE = "kernfs_new_node"
ALL_MODULES = "ib_core ib_uverbs ib_umad ib_cm iw_cm rdma_cm rdma_ucm smc smc_diag".split()


def guests(adapter=None):
    return GuestConfig(kernel="debug", memory_mib=2048, hca=adapter), "stock"


class Sweeps:
    def prepare(self):
        set_up(self.a)
        self.a.run("modprobe ib_umad")

    def sweep(self, *arguments, every=1):
        program = compile_program(
            *(f"tests/system/faults/{name}.c" for name in ("sweep", "objects", "connection")),
            *MODE_SOURCES, flags=["-D_GNU_SOURCE", "-lrdmacm", "-libverbs"])
        done = self.a.run([program, "-e", effort(every, 1), *arguments], 4 * 3600)
        tried, refused = map(int, done.wait_for_output(r"(\d+) allocations.* (\d+) of").groups())
        print(f"{self.id()}: {done.stdout}", end="", file=sys.stderr)
        self.a.check()
        return refused

    def sweep_all(self, *arguments, every):
        self.assertGreater(self.sweep("-x", SYSFS_FILE, *arguments, every=every), 0)
        self.sweep("-p", *arguments, every=every)

    def sweep_registration(self, command, undo, every):
        self.a.run(undo)
        self.sweep_all("-u", undo, "shell", command, every=every)
        self.sweep("-g", "-u", undo, "shell", command, every=every * 10)
        self.prepare()

    def test_objects(self):
        self.sweep_all("objects", self.a.gids(kind="v2").get(self.a.ipv4, 0), every=1)

    def test_rdma_cm_connection(self):
        self.sweep_all("cm", self.a.ipv4, every=3)


class Rxe(Sweeps, GuestTest):
    stacks = guests()

    def test_device(self):
        self.sweep_registration("rdma link add rxe0 type rxe netdev eth0",
                                "! [ -e /sys/class/infiniband/rxe0 ] || rdma link delete rxe0", 23)

    def test_modules(self):
        self.a.unload_modules()
        modules = [*ALL_MODULES, "rdma_rxe"]
        self.sweep_all("-u", f"modprobe -r -a {' '.join(reversed(modules))}",
                       "shell", f"modprobe -a {' '.join(modules)}", every=23)
        self.prepare()

    def test_smc_connections(self):
        pair = Container(self.a, "left", "10.8.0.1"), Container(self.a, "right", "10.8.0.2")
        self.a.run(MACVLAN)
        for container in pair:
            container.connect("link0", "rxe0")
        self.sweep_all("smc", pair[0].ipv4, every=1)

        # Without a link group, each is a first contact.
        reload = ("until [ $(cat /sys/module/smc/refcnt) = 1 ]; do sleep 0.05; done; "
                  "rmmod smc_diag smc && modprobe smc ueid=VERBENA && modprobe smc_diag")
        self.a.run(reload)
        self.sweep_all("-u", reload, "smc", pair[0].ipv4, every=23)
        for container in pair:
            container.delete()


class OnAdapter(Sweeps):
    def test_device(self):
        kind = self.a.hca.kind
        self.sweep_registration(
            f"modprobe {kind.provider} && [ -e /sys/class/infiniband/{kind.device} ]",
            f"! [ -e /sys/module/{kind.provider} ] || rmmod {kind.provider}", 47)


class Mlx4(OnAdapter, GuestTest):
    stacks = guests(HcaConfig("mlx4"))


class Cxgb4(OnAdapter, GuestTest):
    stacks = guests(HcaConfig("cxgb4"))
