# SPDX-License-Identifier: GPL-2.0
"""iw_cxgb4 on the T5 model: the suite `cxgb4`, which gathers every cxgb4/test_*.py."""

from .cxgb4.base import LAYOUTS, Cxgb4Test
from .gather import gather


def load_tests(loader, suite, pattern):
    return gather(loader, __name__, Cxgb4Test, LAYOUTS, ("stock", "verbena"))
