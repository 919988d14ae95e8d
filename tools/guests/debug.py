# SPDX-License-Identifier: GPL-2.0
"""What only the debug kernel can tell: leaks and coverage."""

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import GuestError, tail

if TYPE_CHECKING:
    from .guest import Guest

KMEMLEAK = "/sys/kernel/debug/kmemleak"
GCOV = "/sys/kernel/debug/gcov"
SCAN_TIMEOUT = 600


def keep_counts(guest: "Guest", share: Path) -> None:
    """Adds a directory of gcov's counts to those of the kernel's other boots."""
    counts, build = guest.kernel.package / "counts", (guest.kernel.package / "build").resolve()
    name = f"counts-{guest.name}"
    (share / name).mkdir()
    # There are none until a module has been loaded.
    script = 'cd "$1" || exit 0; find . -name "*.gcda" -exec cp --parents -t "$2" {} +'
    guest.run(["sh", "-c", script, "-", f"{GCOV}{build}", f"/share/{name}"], SCAN_TIMEOUT)
    counts.mkdir(exist_ok=True)
    shutil.move(share / name, Path(tempfile.mkdtemp(dir=counts), "build"))


def check_for_leaks(guest: "Guest") -> None:
    # An object is reported once it is five seconds old, and unchanged since the last scan.
    leaks = guest.run(f"echo scan >{KMEMLEAK} && sleep 5 && echo scan >{KMEMLEAK} && "
                      f"head -n 100 {KMEMLEAK}", SCAN_TIMEOUT).stdout
    if leaks:
        raise GuestError(f"the kernel of {guest} has leaked memory:\n{tail(leaks, 100)}")
