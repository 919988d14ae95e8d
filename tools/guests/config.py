# SPDX-License-Identifier: GPL-2.0
"""The choices that make one guest differ from another."""

from dataclasses import dataclass

from .adapters import HcaConfig
from .errors import GuestError

STACKS = ("verbena", "stock", "verbena-smc")

# All but the first are those of tools/guest-kernel.
KERNELS = ("debian", "debug", "built-in")


@dataclass(frozen=True)
class GuestConfig:
    # verbena: our modules alone. stock: Debian's. verbena-smc: our smc and
    # smc_diag on Debian's core and providers.
    stack: str = "verbena"
    cpus: int = 1
    memory_mib: int = 1024
    # Added to the kernel's command line.
    append: str = ""
    # Added to QEMU's command line, with the descriptors that they name.
    qemu_args: tuple[str, ...] = ()
    qemu_fds: tuple[int, ...] = ()
    # A model of an adapter. Its ports take the guest's first cables.
    hca: HcaConfig | None = None
    # One of KERNELS.
    kernel: str = "debian"

    def __post_init__(self) -> None:
        if self.stack not in STACKS:
            raise GuestError(f"no stack '{self.stack}'; "
                             f"there are: {' '.join(STACKS)}")
        if self.kernel != "debian" and self.stack != "verbena":
            raise GuestError(f"the {self.kernel} kernel has only the stack verbena")
