# SPDX-License-Identifier: GPL-2.0
"""The /lib/modules of a guest, which decides the stack that it runs."""

import functools
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import host
from .kernel import InTreeKernel, Kernel, module_name

_BUILD_FLAGS = {"verbena": (), "verbena-smc": ("--stock-core",)}
_built: dict[str, list[Path]] = {"stock": []}


@dataclass(frozen=True)
class ModuleTree:
    # What the guest sees as /lib/modules/RELEASE.
    directory: Path
    # Modules that must not be loaded from Debian's build.
    forbidden: frozenset[str]
    # Directories that hold those, and that the guest therefore cannot see.
    hidden: tuple[Path, ...]


def build(stack: str, again: bool = False, without: Sequence[str] = ()) -> list[Path]:
    """Bring our modules for a stack up to date, once a run, and list them.

    A first build can go without some Kconfig options, to save time.
    """
    if stack not in _built or (again and stack in _BUILD_FLAGS):
        directory = host.run(host.ROOT / "tools/guest-modules",
                             *_BUILD_FLAGS[stack],
                             *(f"--without={option}" for option in without)).rstrip("\n")
        _built[stack] = sorted(Path(directory).glob("*.ko"))
    return _built[stack]


@functools.cache
def build_consumers() -> dict[str, Path]:
    """The kernel's own users of RDMA, built against our core, by name."""
    directory = host.run(host.ROOT / "tools/guest-modules", "--consumers").rstrip("\n")
    return {module_name(path): path for path in Path(directory).glob("*.ko")}


def build_for_test(source: str, stack: str = "stock", kernel: Kernel | None = None) -> Path:
    """Build a directory with a Kbuild file against a stack's headers, and return its module.

    The directory is named from the checkout's top. The path holds in guests too.
    """
    files = [path for path in sorted((host.ROOT / source).iterdir()) if path.is_file()]
    headers = host.run(host.ROOT / "tools/fetch-kernel", "headers").strip()
    inputs = [path.read_bytes() for path in files]
    module_mk = Path(os.devnull)
    if isinstance(kernel, InTreeKernel):
        headers = str(kernel.build)
    elif stack == "verbena":
        ours = build(stack)[0].parents[1] / "build"
        inputs += [path.read_bytes() for path in (
            ours / "Module.symvers", *sorted((host.ROOT / "include").rglob("*.h")))]
        module_mk = ours / "module.mk"

    def make(directory: Path) -> None:
        for path in files:
            shutil.copy(path, directory)
        # A sample includes it by itself, from $(VERBENA).
        kbuild = directory / "Kbuild"
        (directory / "module.mk").write_text(f"include {module_mk}\n")
        if "module.mk" not in kbuild.read_text():
            kbuild.write_text("include $(VERBENA)/module.mk\n" + kbuild.read_text())
        host.run("make", "-C", headers, f"M={directory}", f"VERBENA={directory}",
                 "CONFIG_DEBUG_INFO_BTF_MODULES=")

    key = host.digest(headers, *inputs)
    return next(host.cached(f"programs/{Path(source).name}-{key}", make).glob("*.ko"))


def build_stock_siw() -> Path:
    """Linux's software iWARP, which Debian's image leaves out, from Debian's source."""
    headers, source = host.run(host.ROOT / "tools/fetch-kernel", "headers", "source").splitlines()

    def make(directory: Path) -> None:
        shutil.copytree(Path(source, "drivers/infiniband/sw/siw"), directory, dirs_exist_ok=True)
        host.run("make", f"-j{os.cpu_count()}", "-C", headers, f"M={directory}",
                 "CONFIG_RDMA_SIW=m", "CONFIG_DEBUG_INFO_BTF_MODULES=")
        host.run("strip", "--strip-debug", directory / "siw.ko")

    return host.cached(f"programs/siw-{host.digest(headers)}", make) / "siw.ko"


def assemble(kernel: Kernel, stack: str, scratch: Path) -> ModuleTree:
    if isinstance(kernel, InTreeKernel):
        return ModuleTree(kernel.packaged_modules, frozenset(), ())
    if stack == "stock":
        top = host.cached(f"kernels/{kernel.unpacked.name}-stock",
                          lambda into: _fill(into, kernel, [], True))
    else:
        # A guest caches what it has read, so a new tree needs a new name.
        top = Path(tempfile.mkdtemp(prefix="modules-", dir=scratch))
        _fill(top, kernel, build(stack), stack != "verbena")

    directory = top / "lib/modules" / kernel.release
    if stack == "verbena":
        return ModuleTree(directory, kernel.replaced,
                          (kernel.package, kernel.rdma_modules))
    if stack == "verbena-smc":
        return ModuleTree(directory, frozenset({"smc", "smc_diag"}), ())
    return ModuleTree(directory, frozenset(), ())


def _fill(top: Path, kernel: Kernel, ours: list[Path], stock: bool) -> None:
    directory = top / "lib/modules" / kernel.release
    for part in "kernel", "updates":
        (directory / part).mkdir(parents=True)
    for index in "modules.order", "modules.builtin", "modules.builtin.modinfo":
        shutil.copy(kernel.packaged_modules / index, directory)

    (directory / "kernel/common").symlink_to(kernel.common_modules)
    if stock:
        superseded = {module_name(path) for path in ours}
        for path in kernel.rdma_modules.iterdir():
            if module_name(path) not in superseded:
                (directory / "kernel" / path.name).symlink_to(path)
    for path in ours:
        shutil.copy(path, directory / "updates")
    host.run("depmod", "-C", "/dev/null", "-b", top, kernel.release)
