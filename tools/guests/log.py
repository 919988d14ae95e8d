# SPDX-License-Identifier: GPL-2.0
"""A guest's kernel log, and what in it counts as a fault."""

import re

FAULT = re.compile(r"""
    \]\ WARNING: | \bBUG\b | \bOops | Kernel\ panic | Call\ Trace: |
    UBSAN: | KASAN: | KFENCE: | DMA-API:.*device |
    INFO:\ (task\ .*\ blocked|rcu_|trying\ to\ register|possible) |
    rcu:\ INFO: | refcount_t: | list_(add|del)\ corruption | ODEBUG: |
    kmemleak:.*(suspected|[Ee]rror|detector\ disabled) | ref_tracker: | leaked\ reference |
    waiting\ for\ \S+\ to\ become\ free | Objects\ remaining | Bad\ page |
    Bad\ rss-counter | sysfs:\ cannot\ create\ duplicate |
    disagrees\ about\ version | Unknown\ symbol | log\ records\ were\ lost
""", re.VERBOSE)


def without_guesses(text: str) -> str:
    """Drop the frames of a stack trace that the kernel marks as doubtful."""
    return re.sub(r"(?m)^\[[ .\d]+\]  \? .*\n", "", text)


class KernelLog:
    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self.lines: list[str] = []
        self._next_record = 0
        self._judged = 0

    def add(self, record: bytes) -> None:
        """Take a record in the format of /dev/kmsg."""
        fields, _, rest = record.decode(errors="replace").partition(";")
        number, microseconds = map(int, fields.split(",")[1:3])
        if number > self._next_record:
            self.lines.append(f"{number - self._next_record} "
                              "log records were lost")
        self._next_record = number + 1
        text = rest.partition("\n")[0]
        self.lines.append(f"[{microseconds / 1e6:11.6f}] {text}")

    def take_fault(self) -> str | None:
        """The first fault since the last call, with the lines around it."""
        start, self._judged = self._judged, len(self.lines)
        for index in range(start, self._judged):
            if FAULT.search(self.lines[index]):
                context = "\n".join(self.lines[max(start, index - 3):])
                return "\n".join(without_guesses(context).split("\n")[:60])
        return None
