# SPDX-License-Identifier: GPL-2.0
"""What users' machines do to us: the suite `faults`, which gathers every faults/test_*.py."""

from .gather import gather_by_guests


def load_tests(loader, suite, pattern):
    return gather_by_guests(loader, __name__, "faults")
