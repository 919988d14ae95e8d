# SPDX-License-Identifier: GPL-2.0
"""Suites that run beside the others, on what processor time those leave."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .report import Report

RESULT = re.compile(r"^(ok  |FAIL) +([\d.]+)s  (\S+): (.*)\n((?:     \| .*\n)*)", re.MULTILINE)


def pass_on(output: str, status: int, name: str, report: Report) -> None:
    """Adds the results of another tests/run to ours."""
    results = RESULT.findall(output)
    for verdict, seconds, suite, test, details in results:
        report.add(suite, test, verdict != "FAIL", re.sub(r"(?m)^     \| ", "", details),
                   float(seconds))
    failed = sum(verdict == "FAIL" for verdict, *_ in results)
    if not output.endswith(f"\n{len(results) - failed} passed, {failed} failed\n"):
        report.add(name, f"ended early, with status {status}", False, output)


@contextlib.contextmanager
def running(suites: list[str], options: list[str], report: Report) -> Iterator[None]:
    """Their results come last."""
    if not suites:
        yield
        return
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        driver = subprocess.Popen(["nice", "-n", "19", sys.argv[0], *suites, *options],
                                  stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                  process_group=0)
        try:
            yield
            driver.wait()
        finally:
            if driver.poll() is None:
                os.killpg(driver.pid, signal.SIGINT)
        output.seek(0)
        pass_on(output.read(), driver.returncode, " ".join(suites), report)
