# SPDX-License-Identifier: GPL-2.0
"""The model does catch a driver or a program that breaks the rules."""

import contextlib

from guests import GuestError

from .base import PLAIN, ROCE, RXE, SYSFS, TRACING, UPSETTING, Mlx4Test, finish

UNUSED = 0x7000


def rogue(guest, *parameters):
    guest.run(["insmod", guest.build_module("tests/system/mlx4/rogue"), *parameters])


def rules_broken(guest):
    return {violation.partition(":")[0] for violation in guest.hca.take_violations()}


class Protection(Mlx4Test):
    """These are a program's faults and not a driver's: errors, but no violations."""

    layouts = ROCE,

    def refused(self, server, client, *faults):
        for fault in faults:
            with self.subTest(fault):
                finish(*self.start_pair("mlx4/misuse", server, client, "-t", 12, "write", fault))

    @contextlib.contextmanager
    def counted(self, name, count):
        """Port 1 and the whole adapter count the errors, and port 2 does not."""
        def read():
            return [int(self.a.read(f"{SYSFS}/{place}hw_counters/{name}"))
                    for place in ("", "ports/1/", "ports/2/")]

        before = read()
        yield
        self.assertEqual([new - old for old, new in zip(before, read())], [count, count, 0])

    def test_local_keys(self):
        with self.counted("sq_num_lpe", 3):
            self.refused(self.b, self.a, "local-key", "local-pd", "local-bounds")

    def test_remote_keys_and_psns(self):
        with self.counted("rq_num_rae", 4):
            self.refused(self.a, self.b, "remote-key", "remote-pd", "remote-rights",
                         "remote-bounds", "psn")


class Reasons(Mlx4Test):
    layouts = ROCE,
    runs_on = "verbena",

    def test_failed_qp_names_its_peer(self):
        # The log's rate limit may be used up.
        event = f"{TRACING}/events/rdma/ib_qp_failure/enable"
        self.a.run(f": >{TRACING}/trace && echo 1 >{event}")
        serving, calling = self.start_pair("mlx4/misuse", self.a, self.b, "write", "remote-key")
        finish(serving, calling)
        self.assertRegex(self.a.run(f"echo 0 >{event} && cat {TRACING}/trace").stdout,
                         rf"owner={serving.pid} .*access.*; peer ::ffff:{self.b.ipv4}")


class Strictness(Mlx4Test):
    layouts = ROCE,

    def test_firmware_commands(self):
        for rule, opcode, index, words in (
                ("command-unknown", 0x7ff, 0, []),
                ("command-order", 0xff6, 0, []),  # RUN_FW
                ("port-number", 0x009, 3, []),  # INIT_PORT
                ("qp-transition", 0x01b, UNUSED, []),  # RTR2RTS_QP
                ("qp-context", 0x019, UNUSED, []),  # RST2INIT_QP
                ("reserved-bits", 0x016, UNUSED, [0, 1]),  # SW2HW_CQ
                ("cq-uar", 0x016, UNUSED, []),
                ("cq-unknown", 0x018, UNUSED, []),  # QUERY_CQ
                ("mpt-entry", 0x00d, UNUSED, []),  # SW2HW_MPT
                ("mpt-ownership", 0x00e, UNUSED, []),  # QUERY_MPT
                ("srq-ownership", 0x037, UNUSED, [])):  # QUERY_SRQ
            with self.subTest(rule):
                rogue(self.a, f"opcode={opcode}", f"index={index}",
                      "words=" + ",".join(map(str, words or [0])))
                self.a.run("rmmod rogue")
                self.assertEqual(rules_broken(self.a), {rule})

    def test_queues_and_doorbells(self):
        for rule in "rq-overrun", "cq-consumer-index", "doorbell-unknown", "wqe-format":
            with self.subTest(rule):
                ends = self.start_pair("mlx4/misuse", self.b, self.a, "break", rule)
                self.a.wait_until(lambda: self.a.hca.control("violations"), "a violation", 30)
                for end in ends:
                    end.stop()
                self.assertEqual(rules_broken(self.a), {rule})


class Leak(Mlx4Test):
    layouts = RXE,
    runs_on = "stock",
    order = UPSETTING

    def test_fails_the_test(self):
        self.held = None
        rogue(self.a, "leak=1")
        self.a.run("rmmod rogue mlx4_ib mlx4_en mlx4_core")
        with self.assertRaisesRegex(GuestError, r"(?s)reported violations.* leak: mpt 0x"):
            self.lab.check()
        self.prepare()


class Multifunction(Mlx4Test):
    """The model has no SR-IOV, so the flag is set behind the back of mlx4_core."""

    layouts = PLAIN,
    runs_on = "verbena",
    order = UPSETTING

    def test_is_declined(self):
        self.stop_managers()
        self.a.run("rmmod mlx4_ib mlx4_en")
        rogue(self.a, "multifunction=1")
        self.a.run("modprobe mlx4_ib")
        self.assertEqual(self.a.run("ls /sys/class/infiniband").stdout, "")
        self.assertRegex("\n".join(self.a.kernel_log()[-5:]), "(?i)multi-function|SR-IOV")
        self.a.run("rmmod mlx4_ib rogue")
        self.recover()
