# SPDX-License-Identifier: GPL-2.0
"""The guest runner does what the other suites rely on."""

import signal

from guests import CommandFailed, Timeout

from .harness import GuestTest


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
