# SPDX-License-Identifier: GPL-2.0
"""The kernel's own users of RDMA on Verbena: the suite `consumers`."""

from .gather import gather_by_guests


def load_tests(loader, suite, pattern):
    return gather_by_guests(loader, __name__, "consumers")
