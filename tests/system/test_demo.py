# SPDX-License-Identifier: GPL-2.0
"""`make demo` succeeds, and would not if SMC fell back to TCP."""

import os
import subprocess
import unittest

from guests import ROOT, GuestError, scenarios

from .harness import GuestTest


class Demo(unittest.TestCase):
    def run_demo(self, *options):
        stack = os.environ["VERBENA_STACK"]
        demo = subprocess.run([ROOT / "tools/demo", "--stack", stack, *options], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(demo.returncode, 0, demo.stdout)
        for ends in f"{stack} +stock", f"stock +{stack}":
            self.assertRegex(demo.stdout, f"ibv_rc_pingpong -c +{ends} +data intact")
            self.assertRegex(demo.stdout, f"16 MiB over SMC +{ends} +SHA-256 equal, on SMC-R")
        return demo.stdout

    def test_demo(self):
        self.run_demo()

    def test_demo_on_mlx4(self):
        output = self.run_demo("--hca", "mlx4")
        self.assertRegex(output, "(?s)Setting up mlx4_0.*rping -V +stock.*not a card")


class Fallback(GuestTest):
    def test_is_not_taken_for_smc_r(self):
        self.a.enable_smc("ONE")
        self.b.enable_smc("ANOTHER")
        with self.assertRaisesRegex(GuestError, r"(?s)does not use SMC-R.* TCP "):
            scenarios.smc_transfer(self.a, self.b, self.lab.share, size=4096)
