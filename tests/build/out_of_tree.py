# SPDX-License-Identifier: GPL-2.0
"""`make`, its guards, and `make modules_install`."""

import re
import shutil
from pathlib import Path

from .support import Case, MiniatureCase, kernel, output, run, snapshot, write

CALLS_STOCK = """
void ib_unregister_client(void *client);
static void __exit leave(void) { ib_unregister_client(NULL); }
module_exit(leave);
"""

# Debian's aliases for interfaces that Verbena does not have.
NOT_OFFERED = {
    "rdma-netlink-subsys-4",  # path resolution by ibacm
}


class OutOfTree(MiniatureCase):
    def kernel_with(self, **options):
        """Make KDIR a copy of Debian's with other options, as make sees them."""
        copy = self.tmp / "headers"
        text = (self.kdir / "include/config/auto.conf").read_text()
        for name, value in options.items():
            text = re.sub(rf"(?m)^CONFIG_{name}=.*\n", value and f"CONFIG_{name}={value}\n", text)
        write(copy / "include/config/auto.conf", text)
        for path in [*self.kdir.iterdir(), *self.kdir.glob("include/*")]:
            if not (link := copy / path.relative_to(self.kdir)).exists():
                link.symlink_to(path)
        self.kdir = copy

    def test_builds_apart_from_the_sources_and_only_what_changed(self):
        self.write_module("core/ib_core.c", "#include <rdma/ib_verbs.h>\nstatic_assert(OURS);")
        before = snapshot(self.project)
        self.assert_makes()
        self.assertTrue((self.project / "build/core/ib_core.ko").exists())
        self.assertNotIn("CC", self.assert_makes().stdout)

        header = self.project / "include/rdma/ib_verbs.h"
        header.write_text("#define OURS 0\n")
        self.assert_refused(self.make(), "static assertion failed")
        header.write_text("#define OURS 1\n")
        self.assert_makes("clean")
        self.assert_same(before, self.project)

    def test_stock_options_do_not_leak_in(self):
        self.assertIn("CONFIG_INFINIBAND_ON_DEMAND_PAGING=y", (self.kdir / ".config").read_text())
        write(self.project / "core/Kbuild", "obj-$(CONFIG_INFINIBAND) += ib_core.o\n"
              "obj-$(CONFIG_INFINIBAND_MTHCA) += absent.o\n")
        self.write_module("core/ib_core.c", """
            static_assert(!IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING));
            static_assert(!IS_ENABLED(CONFIG_INFINIBAND_MTHCA));
            static_assert(IS_MODULE(CONFIG_INFINIBAND) && IS_MODULE(CONFIG_SMC));
            static_assert(IS_BUILTIN(CONFIG_CGROUP_RDMA));""")
        self.assert_makes()

    def test_a_stock_header_is_named(self):
        self.write_module("core/ib_core.c", "#include <rdma/opa_vnic.h>")
        self.assert_refused(self.make(), "Verbena has no <rdma/opa_vnic.h>")

    def test_a_stock_symbol_is_named_until_we_export_it(self):
        write(self.project / "ulp/smc/Kbuild", "obj-$(CONFIG_SMC) += smc.o\n")
        self.write_module("ulp/smc/smc.c", CALLS_STOCK)
        for _ in range(2):
            self.assert_refused(self.make("modules_install", f"INSTALL_MOD_PATH={self.tmp}/root"),
                                "smc needs", "ib_unregister_client (drivers/infiniband/core/")
        self.assertFalse((self.project / "build/ulp/smc/smc.ko").exists())
        self.assertFalse((self.tmp / "root").exists())

        self.write_module("core/ib_core.c", """
            void ib_unregister_client(void *client);
            void ib_unregister_client(void *client) { }
            EXPORT_SYMBOL(ib_unregister_client);""")
        self.assert_makes()
        crc = (self.project / "build/Module.symvers").read_text().split()[0]
        wanted = output("modprobe", "--show-modversions", self.project / "build/ulp/smc/smc.ko")
        self.assertIn(f"{crc}\tib_unregister_client", wanted)

    def test_the_stock_core_is_used_on_request(self):
        write(self.project / "ulp/smc/Kbuild", "obj-$(CONFIG_SMC) += smc.o\n")
        self.write_module("ulp/smc/smc.c", "#include <rdma/restrack.h>" + CALLS_STOCK)
        self.assert_makes("CORE=stock", f"O={self.tmp}/out")
        self.assertEqual([path.name for path in self.tmp.glob("out/**/*.ko")], ["smc.ko"])
        self.assert_refused(self.make("CORE=other"), "verbena or stock")

    def test_another_kernel_is_named(self):
        for release in ("6.1.0-18-amd64", "6.13.2", "6.120.1"):
            self.kdir = self.tmp / release
            write(self.kdir / "include/generated/utsrelease.h",
                  f'#define UTS_RELEASE "{release}"\n')
            write(self.kdir / "include/config/auto.conf", "")
            self.assert_refused(self.make(), f"is Linux {release}", "needs 6.12", "fetch-kernel")
        self.kdir = self.tmp / "nothing"
        self.assert_refused(self.make(), "no configured kernel headers")

    def test_another_running_kernel_is_named(self):
        write(self.tmp / "bin/uname", "#!/bin/sh\necho 5.10.0-test\n")
        (self.tmp / "bin/uname").chmod(0o755)
        done = run("make", cwd=self.project, env={"PATH": f"{self.tmp}/bin:/usr/bin:/bin"})
        self.assert_refused(done, "the running kernel is Linux 5.10.0-test", "fetch-kernel")

    def test_a_built_in_stack_cannot_be_replaced(self):
        self.kernel_with(INFINIBAND="y")
        self.assert_refused(self.make(), "CONFIG_INFINIBAND=y", "make in-tree")

    def test_smc_is_left_out_where_tcp_lacks_its_option(self):
        self.kernel_with(SMC="")
        write(self.project / "ulp/smc/Kbuild", "obj-m += absent.o\n")
        self.assertIn("leaving out smc", self.assert_makes().stderr)
        self.assert_refused(self.make("CORE=stock"), "lacks CONFIG_SMC")

    def test_mlx4_ib_is_left_out_where_mlx4_core_is_missing(self):
        self.kernel_with(MLX4_CORE="")
        write(self.project / "hw/Kbuild", "obj-$(CONFIG_MLX4_INFINIBAND) += absent.o\n")
        self.assertIn("leaving out mlx4_ib", self.assert_makes().stderr)

    def test_iw_cxgb4_needs_the_source_of_that_very_kernel(self):
        write(self.project / "hw/Kbuild", "obj-$(CONFIG_INFINIBAND_CXGB4) += iw_cxgb4.o\n")
        self.write_module("hw/iw_cxgb4.c", "")
        module = self.project / "build/hw/iw_cxgb4.ko"
        other = self.tmp / "other"
        write(other / "Makefile", "VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 1\n")
        write(other / "drivers/infiniband/hw/cxgb4/t4fw_ri_api.h", "")
        for source in other, self.tmp / "nothing":
            self.assertIn("leaving out iw_cxgb4: it needs headers from the source",
                          self.assert_makes(f"KSRC={source}").stderr)
            self.assertFalse(module.exists())
        self.assert_makes(f"KSRC={kernel('source')}")
        self.assertTrue(module.exists())

    def test_a_foreign_directory_is_neither_built_in_nor_cleaned(self):
        write(self.tmp / "mine/thesis", "three years")
        before = snapshot(self.tmp / "mine")
        self.assert_refused(self.make(f"O={self.tmp}/mine"), "not a build directory of ours")
        self.assert_refused(self.make("O=."), "not a build directory of ours")
        self.make("clean", f"O={self.tmp}/mine")
        self.assert_same(before, self.tmp / "mine")


class Installed(Case):
    """The real modules, from the build that the guests use."""

    def aliases(self, module):
        return set(output("modinfo", "-F", "alias", module).split()) - NOT_OFFERED

    def test_modprobe_takes_ours_by_debians_names_and_aliases(self):
        release = str(kernel("release"))
        stock = self.tmp / "lib/modules" / release / "kernel"
        for part in ("drivers/infiniband/core", "drivers/infiniband/hw/mlx4",
                     "drivers/infiniband/hw/cxgb4", "drivers/infiniband/sw", "net/smc"):
            shutil.copytree(kernel("image") / stock.relative_to(self.tmp) / part, stock / part)
        built = Path(output("make", "guest-modules"))
        output("make", "modules_install", f"KDIR={kernel('headers')}", f"O={built.parent}/build",
               f"INSTALL_MOD_PATH={self.tmp}", "INSTALL_MOD_STRIP=1",
               "CONFIG_DEBUG_INFO_BTF_MODULES=", "KCFLAGS=-g1")

        names = sorted(path.stem for path in built.glob("*.ko"))
        self.assertLessEqual({"ib_core", "ib_uverbs", "iw_cm", "iw_cxgb4", "mlx4_ib", "rdma_rxe",
                              "smc", "smc_diag"}, set(names))
        for name in names:
            with self.subTest(name):
                ours = output("modinfo", "-b", self.tmp, "-k", release, "-n", name)
                self.assertIn(f"/{release}/updates/", ours)
                debians = list(stock.rglob(f"{name}.ko*"))
                self.assertTrue(debians, "Debian has no module of this name")
                self.assertEqual(self.aliases(ours), self.aliases(debians[0]))
                chain = output("modprobe", "-C", "/dev/null", "-d", self.tmp, "-S", release,
                               "--show-depends", name)
                self.assertNotIn(f"{release}/kernel/", chain)

    def test_smcctl_is_built_and_cleaned(self):
        output("make", "tools", f"O={self.tmp}/out")
        self.assertIn("eid", output(self.tmp / "out/tools/smcctl", "--help"))
        output("make", "clean", f"O={self.tmp}/out")
        self.assertFalse((self.tmp / "out").exists())
