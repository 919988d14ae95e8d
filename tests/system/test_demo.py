# SPDX-License-Identifier: GPL-2.0
"""`make demo` succeeds, and would not if SMC fell back to TCP."""

import os
import subprocess
import unittest

from guests import ROOT, GuestError, scenarios

from .harness import GuestTest

PINGPONG = "ibv_rc_pingpong -c +{} +data intact"
RPING = "rping -V +{} +data intact"
SMC = "16 MiB over SMC +{} +SHA-256 equal, on SMC-R"


class Demo(unittest.TestCase):
    def run_demo(self, rows, *options):
        stack = os.environ["VERBENA_STACK"]
        demo = subprocess.run([ROOT / "tools/demo", "--stack", stack, *options], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(demo.returncode, 0, demo.stdout)
        for ends in f"{stack} +stock", f"stock +{stack}":
            for row in rows:
                self.assertRegex(demo.stdout, row.format(ends))
        return demo.stdout

    def test_demo(self):
        self.run_demo([PINGPONG, SMC])

    def test_demo_on_mlx4(self):
        output = self.run_demo([PINGPONG, RPING, SMC], "--hca", "mlx4")
        self.assertRegex(output, "(?s)Setting up mlx4_0.*not a card")

    def test_demo_on_cxgb4(self):
        output = self.run_demo([RPING], "--hca", "cxgb4")
        self.assertRegex(output, "(?s)Setting up cxgb4_0.*not a card")


class Fallback(GuestTest):
    def test_is_not_taken_for_smc_r(self):
        self.a.enable_smc("ONE")
        self.b.enable_smc("ANOTHER")
        with self.assertRaisesRegex(GuestError, r"(?s)does not use SMC-R.* TCP "):
            scenarios.smc_transfer(self.a, self.b, self.lab.share, size=4096)
