# SPDX-License-Identifier: GPL-2.0
"""The guests' kernels. Debian's is unpacked on the host, so that no guest has to do it."""

import functools
import lzma
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import host
from .errors import GuestError

# The modules that guests can load, with whatever these depend on. All of
# Debian's would take ten times as long to unpack and to index.
WANTED = re.compile(r"""
    arch/x86/crypto/crc | crypto/ | lib/ |
    net/(8021q|9p|bridge|core|ipv4|ipv6|netfilter|netlink|packet|sched|smc|
         sunrpc|tls|unix|xfrm)/ |
    drivers/net/([^/]*$|bonding/|ipvlan/|team/|vxlan/) |
    drivers/infiniband/(core|sw/rxe|hw/mlx4|hw/cxgb4|ulp/ipoib|ulp/iser)/ |
    drivers/net/ethernet/(mellanox/mlx4|chelsio/(lib)?cxgb4?)/ | drivers/nvme/ |
    drivers/block/(brd|loop|null_blk|virtio_blk) |
    fs/(9p|configfs|ext4|nfs|nfsd|overlayfs)/
""", re.VERBOSE)
REPLACED = ("drivers/infiniband/", "net/smc/")
LAYOUT = 1  # Raise it when unpack() changes, so that caches follow.


def module_name(path: str | Path) -> str:
    return Path(path).name.split(".")[0].replace("-", "_")


@dataclass(frozen=True)
class Kernel:
    release: str
    package: Path
    unpacked: Path

    @property
    def image(self) -> Path:
        return self.unpacked / "vmlinux"

    @property
    def common_modules(self) -> Path:
        """Modules that have nothing to do with RDMA."""
        return self.unpacked / "common"

    @property
    def rdma_modules(self) -> Path:
        """The stock RDMA and SMC modules, and those that need them."""
        return self.unpacked / "rdma"

    @property
    def packaged_modules(self) -> Path:
        return self.package / "lib/modules" / self.release

    @functools.cached_property
    def replaced(self) -> frozenset[str]:
        """The names of all modules that Verbena takes the place of."""
        order = (self.packaged_modules / "modules.order").read_text().split()
        return frozenset(module_name(path) for path in order
                         if path.removeprefix("kernel/").startswith(REPLACED))

    def load_order(self, *names: str) -> list[Path]:
        """The files of some common modules, each after those it needs."""
        order: list[Path] = []
        for name in names:
            path = self.common_modules / f"{name}.ko"
            order += self.load_order(*_dependencies(path.read_bytes()))
            order.append(path)
        return list(dict.fromkeys(order))

    def unpack(self) -> None:
        self._unpack_image()
        self._unpack_modules()

    def _unpack_image(self) -> None:
        """Take the ELF file out of the bzImage; QEMU enters it by PVH."""
        image = (self.package / f"boot/vmlinuz-{self.release}").read_bytes()
        # The fields are those of Documentation/arch/x86/boot.rst.
        setup_size = (image[0x1f1] + 1) * 512
        start = setup_size + int.from_bytes(image[0x248:0x24c], "little")
        length = int.from_bytes(image[0x24c:0x250], "little")
        with open(self.image, "wb") as out:
            # The payload's last four bytes give its unpacked size.
            done = subprocess.run([host.which("zstd"), "-dc"], stdout=out,
                                  input=image[start:start + length - 4])
        if done.returncode:
            raise GuestError(f"cannot unpack the kernel in {self.package}")

    def _unpack_modules(self) -> None:
        top = self.packaged_modules / "kernel"
        files = {module_name(path): path for path in top.rglob("*.ko.xz")}
        places = {name: str(path.relative_to(top))
                  for name, path in files.items()}
        contents: dict[str, bytes] = {}
        missing = [name for name in files if WANTED.match(places[name])]
        with ThreadPoolExecutor() as pool:
            while missing:
                contents.update(zip(missing, pool.map(
                    lambda name: lzma.decompress(files[name].read_bytes()),
                    missing)))
                missing = list({need for name in missing
                                for need in _dependencies(contents[name])
                                if need not in contents})

        @functools.cache
        def is_rdma(name: str) -> bool:
            return (name in self.replaced or
                    any(map(is_rdma, _dependencies(contents[name]))))

        self.common_modules.mkdir()
        self.rdma_modules.mkdir()
        for name, content in contents.items():
            into = self.rdma_modules if is_rdma(name) else self.common_modules
            (into / f"{name}.ko").write_bytes(content)


class InTreeKernel(Kernel):
    """One of tools/guest-kernel."""

    @property
    def build(self) -> Path:
        return self.package / "build"

    def load_order(self, *names: str) -> list[Path]:
        """What booting needs is built in."""
        return []


def _dependencies(module: bytes) -> list[str]:
    field = re.search(rb"depends=([\w,-]*)\0", module)
    names = field[1].decode().split(",") if field else []
    return [module_name(name) for name in names if name]


@functools.cache
def debian_kernel() -> Kernel:
    directory, release = host.run(host.ROOT / "tools/fetch-kernel", "image",
                                  "release").splitlines()
    package = Path(directory).resolve()
    key = host.digest(str(package), WANTED.pattern, str(LAYOUT))
    return Kernel(release, package, host.cached(
        f"kernels/{release}-{key}",
        lambda into: Kernel(release, package, into).unpack()))


@functools.cache
def find_kernel(name: str) -> Kernel:
    if name == "debian":
        return debian_kernel()
    top = Path(host.run(host.ROOT / "tools/guest-kernel", name).rstrip("\n"))
    release, = (top / "lib/modules").iterdir()
    return InTreeKernel(release.name, top, top)
