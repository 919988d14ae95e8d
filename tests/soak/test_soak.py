# SPDX-License-Identifier: GPL-2.0
"""What takes too long for `make test`: the suite `soak`."""

import unittest

from build.debian_config import BNXT, MLX4, MLX5, make_debian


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
