# SPDX-License-Identifier: GPL-2.0
"""The /lib/modules of a guest, which decides the stack that it runs."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import host
from .kernel import Kernel, module_name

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


def build(stack: str, again: bool = False) -> list[Path]:
    """Bring our modules for a stack up to date, once a run, and list them."""
    if stack not in _built or (again and stack in _BUILD_FLAGS):
        directory = host.run(host.ROOT / "tools/guest-modules",
                             *_BUILD_FLAGS[stack]).rstrip("\n")
        _built[stack] = sorted(Path(directory).glob("*.ko"))
    return _built[stack]


def assemble(kernel: Kernel, stack: str, scratch: Path) -> ModuleTree:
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
