# SPDX-License-Identifier: GPL-2.0
"""What of installing needs no guest; the suite `install` has the rest."""

import shutil

from .support import PROJECT, Case, MiniatureCase, kernel, output, write


class IntoARoot(MiniatureCase):
    def setUp(self):
        super().setUp()
        self.root = f"INSTALL_MOD_PATH={self.tmp}/root"
        self.top = self.tmp / "root/lib/modules" / str(kernel("release"))

    def installed(self):
        return sorted(path.name.partition(".")[0] for path in self.top.rglob("*.ko*"))

    def test_signed_with_the_users_key(self):
        key, certificate = self.tmp / "my key", self.tmp / "my certificate"
        output("openssl", "req", "-new", "-x509", "-nodes", "-subj", "/CN=Test key", "-keyout", key,
               "-outform", "DER", "-out", certificate)
        self.assert_makes("modules_install", self.root, f"KEY={key}", f"CERT={certificate}")
        self.assert_refused(self.make("modules_install", self.root, f"KEY={key}"), "CERT")
        self.assert_refused(self.make("modules_install", self.root, f"KEY={certificate}",
                                      f"CERT={certificate}"))
        self.assertEqual(output("modinfo", "-F", "signer", *self.top.rglob("*.ko*")), "Test key")

    def test_nothing_stays_of_an_earlier_installation(self):
        write(self.project / "ulp/smc/Kbuild", "obj-$(CONFIG_SMC) += smc.o\n")
        self.write_module("ulp/smc/smc.c", "")
        self.assert_makes("modules_install", self.root)
        self.assertEqual(self.installed(), ["ib_core", "smc"])
        self.assertTrue((self.top / "verbena/include/rdma/ib_verbs.h").exists())
        self.assert_makes("modules_install", self.root, "CORE=stock")
        self.assertEqual(self.installed(), ["smc"])
        self.assertFalse((self.top / "verbena").exists())
        self.assert_makes("uninstall", f"DESTDIR={self.tmp}/root")
        self.assertEqual(self.installed(), [])

    def test_the_kernels_source_may_be_an_archive(self):
        source = self.tmp / "linux-source"
        for part in ("drivers/nvme", "net/sunrpc", "drivers/infiniband/ulp/ipoib",
                     "drivers/infiniband/hw/cxgb4", "drivers/net/ethernet/chelsio"):
            write(source / part / "t4fw_ri_api.h", "")
        write(self.project / "hw/Kbuild", "obj-$(CONFIG_INFINIBAND_CXGB4) += iw_cxgb4.o\n")
        self.write_module("hw/iw_cxgb4.c", "")
        archive = self.tmp / "source.tar.xz"

        write(source / "Makefile", "VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 1\n")
        output("tar", "-cJf", archive, source.name, cwd=self.tmp)
        self.assert_refused(self.make("consumers", f"KSRC={archive}"),
                            "the consumers need the source of Linux 6.12.")
        shutil.copy(kernel("source") / "Makefile", source)
        output("tar", "-cJf", archive, source.name, cwd=self.tmp)
        self.assert_makes(f"KSRC={archive}")
        self.assertTrue((self.project / "build/hw/iw_cxgb4.ko").exists())


class Deliverables(Case):
    def test_apt_would_install_either_package(self):
        for core in "verbena", "stock":
            package = output("make", "-s", "deb", f"CORE={core}", f"O={self.tmp}/out")
            self.assertRegex(output("apt-get", "--simulate", "install", package), "Inst verbena")
            self.assertRegex(output("dpkg-deb", "--contents", package),
                             r"(?s)bin/smcctl.*man8/smcctl\.8")
        output("make", "clean", f"O={self.tmp}/out")
        self.assertFalse((self.tmp / "out").exists())

    def test_the_manual_builds_without_a_warning(self):
        output("make", "htmldocs", f"O={self.tmp}/out")
        for page in (PROJECT / "Documentation").glob("*.rst"):
            self.assertTrue((self.tmp / "out/html" / f"{page.stem}.html").exists(), page)
        self.assertIn("ib_alloc_device", (self.tmp / "out/html/providers.html").read_text())
