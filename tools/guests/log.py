# SPDX-License-Identifier: GPL-2.0
"""A guest's kernel log, and what in it counts as a fault."""

import re

FAULT = re.compile(r"""
    \]\ WARNING: | \bBUG\b | \bOops | Kernel\ panic |
    UBSAN: | KASAN: | KFENCE: | DMA-API:.*device |
    INFO:\ (task\ .*\ blocked|rcu_|trying\ to\ register|possible) |
    rcu:\ INFO: | refcount_t: | list_(add|del)\ corruption | ODEBUG: |
    kmemleak:.*(suspected|[Ee]rror|detector\ disabled) | ref_tracker: | leaked\ reference |
    waiting\ for\ \S+\ to\ become\ free | Objects\ remaining | Bad\ page |
    Bad\ rss-counter | sysfs:\ cannot\ create\ duplicate |
    disagrees\ about\ version | Unknown\ symbol | log\ records\ were\ lost
""", re.VERBOSE)
TRACE = "Call Trace:"
# Linux's mlx4_core waits for its recovery while it holds a lock that the recovery takes.
MLX4_CORE_INVERSION = re.compile(r"""
    WARNING:\ possible\ circular.*\n
    (?=(.*\n){,7}.*devlink->lock_key) (?=(.*\n){,7}.*(mlx4_health|catas_work))
    (.*\n)*?.*</TASK>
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
        # It makes one report in a boot.
        self.lockdep_is_spent = False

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

    def take_fault(self, strict: bool = True) -> str | None:
        """The first fault since the last call, with the lines around it.

        If strict, a stack trace counts even under a headline that FAULT does not know.
        """
        start, self._judged = self._judged, len(self.lines)
        text, excused = MLX4_CORE_INVERSION.subn("", "\n".join(self.lines[start:self._judged]))
        self.lockdep_is_spent |= bool(excused)
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if FAULT.search(line) or strict and TRACE in line:
                context = "\n".join(lines[max(0, index - 3):])
                return "\n".join(without_guesses(context).split("\n")[:60])
        return None
