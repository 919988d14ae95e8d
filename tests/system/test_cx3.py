# SPDX-License-Identifier: GPL-2.0
"""The ConnectX-3 model as a program, without the guest runner. The suite mlx4 drives it."""

import unittest

from .test_models import QEMU, control_socket, cx3


class Program(unittest.TestCase):
    def test_qemu_sees_each_variant(self):
        for variant, identity in ("pro", "0x100715b3"), ("plain", "0x100315b3"):
            # The first word of the configuration space of slot 1.
            result = cx3("--variant", variant, "--", *QEMU,
                         input="o /w 0xcf8 0x80000800\ni /w 0xcfc\nquit\n")
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn(identity, result.stdout)

    def test_bad_options_are_refused_with_a_reason(self):
        for arguments, reason in ((["--variant", "4"], "no such variant"),
                                  (["--ib-speed", "edr"], "the speeds are"),
                                  (["--port-types", "ib,ib,ib"], "more types than ports"),
                                  (["--cable", "3=fd:0"], "no such port"),
                                  ([], "QEMU command")):
            result = cx3(*arguments)
            self.assertEqual(result.returncode, 2, arguments)
            self.assertIn(reason, result.stderr)

    def test_faults_are_checked(self):
        with control_socket("cx3") as ask:
            self.assertEqual(ask("fail SW2HW_CQ 2 8"), "ok\n")
            self.assertRegex(ask("fail SW2HW_XRC"), "^error: ")
            self.assertRegex(ask("catastrophe"), "^error: no driver")
