# SPDX-License-Identifier: GPL-2.0
"""The build, used as a user would: the suite `build`."""

from .debian_config import DebianConfig
from .fetching import Fetching
from .in_tree import InTree
from .installing import Deliverables, IntoARoot
from .linting import Linting
from .out_of_tree import Installed, OutOfTree

__all__ = ["DebianConfig", "Deliverables", "Fetching", "InTree", "Installed", "IntoARoot",
           "Linting", "OutOfTree"]
