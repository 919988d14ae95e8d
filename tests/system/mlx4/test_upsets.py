# SPDX-License-Identifier: GPL-2.0
"""Firmware commands that fail, and an adapter that is reset or taken away while in use."""

import re
from pathlib import PurePath

from guests import compile_program

from .base import (DEVICE, IB, LAST, LAYOUTS, ROCE, SYSFS, UPSETTING, Events, Mlx4Test, objects)

AUXILIARY = "mlx4_core.ib.0"


def make_objects(guest, route):
    return guest.run([compile_program("tests/system/mlx4/objects.c", flags=["-libverbs"]),
                      route.port], check=False)


class FailedCommands(Mlx4Test):
    layouts = ROCE, IB
    order = UPSETTING

    def test_verb_fails_and_leaves_nothing(self):
        for command, verb in (("SW2HW_MPT", "ibv_reg_mr"), ("SW2HW_CQ", "ibv_create_cq"),
                              ("MODIFY_CQ", "ibv_resize_cq"), ("SW2HW_SRQ", "ibv_create_srq"),
                              ("ARM_SRQ", "ibv_modify_srq"), ("RST2INIT_QP", "INIT"),
                              ("INIT2RTR_QP", "RTR"), ("RTR2RTS_QP", "RTS"),
                              ("QUERY_QP", "ibv_query_qp"), ("WRITE_MCG", "ibv_attach_mcast")):
            with self.subTest(command):
                # mlx4_core makes the first query itself, and does not mind if it fails.
                self.a.hca.control("fail", command, int(command == "QUERY_QP"))
                self.assertEqual(make_objects(self.a, self.route).stdout, f"{verb} failed\n")
                self.assert_objects(self.held)
        self.assertEqual(make_objects(self.a, self.route).stdout, "all made\n")

    def test_probe_fails_and_leaves_nothing(self):
        """The first and the last use of each command that the provider needs to start."""
        driver = self.a.run(["realpath", f"/sys/bus/auxiliary/devices/{AUXILIARY}/driver"])
        bind, unbind = (f"echo {AUXILIARY} >{driver.stdout.strip()}/{verb}"
                        for verb in ("bind", "unbind"))
        self.stop_managers()
        self.a.run(unbind)
        idle = objects(self.a)
        with self.a.hca.tracing("command") as records:
            self.a.run(bind)
        self.a.run(unbind)

        names = [record.fields["name"] for record in records]
        self.assertIn("RST2INIT_QP", names)
        # These are mlx4_en's, or make mlx4_core reset the adapter if they fail.
        for name in sorted(set(names) - {"DUMP_ETH_STATS", "UNMAP_ICM", "CLOSE_PORT"}):
            for skip in {0, names.count(name) - 1}:
                with self.subTest(name, skip=skip):
                    self.a.hca.control("fail", name, skip)
                    self.a.run(f"{bind}; {unbind}; true")
                    self.a.hca.control("failures clear")
                    self.assert_objects(idle)
                    self.a.check()
        self.a.run(bind)
        self.recover()


class InUse(Mlx4Test):
    """Programs are told, nothing hangs, and the adapter works again afterwards."""

    layouts = ROCE, IB
    order = UPSETTING

    def upset(self, action, repair=lambda: None):
        events = Events(self.a)
        ours, theirs = self.start_pair("rxe/exercise", self.a, self.b, "-t", 14, "stream", 0)
        ours.wait_for_output("^flowing$")
        action()
        events.expect("DEVICE_FATAL")
        for end in ours, theirs:
            self.assertEqual(end.wait(60, check=False).status, 1, end.output)
        # On either stack a program keeps its doorbells a moment longer than its queues.
        self.assertEqual([each for each in self.a.hca.take_violations()
                          if not re.match("cq-unknown: a doorbell|doorbell-unknown", each)], [])

        self.stop_managers()
        repair()
        self.recover()

    def pci_address(self):
        return PurePath(self.a.run(["realpath", f"{SYSFS}/device"]).stdout.strip()).name

    def restarts(self):
        return sum("mlx4_restart_one was ended, ret=0" in line for line in self.a.kernel_log())

    def test_catastrophic_error(self):
        before = self.restarts()
        self.upset(lambda: self.a.hca.control("catastrophe"),
                   lambda: self.a.wait_until(lambda: self.restarts() > before, "a restart", 60))

    def test_provider_unloaded(self):
        self.upset(lambda: self.a.run("rmmod mlx4_ib"))

    def test_adapter_removed(self):
        address = self.pci_address()
        self.upset(lambda: self.a.run(f"echo 1 >/sys/bus/pci/devices/{address}/remove"),
                   lambda: self.a.run("echo 1 >/sys/bus/pci/rescan"))

    def test_adapter_reset(self):
        address = self.pci_address()
        self.upset(lambda: self.a.run(["devlink", "dev", "reload", f"pci/{address}"]))


class Unloading(Mlx4Test):
    layouts = LAYOUTS
    order = LAST

    def test_nothing_is_left(self):
        """The model reports what is still held when mlx4_core closes the adapter."""
        self.discard_guests()
        self.held = None
        self.stop_managers()
        self.assertIn("mlx4_ib", self.a.unload_modules())
        self.a.run(f"! [ -e /sys/class/infiniband/{DEVICE} ] && rmmod mlx4_en mlx4_core")
        self.assertEqual(self.a.hca.resources(), set())
