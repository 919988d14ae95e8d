# SPDX-License-Identifier: GPL-2.0
"""A line for each test, and the totals."""

import textwrap
import time


class Report:
    def __init__(self) -> None:
        self.passed = 0
        self.failed: list[str] = []
        self._since = time.monotonic()

    def add(self, suite: str, test: str, ok: bool, details: str = "",
            seconds: float | None = None) -> None:
        """By default, a test's time is all that has passed since the one before it."""
        now = time.monotonic()
        if seconds is None:
            seconds = now - self._since
        print(f"{'ok  ' if ok else 'FAIL'} {seconds:6.1f}s  {suite}: {test}", flush=True)
        self._since = now
        if ok:
            self.passed += 1
            return
        self.failed.append(f"{suite}: {test}")
        if details.strip():
            print(textwrap.indent(details.rstrip(), "     | ", lambda _: True),
                  flush=True)

    def finish(self) -> None:
        print()
        for name in self.failed:
            print(f"failed: {name}")
        print(f"{self.passed} passed, {len(self.failed)} failed")
