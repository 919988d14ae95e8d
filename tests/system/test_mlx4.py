# SPDX-License-Identifier: GPL-2.0
"""mlx4_ib on the ConnectX-3 model: the suite `mlx4`, which gathers every mlx4/test_*.py."""

from .gather import gather
from .mlx4 import test_comparison
from .mlx4.base import LAYOUTS, Mlx4Test


def load_tests(loader, suite, pattern):
    suite = gather(loader, __name__, Mlx4Test, LAYOUTS, ("stock", "verbena"))
    suite.addTests(loader.loadTestsFromModule(test_comparison))
    return suite
