# SPDX-License-Identifier: GPL-2.0
"""What takes too long for `make test`: the suite `soak`."""

import subprocess
import unittest
from pathlib import Path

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


class OtherSuites(unittest.TestCase):
    def run_suite(self, *arguments):
        done = subprocess.run([Path(__file__).parents[1] / "run", *arguments],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(done.returncode, 0, done.stdout)


class DebugKernel(OtherSuites):
    def test_system_tests(self):
        # That comparison needs cxgb4 to be configured alike in both guests.
        self.run_suite("--kernel", "debug", "-k", r"^(?!.*OnStock\.|ComparisonOnOurs)",
                       "core", "uverbs", "umad", "rxe", "interop", "pyverbs", "rdmacm", "smc",
                       "mlx4", "cxgb4", "consumers")

    def test_faults(self):
        self.run_suite("--kernel", "debug", "--long", "faults")

    def test_allocations(self):
        self.run_suite("--long", "allocations")


class Installed(OtherSuites):
    def test_package_and_clone(self):
        self.run_suite("install")

    def test_everything_built_in(self):
        self.run_suite("--kernel", "built-in", "-k", "^(?!.*(unload|Samples))", "consumers",
                       "interop")

    def test_hardware_check(self):
        self.run_suite("hardware_check")


class OtherStacks(OtherSuites):
    def test_smc_on_the_stock_core(self):
        self.run_suite("smc", "--stack", "verbena-smc")

    def test_stock_mlx4_on_its_model(self):
        self.run_suite("mlx4", "-k", r"OnStock\.")

    def test_stock_cxgb4_on_its_model(self):
        self.run_suite("cxgb4", "-k", r"OnStock\.")


class ComparisonOnPlain(Comparison, unittest.TestCase):
    variant = "plain"
    # Some of the reasons are about RoCE v2.
    test_each_reason_has_a_difference = None
