# SPDX-License-Identifier: GPL-2.0
"""What the tests of consumers share: loading them, and the guests' adapters."""

import os

from guests import GuestConfig, HcaConfig, host, modules

from ..cxgb4.base import load_drivers as load_iwarp
from ..harness import KERNEL, GuestTest
from ..mlx4.subnet import Subnet

INFINIBAND = HcaConfig("mlx4", "pro", ("ib", "ib"))


def with_adapter(hca):
    """nvme_rdma maps 16-byte objects, which DMA debugging wants in cache lines of their own."""
    return GuestConfig(hca=hca, append="slab_debug=U,kmalloc-16" * (KERNEL == "debug"))


def load(guest, name):
    """On Debian's kernel our core needs the build of `make consumers`."""
    if guest.stack != "verbena" or guest.config.kernel != "debian":
        guest.run(["modprobe", name])
    elif name not in guest.loaded_modules():
        module = modules.build_consumers()[name]
        needed = host.run("modinfo", "-F", "depends", module).strip().split(",")
        guest.run(["modprobe", "-a", *needed])
        guest.run(["insmod", module])


def unload(guest, name):
    if guest.config.kernel != "built-in":
        guest.wait_for_file(f"/sys/module/{name}/refcnt", "^0$", 60)
        guest.run(["rmmod", name])


class ConsumerTest(GuestTest):
    def prepare(self):
        for guest in self.guests:
            guest.add_rdma()

    def address(self, guest):
        return guest.ipv4

    def random_file(self, name, size):
        """Its content, and its path in the guests."""
        content = os.urandom(size)
        (self.lab.share / name).write_bytes(content)
        return content, f"/share/{name}"


class OnMlx4:
    """A ConnectX-3 Pro that faces software RoCE."""

    stacks = with_adapter(HcaConfig("mlx4", "pro")), "stock"


class OnCxgb4:
    stacks = with_adapter(HcaConfig("cxgb4")), GuestConfig("stock", hca=HcaConfig("cxgb4"))

    def prepare(self):
        for guest in self.guests:
            load_iwarp(guest)


class OnInfiniBand:
    """Two ConnectX-3 Pro, with IPoIB on their first ports."""

    stacks = with_adapter(INFINIBAND), GuestConfig("stock", hca=INFINIBAND)

    def prepare(self):
        for guest in self.guests:
            guest.add_rdma()
            guest.run("modprobe -a ib_umad rdma_ucm")
            load(guest, "ib_ipoib")
        if not hasattr(self.lab, "subnet"):
            self.lab.subnet = Subnet(self.guests, self.b, 1)
            self.lab.subnet.start("Default=0x7fff,ipoib: ALL=full; Other=0x0003,ipoib: ALL=full;")
        for guest in self.guests:
            self.bring_up(guest, "ib0", 7)

    @staticmethod
    def bring_up(guest, interface, network):
        guest.run(f"ip link set {interface} up && "
                  f"ip address replace 10.{network}.0.{guest.number}/24 dev {interface} && "
                  f"ip address replace fd{network}0::{guest.number}/64 dev {interface}")
        guest.wait_for_file(f"/sys/class/net/{interface}/carrier", "^1$", 60)

    def address(self, guest):
        return f"10.7.0.{guest.number}"
