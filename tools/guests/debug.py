# SPDX-License-Identifier: GPL-2.0
"""What only the debug kernel can tell: leaks and coverage."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import GuestError

if TYPE_CHECKING:
    from .guest import Guest

KMEMLEAK = "/sys/kernel/debug/kmemleak"
GCOV = "/sys/kernel/debug/gcov"
SLOWNESS = 4


def keep_counts(guest: "Guest", share: Path) -> None:
    """Adds a directory of gcov's counts to those of the kernel's other boots."""
    counts, build = guest.kernel.package / "counts", (guest.kernel.package / "build").resolve()
    name = f"counts-{guest.name}"
    (share / name).mkdir()
    # There are none until a module has been loaded.
    script = 'cd "$1" || exit 0; find . -name "*.gcda" -exec cp --parents -t "$2" {} +'
    guest.run(["sh", "-c", script, "-", f"{GCOV}{build}", f"/share/{name}"])
    counts.mkdir(exist_ok=True)
    shutil.move(share / name, Path(tempfile.mkdtemp(dir=counts), "build"))


def check_for_leaks(guest: "Guest") -> None:
    # An object is reported once it is five seconds old, and unchanged since the last scan.
    report = guest.run(f"echo scan >{KMEMLEAK} && sleep 5 && echo scan >{KMEMLEAK} && "
                       f"head -n 20000 {KMEMLEAK}").stdout
    leaks = [leak for leak in report.split("unreferenced ")[1:]
             if not (guest.linux_leaks and re.search(guest.linux_leaks, leak))]
    if leaks:
        raise GuestError(f"the kernel of {guest} has leaked {len(leaks)} objects, such as:\n"
                         + "".join(leaks[::max(1, len(leaks) // 5)]))
