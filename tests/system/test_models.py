# SPDX-License-Identifier: GPL-2.0
"""The library of the models, seen through cx3 as a program, and their manuals. No guest boots."""

import contextlib
import json
import re
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from guests import host
from guests.hca import build_model

CONFIG_WRITE, CONFIG_READ, BAR_READ, RESET = 2, 3, 5, 7
BAR_0 = 0xc0000000
SOURCES = host.ROOT / "tests/models"
QEMU = ["qemu-system-x86_64", "-machine", "q35", "-nodefaults", "-display", "none", "-S",
        "-monitor", "stdio"]


def cx3(*arguments, **options):
    return subprocess.run([build_model("cx3"), *map(str, arguments)], capture_output=True,
                          text=True, timeout=60, **options)


@contextlib.contextmanager
def control_socket(program):
    """A function that gives the reply of a model whose guest has yet to start."""
    with tempfile.TemporaryDirectory() as directory, socket.socket(socket.AF_UNIX) as line:
        path = f"{directory}/control"
        with subprocess.Popen([build_model(program), "--control", path, "--", *QEMU],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as model:
            try:
                # QEMU starts after the socket is made.
                model.stdout.readline()
                line.settimeout(30)
                line.connect(path)
                replies = line.makefile()

                def ask(request):
                    line.sendall(request.encode() + b"\n")
                    reply = [replies.readline()]
                    while reply[-1].startswith(" "):
                        reply.append(replies.readline())
                    return "".join(reply)

                yield ask
            finally:
                model.communicate(b"quit\n", timeout=30)


class CommandLine(unittest.TestCase):
    def test_help(self):
        done = cx3("--help")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, "(?s)^Usage: cx3 .*--cable PORT=END.*Variants: pro")

    def test_bad_options_are_named(self):
        for arguments, message in (
                ([], "give either a QEMU command"),
                (["--variant", "ultra"], "--variant ultra: no such variant"),
                (["--port-types", "eth,ib,eth"], "more types than ports"),
                (["--port-types", "eth,"], "no such type of port"),
                (["--serial", "-1"], "expected a number"),
                (["--memory", "1G,share=off"], "expected a size"),
                (["--cable", "3=fd:0"], "no such port"),
                (["--cable", "1=fd:99"], "not open"),
                (["--cable", "1"], "expected PORT="),
                (["--pci-fd", "99"], "not an open descriptor"),
                (["--control", "x" * 200], "at most 107 bytes"),
                (["--", "/no/qemu"], "cannot run /no/qemu")):
            with self.subTest(arguments):
                done = cx3(*arguments)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)

    def test_starts_qemu_with_the_adapter(self):
        """As Documentation/models.rst shows. QEMU is stopped, and only asked for its devices."""
        qemu = [host.which("qemu-system-x86_64"), "-S", "-nodefaults", "-nic", "none", "-display",
                "none", "-machine", "q35", "-accel", "tcg,thread=single", "-qmp", "stdio"]
        with subprocess.Popen([build_model("cx3"), "--memory", "64M", "--", *qemu], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as model:
            replies = []
            for command in "qmp_capabilities", "query-pci", "quit":
                print(json.dumps({"execute": command}), file=model.stdin, flush=True)
                replies.append(next((reply for reply in map(json.loads, model.stdout)
                                     if "return" in reply), None))
        self.assertEqual(model.returncode, 0)
        adapter, = (device for device in replies[1]["return"][0]["devices"]
                    if device["qdev_id"] == "model")
        self.assertLessEqual({1 << 20, 8 << 20}, {bar["size"] for bar in adapter["regions"]})


class Attached(unittest.TestCase):
    """The test plays QEMU, and the far end of port 1's cable."""

    def setUp(self):
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.directory = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        (self.pci, pci), (qtest, interrupts) = socket.socketpair(), socket.socketpair()
        for end in self.pci, qtest:
            self.stack.enter_context(end).settimeout(30)
        self.model = host.spawn(
            [build_model("cx3"), "--pci-fd", pci.fileno(), "--qtest-fd", interrupts.fileno(),
             "--control", "control", "--cable", "1=listen:cable"],
            self.directory / "log", [pci, interrupts])
        self.stack.callback(self.model.kill)
        self.config(0)
        self.control = self.connect("control")
        self.replies = self.stack.enter_context(self.control.makefile())

    def connect(self, name):
        end = self.stack.enter_context(socket.socket(socket.AF_UNIX))
        end.settimeout(30)
        end.connect(str(self.directory / name))
        return end

    def exchange(self, command, payload=b""):
        self.pci.sendall(struct.pack("iQ", command, len(payload)) + payload)
        return struct.unpack("iQQ", self.pci.recv(24, socket.MSG_WAITALL))[2]

    def config(self, offset, value=None):
        if value is not None:
            self.exchange(CONFIG_WRITE, struct.pack("III", offset, value, 4))
        return self.exchange(CONFIG_READ, struct.pack("III", offset, 0, 4))

    def ask(self, request):
        self.control.sendall(request.encode() + b"\n")
        reply = []
        for line in self.replies:
            reply.append(line.strip())
            if not line.startswith(" "):
                break
        return reply

    def test_configuration_space(self):
        self.assertEqual(self.config(0x00, 0), 0x100715b3)
        self.assertEqual(self.config(0x10, 0xffffffff), 0xfff00000)
        self.assertEqual(self.config(0x14, 0xffffffff), 0)
        self.assertEqual(self.config(0x100), 0xffffffff)
        self.exchange(RESET)
        self.assertEqual(self.config(0x10), 0)

    def test_violation_is_listed_logged_and_in_the_status(self):
        self.config(0x10, BAR_0)
        self.exchange(BAR_READ, struct.pack("QQIB3x", BAR_0 + (1 << 20), 0, 4, 1))
        self.assertRegex(self.ask("violations")[0], "^bar-range: 4 bytes at 0xc0100000")
        self.pci.close()
        self.assertEqual(self.model.wait(30), 1)
        self.assertIn("cx3: violation bar-range", (self.directory / "log").read_text())

    def test_bad_commands_are_refused(self):
        for request in ("", "frobnicate", "link", "link 0", "link 3 up", "link 1 sideways",
                        "drop 1 many", "fail NOTHING", "fail SW2HW_CQ -1", "violations all",
                        "capture 1 no/such/directory", "trace " + "x" * 600, "help " * 20):
            with self.subTest(request):
                self.assertRegex("\n".join(self.ask(request)), "^error: .*$")
        self.assertEqual(self.ask("fail SW2HW_CQ 2") + self.ask("failures clear") +
                         self.ask("failures"), ["ok", "SW2HW_CQ 2", "ok", "ok"])
        self.assertEqual(self.ask("x" * 5000), ["error: the line is too long"])

    def test_cable_is_always_read_and_cut_when_out_of_step(self):
        cable = self.connect("cable")
        # The port is closed, so it drops these. They are far more than a socket holds.
        cable.sendall((struct.pack(">I", 1500) + bytes(1500)) * 5000 + b"\xff" * 4)
        self.assertEqual(cable.recv(1), b"")
        self.assertIn("wire1.dropped 5000", self.ask("counters"))

    def test_idle_model_sleeps(self):
        def switches():
            status = Path(f"/proc/{self.model.pid}/status").read_text()
            return [line for line in status.splitlines() if "ctxt" in line or "State" in line]

        self.ask("help")
        time.sleep(0.3)
        before = switches()
        time.sleep(0.5)
        self.assertEqual(switches(), before)
        self.assertIn("sleeping", before[0])


class Cx3Manual(unittest.TestCase):
    program = "cx3"

    def assert_mentions(self, names, least):
        self.assertGreaterEqual(len(names), least)
        text = (SOURCES / self.program / f"{self.program}.1").read_text().replace(r"\-", "-")
        self.assertEqual([name for name in sorted(names)
                          if not re.search(rf"(?<![\w-]){name}(?![\w-])", text)], [])

    def test_has_every_option(self):
        usage = host.run(build_model(self.program), "--help")
        self.assert_mentions(set(re.findall(r"(?m)^  (--[\w-]+)", usage)), 10)

    def test_has_every_control_command(self):
        with control_socket(self.program) as ask:
            self.assert_mentions(set(re.findall(r"(?m)^ +(\w+)", ask("help"))), 10)

    def test_has_every_rule_and_kind_of_record(self):
        code = "".join(path.read_text() for part in ("lib", self.program)
                       for path in (SOURCES / part).rglob("*.c"))
        calls = r"violation\(|trace\(|trace_begin\(|cmd_refuse\(cmd,\s+\w+,\s+"
        self.assert_mentions(set(re.findall(f'(?:{calls})"([a-z-]+)"', code)), 40)


class T5Manual(Cx3Manual):
    program = "t5"
