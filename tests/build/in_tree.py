# SPDX-License-Identifier: GPL-2.0
"""`make in-tree` and its undo, on the parts of a real tree that they may touch."""

import os
import shutil

from .support import MiniatureCase, kernel, output, snapshot, write

PARTS = ("Makefile drivers/infiniband include/rdma net/smc net/rds/Kconfig net/9p/Kconfig "
         "fs/smb/client/Kconfig fs/smb/server/Kconfig security/Kconfig "
         "drivers/net/ethernet/mellanox/mlx5/core/Kconfig").split()


class InTree(MiniatureCase):
    def setUp(self):
        super().setUp()
        self.tree = self.tmp / "a kernel"
        self.tree.mkdir()
        output("cp", "-a", "--parents", *PARTS, self.tree, cwd=kernel("source"))
        self.ksrc = f"KSRC={self.tree}"
        self.ours = self.tree / "drivers/infiniband/core/ib_core.c"

    def test_undo_leaves_the_tree_as_it_was(self):
        write(self.tree / "drivers/infiniband/core/local.patch", "work on the stock stack")
        before = snapshot(self.tree)
        for _ in range(2):
            self.assert_makes("in-tree", self.ksrc)
            self.assertEqual(os.listdir(self.tree / "include/rdma"), ["ib_verbs.h"])
            self.assertFalse((self.tree / "net/smc/smc_ism.c").exists())
            self.assertTrue((self.tree / "drivers/infiniband/ulp/ipoib/Makefile").exists())
            write(self.ours.with_suffix(".o"), "an object")
            built = self.ours.with_suffix(".o").stat().st_mtime

            self.assert_makes("in-tree-undo", self.ksrc)
            self.assert_same(before, self.tree)
            self.assertGreaterEqual((self.tree / "include/rdma/ib_verbs.h").stat().st_mtime, built,
                                    "what was built on our headers would not be rebuilt")
        self.assert_refused(self.make("in-tree-undo", self.ksrc), "Verbena is not in")

    def test_a_second_run_brings_only_the_changes(self):
        write(self.project / "core/gone.c", "")
        self.assert_makes("in-tree", self.ksrc)
        before, stamp = snapshot(self.tree), self.ours.stat().st_mtime_ns
        self.assert_makes("in-tree", self.ksrc)
        self.assert_same(before, self.tree)

        (self.project / "core/gone.c").unlink()
        write(self.project / "include/rdma/ib_verbs.h", "newer")
        self.assert_makes("in-tree", self.ksrc)
        self.assertFalse(self.ours.with_name("gone.c").exists())
        self.assertEqual((self.tree / "include/rdma/ib_verbs.h").read_text(), "newer")
        self.assertEqual(self.ours.stat().st_mtime_ns, stamp)

    def test_work_done_in_the_tree_meanwhile_is_kept(self):
        kconfig = self.tree / "net/rds/Kconfig"
        expected = kconfig.read_text() + "# mine\n"
        self.assert_makes("in-tree", self.ksrc)
        kconfig.write_text(kconfig.read_text() + "# mine\n")
        self.ours.write_text("a fix")
        write(self.tree / "net/smc/notes", "thoughts")
        before = snapshot(self.tree)
        for target in ("in-tree", "in-tree-undo"):
            self.assert_refused(self.make(target, self.ksrc), "core/ib_core.c", "net/smc/notes")
            self.assert_same(before, self.tree)

        (self.tree / "net/smc/notes").unlink()
        shutil.copy(self.ours, self.project / "core")
        self.assert_makes("in-tree", self.ksrc)
        self.assert_makes("in-tree-undo", self.ksrc)
        self.assertEqual(kconfig.read_text(), expected)

    def test_an_interrupted_run_is_completed_or_undone(self):
        before = snapshot(self.tree)
        for targets in (["in-tree-undo"], ["in-tree", "in-tree-undo"]):
            (self.tree / ".verbena/stock/include").mkdir(parents=True)
            (self.tree / "include/rdma").rename(self.tree / ".verbena/stock/include/rdma")
            for target in targets:
                self.assert_makes(target, self.ksrc)
            self.assert_same(before, self.tree)

    def test_a_wrong_tree_is_refused_untouched(self):
        def refused(*phrases):
            before = snapshot(self.tree)
            self.assert_refused(self.make("in-tree", self.ksrc), *phrases)
            self.assert_same(before, self.tree)

        write(self.tree / "net/rds/Kconfig", "")
        refused("does not define RDS_RDMA")
        shutil.rmtree(self.tree / "net/smc")
        refused("has no net/smc")
        write(self.tree / "Makefile", "VERSION = 6\nPATCHLEVEL = 13\n")
        refused("is Linux 6.13", "needs 6.12")
        (self.tree / "Makefile").unlink()
        refused("not a Linux source tree")
        self.assert_refused(self.make("in-tree"), "KSRC=")
