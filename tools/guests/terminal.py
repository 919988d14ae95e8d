# SPDX-License-Identifier: GPL-2.0
"""An interactive shell in each guest, on the user's one terminal."""

import os
import select
import sys
import termios
import tty
from pathlib import Path

from . import host
from .errors import GuestError
from .guest import Guest
from .lab import Lab

SWITCH_KEY = b"\x1d"  # Ctrl-]
BACKLOG_BYTES = 64 * 1024


class Shell:
    """While another is on the screen, this one's output is kept for later."""

    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self._visible = False
        self._backlog = b""
        variables = {
            "TERM": os.environ.get("TERM", "vt100"),
            "LANG": "C.UTF-8",
            "PS1": r"\h:\W# ",
            "PATH": f"{Path(host.smcctl()).parent}:/usr/sbin:/usr/bin",
        }
        self.process = guest.start(
            ["env", *(f"{key}={value}" for key, value in variables.items()),
             "bash", "--norc"], terminal=True, on_output=self._output)

    def show(self) -> None:
        # The prompt is redrawn from the last line that was on the screen.
        self._visible = True
        _write(f"\r\n[{self.guest}]\r\n".encode() + self._backlog)

    def hide(self) -> None:
        self._visible = False
        self._backlog = self._backlog.rpartition(b"\n")[2]

    def _output(self, data: bytes) -> None:
        self._backlog = (self._backlog + data)[-BACKLOG_BYTES:]
        if self._visible:
            _write(data)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _converse(shells: list[Shell]) -> None:
    size = None
    shells[0].show()
    while all(each.guest.alive and each.process.status is None
              for each in shells):
        if size != os.get_terminal_size(0):
            size = os.get_terminal_size(0)
            for each in shells:
                each.process.resize(size.lines, size.columns)
        if not select.select([0], [], [], 0.2)[0]:
            continue
        keys = os.read(0, 1024)
        if not keys:
            return
        for index, part in enumerate(keys.split(SWITCH_KEY)):
            if index:
                shells[0].hide()
                shells.append(shells.pop(0))
                shells[0].show()
            shells[0].process.type(part)


def shell(lab: Lab) -> None:
    if not os.isatty(0):
        raise GuestError("a shell needs a terminal; try `tools/guest run`")
    print("Building the modules and booting the guests...", flush=True)
    with lab:
        print()
        for guest in lab.guests:
            if guest.interfaces:
                guest.enable_smc()
                print(f"  {guest}: {guest.rdma_device} on eth0, {guest.ipv4}, {guest.ipv6}")
        print("\nCtrl-] switches between the guests; `exit` powers them off."
              "\nTry `ibv_rc_pingpong -e -g 1` in one and "
              "`ibv_rc_pingpong -e -g 1 ADDRESS` in the other."
              "\n`smcctl run PROGRAM` puts a TCP program on SMC-R."
              f"\n/share is the host's {lab.share}.", flush=True)

        shells = [Shell(guest) for guest in lab.guests]
        saved = termios.tcgetattr(0)
        try:
            tty.setraw(0)
            _converse(shells)
        finally:
            termios.tcsetattr(0, termios.TCSADRAIN, saved)
            print()
        lab.check()
