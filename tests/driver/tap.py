# SPDX-License-Identifier: GPL-2.0
"""A suite that is a program, and reports in the Test Anything Protocol."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from .report import Report

RESULT = re.compile(r"(not )?ok\b *\d* *-? *(.*)")
SKIP = re.compile(r"#\s*(skip|todo)", re.IGNORECASE)


def run(suite: str, program: Path, selected: Callable[[str], bool],
        report: Report) -> None:
    """What a program prints between two results explains the second. What
    follows a failure is printed as it comes, for programs that explain after.
    """
    results, failures, planned = 0, 0, None
    details: list[str] = []
    after_failure = False
    with subprocess.Popen([program], cwd=program.parents[2], errors="replace",
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        assert process.stdout
        for line in process.stdout:
            if result := RESULT.match(line):
                ok = not result[1] and not SKIP.search(result[2])
                results += 1
                failures += not ok
                if not ok or selected(result[2]):
                    report.add(suite, result[2], ok, "".join(details))
                details, after_failure = [], not ok
            elif plan := re.match(r"1\.\.(\d+)", line):
                planned = int(plan[1])
            elif after_failure:
                print("     |", line, end="", flush=True)
            else:
                details.append(line)

    if process.returncode and not failures:
        trouble = f"ended with status {process.returncode}"
    elif planned not in (None, results):
        trouble = f"planned {planned} tests and ran {results}"
    elif not results:
        trouble = "ran no tests"
    else:
        return
    report.add(suite, trouble, False, "".join(details[-100:]))
