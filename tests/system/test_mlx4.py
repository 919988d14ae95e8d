# SPDX-License-Identifier: GPL-2.0
"""mlx4_ib on the ConnectX-3 model: the suite `mlx4`, which gathers every mlx4/test_*.py."""

from .mlx4.gather import gather


def load_tests(loader, suite, pattern):
    return gather(loader, __name__, ("stock", "verbena"))
