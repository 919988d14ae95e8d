# SPDX-License-Identifier: GPL-2.0
"""The initramfs: it mounts the host's files and starts the agent."""

import functools
import shlex
import stat
from collections.abc import Sequence
from pathlib import Path

from . import host
from .cable import Interface
from .kernel import Kernel
from .modules import ModuleTree

HERE = Path(__file__).parent
BOOT_MODULES = ("9pnet_virtio", "9p", "overlay", "virtio_net")


@functools.cache
def _agent() -> bytes:
    return Path(host.compile_program(HERE / "agent.c",
                                     flags=["-static", "-s"])).read_bytes()


def _cpio(files: dict[str, bytes]) -> bytes:
    """A flat archive of executable files, in the kernel's newc format."""
    archive = bytearray()
    for inode, (name, data) in enumerate([*files.items(),
                                          ("TRAILER!!!", b"")], 1):
        fields = (inode, stat.S_IFREG | 0o755, 0, 0, 1, 0, len(data),
                  0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields)
        for part in f"{header}{name}\0".encode(), data:
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)


def build(kernel: Kernel, tree: ModuleTree, name: str,
          interfaces: Sequence[Interface]) -> bytes:
    modules = kernel.load_order(*BOOT_MODULES)
    settings = {
        "name": name,
        "checkout": host.ROOT,
        "cache": host.CACHE,
        "module_tree": tree.directory,
        "release": kernel.release,
    }
    lines = [f"{key}={shlex.quote(str(value))}"
             for key, value in settings.items()]
    lists = {
        "boot_modules": [path.name for path in modules],
        "hidden": [str(path) for path in tree.hidden],
        # An adapter's ports come first, so renaming goes from the last one down.
        "interfaces": [f"eth{index} {nic.name} {nic.ipv4}/24 {nic.ipv6}/64"
                       for index, nic in reversed(list(enumerate(interfaces)))],
    }
    files = {key: "".join(f"{item}\n" for item in items).encode()
             for key, items in lists.items()}
    return _cpio({
        "init": (HERE / "init.sh").read_bytes(),
        "settings": "\n".join(lines).encode(),
        "busybox": Path(host.which("busybox")).read_bytes(),
        "agent": _agent(),
        **files,
        **{path.name: path.read_bytes() for path in modules},
    })
