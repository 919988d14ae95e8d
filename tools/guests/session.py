# SPDX-License-Identifier: GPL-2.0
"""What tools/guest does with guests once they have booted."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path
from signal import SIGKILL
from typing import Any, TextIO

from .errors import GuestError
from .guest import Guest
from .hca import Follower
from .lab import Lab
from .process import Process

Request = Mapping[str, Any]


class Session:
    def __init__(self, lab: Lab, rxe: bool, net_drivers: bool) -> None:
        self.lab = lab
        self._rxe = rxe
        self._net_drivers = net_drivers
        self._adapters = [guest.hca for guest in lab.guests if guest.config.hca]
        self._model_files = {f"{hca}: {title}": Follower(path) for hca in self._adapters
                             for title, path in (("trace", hca.trace_file), ("log", hca.log))}
        self._lines_shown: dict[Guest, int] = {}

    def perform(self, request: Request, out: TextIO) -> bool:
        """Carry out a request, then print what the kernels had to say."""
        if not self._lines_shown:
            self._lines_shown = {guest: len(guest.kernel_log())
                                 for guest in self.lab.guests}
        errors = []
        try:
            self._dispatch(request, out)
        except GuestError as error:
            errors.append(str(error))
        for guest in self.lab.guests:
            try:
                self._print_new_log(guest, out)
                guest.check()
            except GuestError as error:
                # The log above already has the details of a fault.
                errors.append(str(error).split(":\n")[0] if guest.alive
                              else str(error))
        self._print_models(out)
        for message in dict.fromkeys(errors):
            print(f"tools/guest: {message}", file=out)
        out.flush()
        return not errors

    def _dispatch(self, request: Request, out: TextIO) -> None:
        if request["action"] == "exec":
            self._execute(request, out)
        elif request["action"] == "control":
            for line in self._guest(request["guest"]).hca.control(*request["words"]):
                print(line, file=out)
        elif request["action"] == "prepare" and self._net_drivers:
            for hca in self._adapters:
                hca.load_net_driver()
        elif request["action"] == "log":
            self._lines_shown = dict.fromkeys(self.lab.guests, 0)
        elif request["action"] == "reload":
            for guest in self.lab.guests:
                if guest.stack != "stock":
                    guest.reload_modules()
        if self._rxe and request["action"] in ("prepare", "reload"):
            for guest in self.lab.guests:
                if not guest.config.hca:
                    guest.add_rxe()

    def _guest(self, name: str) -> Guest:
        for guest in self.lab.guests:
            if guest.name == name:
                return guest
        raise GuestError(f"there is no guest {name}")

    def _execute(self, request: Request, out: TextIO) -> None:
        commands = {self._guest(name): request[name] for name in ("b", "a") if request[name]}
        if request["pcap"] and not self.lab.cables:
            raise GuestError("there is no cable to capture")

        with contextlib.ExitStack() as stack:
            if request["pcap"]:
                stack.enter_context(
                    self.lab.cables[0].capture(Path(request["pcap"])))
            deadline = time.monotonic() + request["timeout"]
            running = {guest: guest.start(command) for guest, command in commands.items()}
            try:
                for process in running.values():
                    process.wait(max(0, round(deadline - time.monotonic(), 1)),
                                 check=False)
            finally:
                for guest, process in reversed(running.items()):
                    process.signal(SIGKILL)
                    self._print_output(guest, process, out)
        if any(process.status for process in running.values()):
            raise GuestError("a command failed")

    @staticmethod
    def _print_output(guest: Guest, process: Process, out: TextIO) -> None:
        end = ("unfinished" if process.status is None
               else f"status {process.status}")
        print(f"--- {guest}: {end}", *process.output.splitlines(), sep="\n",
              file=out)

    def _print_models(self, out: TextIO) -> None:
        for title, file in self._model_files.items():
            if new := file.take():
                print(f"--- {title}", *new, sep="\n", file=out)

    def _print_new_log(self, guest: Guest, out: TextIO) -> None:
        lines = guest.kernel_log()
        if new := lines[self._lines_shown[guest]:]:
            print(f"--- {guest}: kernel log", *new, sep="\n", file=out)
        self._lines_shown[guest] = len(lines)
