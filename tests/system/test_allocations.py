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

MODULES = "ib_core ib_uverbs ib_umad ib_cm iw_cm rdma_cm rdma_ucm rdma_rxe smc smc_diag".split()


def guests(adapter=None):
    # Each cache may fail but kmemleak's, which would double the tries. Stacks would slow the
    # console.
    return GuestConfig(kernel="debug", memory_mib=2048, hca=adapter,
                       append="slab_debug=A;-,kmemleak* loglevel=4"), "stock"


class Sweeps:
    spared = ()

    def prepare(self):
        self.a.starved = True
        # A slab cache's name, and an IDA's bitmap.
        self.a.linux_leaks = "sysfs_slab_add|ida_alloc_range"
        set_up(self.a)
        self.a.run("modprobe ib_umad")

    def sweep(self, *arguments, every=1):
        program = compile_program(
            *(f"tests/system/faults/{name}.c" for name in ("sweep", "objects", "connection")),
            *MODE_SOURCES, flags=["-D_GNU_SOURCE", "-lrdmacm", "-libverbs"])
        done = self.a.run([program, "-e", effort(every, 1), *arguments], 1800, check=False)
        self.a.check()
        print(f"{arguments[-1]}: {done.wait().stdout}", end="", file=sys.stderr)
        return int(done.wait_for_output(r"(\d+) of them")[1])

    def sweep_all(self, *arguments, every):
        self.assertGreater(self.sweep(*arguments, every=every), 0)
        self.sweep("-p", *arguments, every=every)

    def sweep_registration(self, command, undo, every):
        self.a.run(undo)
        self.sweep_all(*self.spared, "-u", undo, "shell", command, every=every)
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
        refused = 0
        for module in MODULES:
            load = ("-u", f"! [ -e /sys/module/{module} ] || rmmod {module}",
                    "shell", f"modprobe {module}")
            refused += self.sweep(*load, every=23)
            self.sweep("-p", *load, every=23)
            self.a.run(["modprobe", module])
        self.assertGreater(refused, 0)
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
    # If Linux's cxgb4 cannot fill a new queue, its timer uses the queue after it is freed.
    spared = "-x", "cxgb4_register_uld"
