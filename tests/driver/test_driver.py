# SPDX-License-Identifier: GPL-2.0
"""tests/run counts truthfully, on a tree of suites made for the purpose."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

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


class Driver(unittest.TestCase):
    def setUp(self):
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tests = top / "tests"
        shutil.copytree(ROOT / "tests/driver", self.tests / "driver",
                        ignore=shutil.ignore_patterns("test_*"))
        shutil.copy(ROOT / "tests/run", self.tests)
        (top / "tools").symlink_to(ROOT / "tools")

    def add(self, name, text):
        path = self.tests / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def expect(self, arguments, status, last_line):
        done = subprocess.run([self.tests / "run", *arguments.split()], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual((done.returncode, done.stdout.splitlines()[-1]), (status, last_line),
                         done.stdout)
        return done.stdout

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

    def test_soak_runs_only_by_name(self):
        self.add("quick/run", "#!/bin/sh\necho ok\n")
        self.add("soak/run", "#!/bin/sh\necho not ok\n")
        self.expect("", 0, "1 passed, 0 failed")
        self.expect("soak", 1, "0 passed, 1 failed")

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
