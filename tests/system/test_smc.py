# SPDX-License-Identifier: GPL-2.0
"""SMC-R and smcctl: the suite `smc`, which gathers every smc/test_*.py. Guest a is always ours."""

from .gather import gather_by_guests


def load_tests(loader, suite, pattern):
    return gather_by_guests(loader, __name__, "smc")
