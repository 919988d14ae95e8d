# SPDX-License-Identifier: GPL-2.0
"""Debian's configuration in a tree that holds Verbena."""

import re
import unittest

from .support import PROJECT, kernel, output

MLX4 = "drivers/net/ethernet/mellanox/mlx4/"
MLX5 = "drivers/net/ethernet/mellanox/mlx5/core/"
BNXT = "drivers/net/ethernet/broadcom/bnxt/"

# Each file that uses a name from include/rdma, and one for each other way in
# which those headers get included. `make soak` builds the directories whole.
NEIGHBOURS = [
    MLX4 + "cmd.o", MLX4 + "main.o", MLX4 + "en_main.o",
    MLX5 + "cq.o", MLX5 + "debugfs.o", MLX5 + "mcg.o", MLX5 + "rdma.o", MLX5 + "en_dim.o",
    MLX5 + "steering/dr_send.o", BNXT + "bnxt_dcb.o",
    "kernel/cgroup/rdma.o", "lib/dynamic_debug.o", "net/devlink/port.o", "net/rds/tcp.o",
    "security/lsm_audit.o", "security/apparmor/audit.o", "security/selinux/avc.o",
]
# And IPoIB, which stays in drivers/infiniband.
CONSUMERS = ["drivers/nvme/host/rdma.o", "drivers/nvme/target/rdma.o", "net/sunrpc/xprtrdma/"]


def options(config):
    return dict(re.findall(r"(?m)^CONFIG_(\w+)=(.*)", config))


def make_debian(*targets):
    script = PROJECT / "tests/build/make-debian"
    return options(output("tools/with-tree", "debian", script, *targets))


class DebianConfig(unittest.TestCase):
    def test_verbena_and_its_neighbours_compile_and_the_unserved_drop_out(self):
        debian = options((kernel("headers") / ".config").read_text())
        ours = make_debian("drivers/infiniband/", "net/smc/", *CONSUMERS, *NEIGHBOURS)

        for name in ("INFINIBAND", "INFINIBAND_USER_ACCESS", "RDMA_RXE", "SMC", "SMC_DIAG",
                     "INFINIBAND_CXGB4", "MLX4_INFINIBAND", "MLX4_EN", "MLX5_CORE_EN", "BNXT",
                     "RDS_TCP", "NET_DEVLINK", "CGROUP_RDMA", "SECURITY_SELINUX", "NVME_RDMA",
                     "NVME_TARGET_RDMA", "SUNRPC_XPRT_RDMA", "INFINIBAND_IPOIB"):
            self.assertEqual(ours.get(name), debian[name], name)
        for name in ("RDS_RDMA", "NET_9P_RDMA", "MLX5_INFINIBAND", "MLX5_CORE_IPOIB"):
            self.assertIn(name, debian)
            self.assertNotIn(name, ours)
        for parent, name in (("CIFS", "CIFS_SMB_DIRECT"), ("SMB_SERVER", "SMB_SERVER_SMBDIRECT")):
            self.assertIn(parent, ours)
            self.assertNotIn(name, ours)
