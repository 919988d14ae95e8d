# SPDX-License-Identifier: GPL-2.0
"""The ConnectX-3 model as a program, without the guest runner. The suite mlx4 drives it."""

import contextlib
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from guests import host
from guests.hca import build_model

SOURCES = host.ROOT / "tests/models"
QEMU = ["qemu-system-x86_64", "-machine", "q35", "-nodefaults", "-display", "none", "-S",
        "-monitor", "stdio"]


def run(*arguments, **options):
    return subprocess.run([build_model("cx3"), *arguments], capture_output=True, text=True,
                          timeout=60, **options)


def manual():
    return (SOURCES / "cx3/cx3.1").read_text().replace(r"\-", "-")


@contextlib.contextmanager
def control_socket():
    """A function that gives the reply of a model whose guest has yet to start."""
    with tempfile.TemporaryDirectory() as directory, socket.socket(socket.AF_UNIX) as line:
        path = f"{directory}/control"
        with subprocess.Popen([build_model("cx3"), "--control", path, "--", *QEMU],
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


class Program(unittest.TestCase):
    def test_qemu_sees_each_variant(self):
        for variant, identity in ("pro", "0x100715b3"), ("plain", "0x100315b3"):
            # The first word of the configuration space of slot 1.
            result = run("--variant", variant, "--", *QEMU,
                         input="o /w 0xcf8 0x80000800\ni /w 0xcfc\nquit\n")
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn(identity, result.stdout)

    def test_bad_options_are_refused_with_a_reason(self):
        for arguments, reason in ((["--variant", "4"], "no such variant"),
                                  (["--ib-speed", "edr"], "the speeds are"),
                                  (["--port-types", "ib,ib,ib"], "more types than ports"),
                                  (["--cable", "3=fd:0"], "no such port"),
                                  ([], "QEMU command")):
            result = run(*arguments)
            self.assertEqual(result.returncode, 2, arguments)
            self.assertIn(reason, result.stderr)

    def test_faults_are_checked(self):
        with control_socket() as ask:
            self.assertEqual(ask("fail SW2HW_CQ 2 8"), "ok\n")
            self.assertRegex(ask("fail SW2HW_XRC"), "^error: ")
            self.assertRegex(ask("catastrophe"), "^error: no driver")


class Manual(unittest.TestCase):
    def assert_mentions(self, names, least):
        self.assertGreaterEqual(len(names), least)
        text = manual()
        self.assertEqual([name for name in sorted(names)
                          if not re.search(rf"(?<![\w-]){name}(?![\w-])", text)], [])

    def test_has_every_option(self):
        self.assert_mentions(set(re.findall(r"(?m)^  (--[\w-]+)", run("--help").stdout)), 10)

    def test_has_every_control_command(self):
        with control_socket() as ask:
            self.assert_mentions(set(re.findall(r"(?m)^ +(\w+)", ask("help"))), 10)

    def test_has_every_rule_and_kind_of_record(self):
        code = "".join(Path(path).read_text() for part in ("lib", "cx3")
                       for path in (SOURCES / part).rglob("*.c"))
        calls = r"violation\(|trace\(|trace_begin\(|cmd_refuse\(cmd,\s+\w+,\s+"
        self.assert_mentions(set(re.findall(f'(?:{calls})"([a-z-]+)"', code)), 70)
