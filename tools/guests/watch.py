# SPDX-License-Identifier: GPL-2.0
"""Waiting that ends as soon as any guest of a lab dies."""

import threading
import time
from collections.abc import Callable


class Watch:
    def __init__(self, slowness: float = 1) -> None:
        # Every timeout is so many times longer.
        self.slowness = slowness
        # Guards all that guests report, and is notified of each report.
        self.changed = threading.Condition()
        # Each raises GuestDied if its guest is dead.
        self.checks: list[Callable[[], None]] = []

    def wait(self, ready: Callable[[], object], timeout: float) -> bool:
        """Wait until ready() is true. False means that time ran out."""
        deadline = time.monotonic() + timeout * self.slowness
        while True:
            with self.changed:
                if not ready():
                    self.changed.wait(min(1, deadline - time.monotonic()))
                if ready():
                    return True
            for check in list(self.checks):
                check()
            if time.monotonic() >= deadline:
                return False
