# SPDX-License-Identifier: GPL-2.0
"""Longer forms of other suites' tests: the suite `lengthy`."""

import unittest

from build.debian_config import BNXT, MLX4, MLX5, make_debian
from system.mlx4.test_comparison import Comparison
from system.smc.test_differential import FALLEN_BACK, OVER_RDMA, Differential


class NeighboursInFull(unittest.TestCase):
    """Every directory that includes an rdma/ header under Debian's configuration."""

    def test_mlx4(self):
        make_debian(MLX4)

    def test_mlx5(self):
        make_debian(MLX5)

    def test_bnxt(self):
        make_debian(BNXT)

    def test_devlink_and_rds(self):
        make_debian("net/devlink/", "net/rds/")

    def test_security_modules(self):
        make_debian("security/")


class SmcLikeTcp(Differential):
    def test_random_over_rdma(self):
        for first in range(10_000, 12_000, 500):
            self.check_seeds(range(first, first + 500), OVER_RDMA)

    def test_random_after_a_fallback(self):
        self.check_seeds(range(20_000, 20_300), FALLEN_BACK)


class ComparisonOnPlain(Comparison, unittest.TestCase):
    variant = "plain"
    # Some of the reasons are about RoCE v2.
    test_each_reason_has_a_difference = None
