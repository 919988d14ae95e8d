# SPDX-License-Identifier: GPL-2.0
"""tests/run and run-soak count truthfully, on a tree of suites made for the purpose."""

import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from guests import ROOT

CASES = """
import unittest
class Case(unittest.TestCase):
    def test_good(self): pass
    def test_bad(self): self.fail("the reason")
    def test_skip(self): self.skipTest("no such tool")
class Fixture(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no fixture")
    def test_never(self): pass
"""


class Tree(unittest.TestCase):
    program = "run"

    def setUp(self):
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tests = top / "tests"
        shutil.copytree(ROOT / "tests/driver", self.tests / "driver",
                        ignore=shutil.ignore_patterns("test_*"))
        for program in "run", "run-soak":
            shutil.copy(ROOT / "tests" / program, self.tests)
        self.enterContext(mock.patch.dict(os.environ, VERBENA_CACHE=str(top / "cache")))
        (top / "tools").symlink_to(ROOT / "tools")

    def add(self, name, text):
        path = self.tests / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def expect(self, arguments, status, last_line):
        done = subprocess.run([self.tests / self.program, *arguments.split()], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual((done.returncode, done.stdout.splitlines()[-1]), (status, last_line),
                         done.stdout)
        return done.stdout


class Driver(Tree):
    def test_failures_skips_and_fixtures_count_as_failed(self):
        self.add("some/test_cases.py", CASES)
        output = self.expect("", 1, "1 passed, 3 failed")
        for reason in "the reason", "no such tool", "no fixture":
            self.assertIn(reason, output)

    def test_selection(self):
        self.add("some/test_cases.py", CASES)
        self.expect("cases -k good", 0, "1 passed, 0 failed")
        self.expect("cases -k nothing", 1, "0 passed, 0 failed")
        self.expect("case", 2, "tests/run: error: no suite 'case'; there are: cases")

    def test_broken_or_empty_module(self):
        self.add("some/test_broken.py", "import no_such_module")
        self.add("some/test_empty.py", "")
        self.expect("", 1, "0 passed, 2 failed")

    def test_programs(self):
        for script, status, totals in (
                ("echo ok 1 - a; echo 1..1", 0, "1 passed, 0 failed"),
                ("echo not ok 1 - a; exit 1", 1, "0 passed, 1 failed"),
                ("echo 'ok 1 - a # SKIP'", 1, "0 passed, 1 failed"),
                ("echo ok 1 - a; exit 1", 1, "1 passed, 1 failed"),
                ("echo 1..2; echo ok 1 - a", 1, "1 passed, 1 failed"),
                ("true", 1, "0 passed, 1 failed")):
            with self.subTest(script):
                self.add("program/run", f"#!/bin/sh\n{script}\n")
                self.expect("program", status, totals)

    def test_lengthy_runs_only_by_name(self):
        self.add("quick/run", "#!/bin/sh\necho ok\n")
        self.add("lengthy/run", "#!/bin/sh\necho not ok\n")
        self.expect("", 0, "1 passed, 0 failed")
        self.expect("lengthy", 1, "0 passed, 1 failed")

    def test_the_stock_half_runs_only_in_a_named_suite(self):
        self.add("some/test_cases.py", CASES.replace("Case(", "CaseOnStock("))
        self.add("quick/run", "#!/bin/sh\necho ok good\n")
        self.expect("-k good", 0, "1 passed, 0 failed")
        self.expect("quick cases -k good", 0, "2 passed, 0 failed")

    def test_suites_that_run_beside_the_others_count(self):
        self.add("lint/run", "#!/bin/sh\necho ok; echo not ok 2 - b; echo '# the reason'\n")
        self.add("quick/run", "#!/bin/sh\necho ok\n")
        self.assertRegex(self.expect("", 1, "2 passed, 1 failed"), "(?s)quick.*lint.*the reason")
        self.add("lint/run", "#!/bin/sh\nkill -9 $PPID\n")
        self.assertIn("ended early", self.expect("", 1, "1 passed, 1 failed"))


FAULTS = """
import os, time, unittest
class Mutation(unittest.TestCase):
    def test_it(self): time.sleep(int(os.environ["VERBENA_SEED"]) - 1)
class Chaos(unittest.TestCase):
    def test_it(self): self.assertEqual(os.environ["VERBENA_KERNEL"], "debug")
class Other(unittest.TestCase):
    def test_it(self): self.assertTrue(os.environ["VERBENA_LONG"])
"""


class Soak(Tree):
    program = "run-soak"

    def test_each_test_runs_once(self):
        self.add("some/test_faults.py", FAULTS)
        self.expect("faults", 0, "3 passed, 0 failed")

    def test_failures_count(self):
        self.add("some/test_lengthy.py", CASES)
        self.assertIn("the reason", self.expect("lengthy", 1, "1 passed, 3 failed"))

    def test_a_run_without_tests_fails(self):
        self.add("some/test_faults.py", FAULTS.replace("Chaos", "Renamed"))
        self.assertIn("no test was selected", self.expect("faults", 1, "3 passed, 1 failed"))

    def test_what_misses_the_deadline_fails(self):
        self.add("some/test_faults.py", FAULTS)
        start = time.monotonic()
        output = self.expect("faults --seed 100 --jobs 1 --minutes 0.02", 1, "0 passed, 4 failed")
        self.assertLess(time.monotonic() - start, 50)
        self.assertRegex(output, "(?s)out of time.*Chaos.*never started")
