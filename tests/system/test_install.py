# SPDX-License-Identifier: GPL-2.0
"""Installing in a guest that has Debian's modules, and cannot see the checkout.

An emulated guest would compile for hours, so the host does that: DKMS builds the
package's sources into an archive that the package's installation takes, and a clone is
built before the guest installs from it.
"""

import functools
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from guests import ROOT, GuestConfig, HcaConfig, host, scenarios
from guests.kernel import debian_kernel
from guests.log import FAULT, TRACE

from .harness import GuestTest

OURS = ("ib_core ib_uverbs ib_umad ib_cm iw_cm rdma_cm rdma_ucm mlx4_ib iw_cxgb4 rdma_rxe smc "
        "smc_diag nvme_rdma nvmet_rdma rpcrdma ib_ipoib").split()
# Debugging information takes a third of the time.
QUICKLY = "KCFLAGS=-g0", "MAKEFLAGS=CONFIG_DEBUG_INFO_BTF_MODULES="
DPKG = "dpkg --admindir=/tmp/dpkg --force-depends"
SLOW = 1200


def kernel(part):
    return host.run(ROOT / "tools/fetch-kernel", part).strip()


def dkms():
    """Unpack Debian's. Installed, it would hook into the host's own kernel packages."""
    return host.run(ROOT / "tools/unpack-package", "dkms").strip()


@functools.cache
def scratch():
    """Guests do not see the host's /tmp."""
    path = Path(tempfile.mkdtemp(prefix="verbena-", dir="/var/tmp"))
    unittest.addModuleCleanup(shutil.rmtree, path)
    return path


@functools.cache
def package(core):
    """Its path, and that of DKMS's archive of the modules."""
    top = scratch() / core
    deb = host.run("make", "-s", "-C", ROOT, "deb", f"CORE={core}", f"O={top}").strip()
    host.run("dpkg-deb", "-x", deb, top / "root")
    source, = (top / "root/usr/src").iterdir()
    name, _, version = source.name.rpartition("-")
    archive = f"{source.name}.dkms.tar.gz"

    def build(into):
        (top / "tree").mkdir()
        command = ["env", *QUICKLY, f"KSRC={kernel('source')}", f"{dkms()}/usr/sbin/dkms",
                   "-m", name, "-v", version, "-k", kernel("release"), "--dkmstree", top / "tree",
                   "--sourcetree", source.parent, "--kernelsourcedir", kernel("headers")]
        host.run(*command, "build")
        host.run(*command, "mktarball", "--binaries-only", "--archive", into / archive)

    key = host.digest(kernel("headers"), *(path.read_bytes() for path in sorted(source.rglob("*"))
                                           if path.is_file()))
    return deb, host.cached(f"programs/{name}-dkms-{key}", build) / archive


class InstallTest(GuestTest):
    stacks = GuestConfig("stock", memory_mib=2048), "stock"

    def setUp(self):
        self.compile()
        super().setUp()
        self.discard_guests()
        self.modules = f"/lib/modules/{debian_kernel().release}"
        self.stock_root = Path(self.a.run(["realpath", self.modules]).stdout.strip()).parents[2]
        self.run_away(f"""set -e
            mount -t tmpfs -o ro none {ROOT}
            rm {self.modules}
            cp -R {self.stock_root}{self.modules} /lib/modules
            ln -s {kernel("headers")} {self.modules}/build""")

    def run_away(self, script, check=True):
        return self.a.run(f"cd / && {script}", SLOW, check)

    def assert_from(self, place, names):
        files = self.a.run(["modinfo", "-n", *names]).stdout.split()
        self.assertEqual([Path(file).relative_to(self.modules).parts[0] for file in files],
                         [place] * len(names), files)

    def assert_carries_smc_r(self, smcctl, ours):
        self.b.enable_smc()
        self.a.run(f"modprobe -a smc smc_diag && {smcctl} eid add VERBENA && {smcctl} run true")
        for server, client in (self.a, self.b), (self.b, self.a):
            scenarios.smc_transfer(server, client, self.lab.share, 1 << 20)
        loaded = self.a.loaded_modules()
        self.assertEqual({name: loaded[name] for name in OURS if name in loaded},
                         {name: name in ours for name in OURS if name in loaded})
        self.assertEqual([line for line in self.a.kernel_log()
                          if FAULT.search(line) or TRACE in line], [])

    def assert_stock_is_back(self):
        self.assert_from("kernel", OURS)
        self.assertFalse(self.a.run(f"ls -d {self.modules}/verbena", check=False).stdout)
        self.a.unload_modules()
        self.a.run("modprobe -a rdma_rxe smc")
        self.assertNotIn(True, self.a.loaded_modules().values())


class PackageTest(InstallTest):
    def setUp(self):
        super().setUp()
        self.run_away(f"""set -e
            cp -R {dkms()}/* /
            mkdir -p /var/lib/dkms /tmp/dpkg
            mount -t tmpfs none /etc/dpkg""")

    def install(self, core, environment=""):
        deb, archive = package(core)
        name = Path(deb).name.partition("_")[0]
        return self.run_away(f"install -Dt /usr/share/{name} {archive} && "
                             f"{environment} {DPKG} --install {deb}", check=False)

    def assert_installs(self, *arguments):
        done = self.install(*arguments)
        self.assertEqual(done.status, 0, done.output)
        self.assertIn("Verbena takes over", done.stdout)
        return done


class BesideOtherProviders(PackageTest):
    def compile(self):
        package("verbena"), package("stock")

    def pretend_adapters(self):
        """No model has SR-IOV, or is of another make."""
        self.a.run("""set -e
            mount -t tmpfs none /sys/class/infiniband
            cd /sys/class/infiniband
            for device in mlx5_0:mlx5_core mlx4_0:mlx4_core mlx4_1:mlx4_core; do
                mkdir -p ${device%:*}/device /tmp/${device#*:}
                ln -s /tmp/${device#*:} ${device%:*}/device/driver
            done
            mkdir mlx4_1/device/virtfn0""")

    def test_the_loss_is_named_and_smc_alone_installs(self):
        self.a.add_rxe()
        self.a.run("modprobe -a ib_iser nvme_rdma")
        self.pretend_adapters()
        refused = self.install("verbena")
        self.a.run("umount /sys/class/infiniband")
        self.assertNotEqual(refused.status, 0)
        for phrase in "module ib_iser", "device mlx5_0", "device mlx4_1", "CORE=stock":
            self.assertIn(phrase, refused.output)
        self.assertNotRegex(refused.output, "mlx4_0|nvme_rdma|rxe")
        self.assert_from("kernel", OURS)

        self.assert_installs("stock")
        self.assert_carries_smc_r("smcctl", ours=("smc", "smc_diag"))
        self.run_away(f"{DPKG} --remove verbena-smc-dkms && rmmod nvme_rdma")
        self.assert_stock_is_back()


class UnderUdev(PackageTest):
    stacks = GuestConfig("stock", memory_mib=2048,
                         hca=HcaConfig("mlx4", "pro", net_driver=False)), "stock"

    def compile(self):
        package("verbena")

    def find_the_adapter(self):
        self.a.start(["/lib/systemd/systemd-udevd"])
        self.a.wait_until(lambda: not self.a.run("udevadm control --ping", check=False).status,
                          "udev")
        self.a.run("udevadm trigger -c add -s pci -a vendor=0x15b3 && udevadm settle", SLOW)
        self.a.wait_until(lambda: "rocep0s" in self.a.run("rdma dev", check=False).stdout,
                          "a device with the name of its slot")
        device = self.a.run("udevadm settle && ls /sys/class/infiniband").stdout.strip()
        self.assertIn("ID_RDMA_ROCE=1",
                      self.a.run(f"udevadm info /sys/class/infiniband/{device}").stdout)
        self.a.run("modprobe -a ib_uverbs ib_umad rdma_ucm ib_ipoib rpcrdma && udevadm settle")
        self.assertEqual(self.a.run("cd /dev/infiniband && stat -c %a uverbs0 rdma_cm").stdout,
                         "666\n666\n")
        self.a.run(f"ip link set {device.replace('roce', 'en')} name eth0")
        self.a.hca.load_net_driver()
        self.a.wait_until(lambda: self.a.ipv4 in self.a.gids(device), "a GID")

    def build_against_the_headers(self):
        shutil.copytree(ROOT / "samples/client", self.lab.share / "client")
        self.run_away(f"cp -R /share/client /tmp && env {' '.join(QUICKLY)} make -C "
                      f"{self.modules}/build M=/tmp/client && insmod /tmp/client/rdma_probe.ko")
        self.assertRegex(self.a.kernel_log()[-1], "probe: request flushed")

    def assert_stock_modules_are_refused(self):
        for options, name in ("", "ib_iser"), ("", "rdma_rxe"), ("--force", "nvme_rdma"):
            self.a.run("modprobe nvme_fabrics")
            done = self.a.run(f"modprobe -d {self.stock_root} {options} {name}", check=False)
            self.assertIn("could not insert", done.stderr)
        self.assertIn("from namespace VERBENA", "\n".join(self.a.kernel_log()))

    def test_the_package_from_installing_to_removal(self):
        self.a.run("modprobe ib_iser")
        self.assertIn("module ib_iser", self.assert_installs("verbena", "VERBENA_FORCE=1").output)
        self.assert_from("updates", OURS)
        self.a.run("ls /usr/share/man/man8/smcctl.8.gz /usr/share/man/man7/verbena.7.gz")
        self.a.unload_modules()

        self.find_the_adapter()
        self.assert_carries_smc_r("smcctl", ours=OURS)
        self.build_against_the_headers()
        self.assert_stock_modules_are_refused()

        self.run_away(f"{DPKG} --remove verbena-dkms")
        self.assert_stock_is_back()


class FromAClone(InstallTest):
    def compile(self):
        self.clone = scratch() / "clone"
        self.make = ["env", *QUICKLY, "make", "-C", self.clone, f"KSRC={kernel('source')}"]
        host.run("git", "clone", "--depth", "1", ROOT.as_uri(), self.clone)
        host.run(*self.make, f"-j{os.cpu_count()}", f"KDIR={kernel('headers')}", "consumers",
                 "tools")

    def test_make_install_and_uninstall(self):
        self.a.run("modprobe ib_iser")
        refused = self.a.run([self.clone / "tools/install-modules", f"{self.modules}/build",
                              self.clone / "build"], check=False)
        self.assertRegex(refused.stderr, "(?s)module ib_iser.*Nothing has been installed")
        self.a.unload_modules()

        self.a.run([*self.make, "install"], SLOW)
        self.assert_from("updates", OURS)
        self.a.run(f"ls {self.modules}/verbena/module.mk /usr/local/share/man/man8/smcctl.8")
        self.a.add_rxe()
        self.assert_carries_smc_r("/usr/local/bin/smcctl", ours=OURS)

        self.a.run([*self.make, "uninstall"], SLOW)
        self.a.run("! ls /usr/local/bin/smcctl")
        self.assert_stock_is_back()
