# SPDX-License-Identifier: GPL-2.0
"""QEMU guests that run Verbena or the stock RDMA stack, joined by cables.

Documentation/testing.rst describes how to use them.
"""

from .adapters import HcaConfig
from .cable import Cable, Interface
from .config import STACKS, GuestConfig
from .errors import CommandFailed, GuestDied, GuestError, Timeout
from .guest import Guest
from .hca import Hca
from .host import ROOT, compile_program, smcctl
from .lab import Lab
from .process import Process
from .switch import Switched

__all__ = [
    "Cable", "CommandFailed", "Guest", "GuestConfig", "GuestDied",
    "GuestError", "Hca", "HcaConfig", "Interface", "Lab", "Process", "ROOT",
    "STACKS", "Switched", "Timeout", "compile_program", "smcctl",
]
