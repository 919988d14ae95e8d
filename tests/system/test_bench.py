# SPDX-License-Identifier: GPL-2.0
"""`make bench` gets figures, and would not over TCP. No test here asserts a time."""

import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from benchmark.rig import Rig
from benchmark.works import WORKS
from guests import ROOT, GuestError, smcctl

from .harness import GuestTest

FIGURE = r"[\d,.]+ \([\d,.]+–[\d,.]+\)"


class Bench(unittest.TestCase):
    def bench(self, *arguments):
        done = subprocess.run([ROOT / "tools/bench", *map(str, arguments)], capture_output=True,
                              encoding="utf-8")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_table_and_chart(self):
        chart = Path(self.enterContext(tempfile.TemporaryDirectory())) / "chart.svg"
        output = self.bench("base", "--rounds=1", "--seconds=0.1", "--work=write", "--work=redis",
                            "--chart", chart)
        for work in WORKS["write"], WORKS["redis"]:
            self.assertRegex(output, rf"{work.title} +\S+ +{FIGURE}.* {FIGURE} +[\d.]+× +2× +"
                                     rf"{FIGURE}\n")
            self.assertIn(work.title, ElementTree.parse(chart).getroot().itertext())


class Fallback(GuestTest):
    def test_is_not_taken_for_smc_r(self):
        for guest in self.guests:
            guest.enable_smc()
        self.a.run([smcctl(), "eid", "flush"])
        with self.assertRaisesRegex(GuestError, "0 connections over SMC-R, and 2 fell back"):
            WORKS["iperf"].carry(Rig(self.lab), 10)
