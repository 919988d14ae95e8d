# SPDX-License-Identifier: GPL-2.0
"""The guest runner does what the other suites rely on."""

import os
import select
import shutil
import signal
import subprocess
import sys
import unittest
from unittest import mock

from guests import ROOT, CommandFailed, GuestDied, Timeout, modules
from guests.kernel import debian_kernel
from guests.log import KernelLog

from .harness import GuestTest


def faulty_module():
    return modules.build_for_test("tests/system/faulty")


class Commands(GuestTest):
    stacks = ("stock", "stock")

    def test_status_and_streams(self):
        done = self.a.run("echo out; echo err >&2; exit 3", check=False)
        self.assertEqual((done.status, done.stdout, done.stderr),
                         (3, "out\n", "err\n"))
        with self.assertRaisesRegex(CommandFailed, r"status 4\n +why"):
            self.a.run("echo why; exit 4")

    def test_long_output_is_whole(self):
        self.assertEqual(self.a.run("seq 200000").stdout.split(),
                         [str(n + 1) for n in range(200000)])

    def test_timeout_is_reported(self):
        with self.assertRaisesRegex(
                Timeout, r"(?s)`exec sleep 600`.*timed out.*nanosleep"):
            sleeper = self.a.start(["sleep", 600])
            self.a.wait_until(lambda: sleeper.pid, "a process id")
            self.a.wait_for_file(f"/proc/{sleeper.pid}/stack", "nanosleep")
            sleeper.wait(timeout=0.1)
        self.assertEqual(sleeper.wait(check=False).status, 137)

    def test_background_command(self):
        server = self.a.start(["busybox", "nc", "-l", "-p", 4000, "-e",
                               "echo", "hello"])
        self.a.wait_for_port(4000, server)
        self.assertEqual(self.b.run(f"busybox nc {self.a.ipv4} 4000").stdout,
                         "hello\n")

        waiter = self.a.start("trap 'exit 7' USR1; echo ready; "
                              "while :; do sleep 1; done")
        waiter.wait_for_output("^ready$")
        self.assertEqual(waiter.stop(signal.SIGUSR1).status, 7)

    def test_only_the_share_is_writable(self):
        (self.lab.share / "in").write_text("text")
        self.a.run("cp /share/in /share/out && touch /etc/only-in-guest-a")
        self.assertEqual(self.b.read("/share/out"), "text")
        self.b.run("! test -e /etc/only-in-guest-a && ! touch Makefile")

    def test_cable_is_the_only_network(self):
        self.assertEqual(self.a.run("ls /sys/class/net").stdout.split(),
                         ["eth0", "lo"])
        ping = "busybox ping -c 1 -p 5a -W"
        cable, = self.lab.cables
        with cable.capture(self.lab.share / "ping.pcap") as pcap:
            self.a.run(f"{ping} 30 {self.b.ipv4} && {ping} 30 {self.b.ipv6}")
        self.assertEqual(pcap.read_bytes().count(b"\x5a" * 48), 4)

        cable.pull()
        self.a.run(f"! {ping} 1 {self.b.ipv4}")
        cable.plug()
        self.a.run(f"{ping} 30 {self.b.ipv4}")

    def test_with_a_panic_waiting_on_the_peer_ends(self):
        waiting = self.b.start(["sleep", 600])
        self.a.start("echo c >/proc/sysrq-trigger")
        with self.assertRaisesRegex(GuestDied, r"(?s)guest a .* died.*sysrq triggered crash"):
            waiting.wait()
        self.a.power_off()


@mock.patch.dict(os.environ, VERBENA_STACK="verbena")
class Guards(unittest.TestCase):
    """Each runs a test of its own, which the harness must fail."""

    def failure_of(self, body):
        case = type("Inner", (GuestTest,), {"stacks": ("verbena",), "runTest": body})()
        result = unittest.TestResult()
        case.run(result)
        self.assertEqual(result.failures, [])
        self.assertTrue(result.errors, "the test passed")
        return result.errors[0][1]

    def test_kernel_warning(self):
        failure = self.failure_of(lambda test: test.a.run(["insmod", faulty_module()]))
        self.assertRegex(failure, r"(?s)reported a fault.*WARNING: .* faulty_init")

    def test_hang(self):
        def hang(test):
            module = faulty_module()
            test.a.run(["cp", module, "/tmp"])
            test.a.patience = 5
            test.a.run("insmod /tmp/faulty.ko hang=1")

        self.assertRegex(self.failure_of(hang), r"(?s)hung, with no answer.*RIP: .*faulty_init")

    def test_stock_module(self):
        kernel = debian_kernel()

        def smuggle(test):
            reachable = test.a.run(["find", "-L", "/lib/modules", kernel.package, kernel.unpacked,
                                    "-name", "ib_core.ko*", "!", "-path", "*/updates/*"])
            test.assertEqual(reachable.output, "")
            shutil.copy(kernel.rdma_modules / "ib_core.ko", test.lab.share)
            test.a.run("modprobe configfs && insmod /share/ib_core.ko")

        self.assertIn("has stock modules loaded: ib_core", self.failure_of(smuggle))


class Excuses(unittest.TestCase):
    def judge(self, *lines, strict=True):
        log = KernelLog()
        for number, line in enumerate(lines):
            log.add(f"4,{number},0,-;{line}".encode())
        return log.take_fault(strict)

    def inversion(self, wanted, held):
        return ["WARNING: possible circular locking dependency detected", f"wants {wanted}",
                f"holds {held}", "Call Trace:", " <TASK>", " </TASK>"]

    def test_only_the_inversion_of_mlx4_core_passes(self):
        linuxs = self.inversion("(wq_completion)mlx4_health", "&devlink->lock_key")
        self.assertIsNone(self.judge(*linuxs))
        self.assertIn("KASAN", self.judge(*linuxs, "BUG: KASAN: use-after-free", " </TASK>"))
        self.assertIn("rtnl_mutex", self.judge(*self.inversion("rtnl_mutex", "&devlink->lock_key")))

    def test_a_bare_trace_passes_only_when_it_is_expected(self):
        self.assertIsNotNone(self.judge("Call Trace:"))
        self.assertIsNone(self.judge("Call Trace:", strict=False))
        self.assertIsNotNone(self.judge("WARNING: CPU: 0", "Call Trace:", strict=False))


class Life(unittest.TestCase):
    def test_qemu_dies_with_its_runner(self):
        # A stopped guest has no agent that could notice the runner's death.
        script = """if True:
            import guests, time
            guest, = guests.Lab("stock").boot().guests
            guest.qemu.command("stop")
            print(guest.qemu.pid, flush=True)
            time.sleep(600)"""
        with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT / "tools",
                              stdout=subprocess.PIPE) as runner:
            qemu = os.pidfd_open(int(runner.stdout.readline()))
            self.addCleanup(os.close, qemu)
            runner.kill()
        if not select.select([qemu], [], [], 30)[0]:
            signal.pidfd_send_signal(qemu, signal.SIGKILL)
            self.fail("QEMU outlived its runner")
