# SPDX-License-Identifier: GPL-2.0
"""A suite that is a module of unittest cases."""

import importlib
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path

from .report import Report


def _name(test: unittest.TestCase) -> str:
    return ".".join(test.id().split(".")[-2:])


class _Result(unittest.TestResult):
    """Reports a test once its clean-ups have run. A skip is a failure."""

    def __init__(self, suite: str, report: Report) -> None:
        super().__init__()
        self._suite = suite
        self._report = report

    def startTest(self, test: unittest.TestCase) -> None:
        self.report_fixtures()
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        if isinstance(sys.exception(), KeyboardInterrupt):
            return
        problems = [text if culprit is test else f"{culprit}\n{text}"
                    for culprit, text in self._take_problems()]
        self._report.add(self._suite, _name(test), not problems,
                         "\n".join(problems))

    def report_fixtures(self) -> None:
        """Report what went wrong between tests, as in setUpClass()."""
        for culprit, text in self._take_problems():
            self._report.add(self._suite, str(culprit), False, text)

    def _take_problems(self) -> list[tuple[unittest.TestCase, str]]:
        problems = self.errors + self.failures + self.expectedFailures
        problems += [(test, f"skipped: {why}") for test, why in self.skipped]
        self.errors, self.failures = [], []
        self.expectedFailures, self.skipped = [], []
        return problems


def _cases(tests: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in tests:
        if isinstance(test, unittest.TestSuite):
            yield from _cases(test)
        else:
            yield test


def run(suite: str, path: Path, selected: Callable[[str], bool],
        report: Report) -> None:
    try:
        module = importlib.import_module(f"{path.parent.name}.{path.stem}")
    except Exception:
        report.add(suite, "cannot be loaded", False, traceback.format_exc())
        return
    cases = list(_cases(unittest.TestLoader().loadTestsFromModule(module)))
    if not cases:
        report.add(suite, "has no tests", False)
    result = _Result(suite, report)
    unittest.TestSuite(case for case in cases
                       if selected(_name(case))).run(result)
    result.report_fixtures()
