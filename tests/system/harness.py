# SPDX-License-Identifier: GPL-2.0
"""The base class of tests that run in guests."""

import contextlib
import dataclasses
import itertools
import os
import unittest

from guests import GuestConfig, GuestDied, Lab
from guests.errors import tail
from guests.log import without_guesses

# What guest a boots, if it is Verbena's.
KERNEL = os.environ.get("VERBENA_KERNEL", "debian")


class _Shared:
    """The one lab that is booted, and what it was booted and prepared for."""

    lab = None
    layout = None
    prepared = None

    @classmethod
    def get(cls, layout):
        if cls.layout != layout:
            cls.close()
            configs, cables = layout
            cls.lab = Lab(*configs, cables=cables).boot()
            cls.layout = layout
            unittest.addModuleCleanup(cls.close)
        return cls.lab

    @classmethod
    def close(cls, audit=True):
        lab = cls.lab
        cls.lab = cls.layout = cls.prepared = None
        if lab:
            with contextlib.closing(lab):
                if audit:
                    lab.audit()


def _config(guest, index):
    config = GuestConfig(guest) if isinstance(guest, str) else guest
    if config.stack != "verbena":
        return config
    if index == 0 and config.kernel == "debian" != KERNEL:
        # The debug kernel's checks take about as much memory as all else.
        return dataclasses.replace(config, kernel=KERNEL, memory_mib=2 * config.memory_mib)
    return dataclasses.replace(
        config, stack=os.environ.get("VERBENA_STACK", "verbena"))


class GuestTest(unittest.TestCase):
    """A suite's tests share their guests, self.a and self.b, until one fails.

    After each test its commands are killed, its cables plugged back in and
    its kernels and models checked. Anything else that it changes, it has to
    put back, or else call discard_guests().
    """

    # A stack's name or a GuestConfig for each guest.
    stacks = ("verbena", "stock")
    cables = 1

    def prepare(self):
        """Set the guests up. Runs once for each class and boot."""

    def change(self, guest, command, undo):
        """Run a command now, and another when the test ends."""
        guest.run(command)
        self.addCleanup(guest.run, undo)

    def both_ways(self):
        """Pairs of a server and a client."""
        return (self.a, self.b), (self.b, self.a)

    def discard_guests(self):
        """Have the next test boot afresh."""
        self._discard = True

    def setUp(self):
        self.lab = _Shared.get((tuple(map(_config, self.stacks, itertools.count())), self.cables))
        self.guests = self.lab.guests
        for guest in self.guests:
            setattr(self, guest.name, guest)
        self._log_starts = [0] * len(self.guests)
        self.addCleanup(self._tidy_and_check, self._count_problems())
        self._log_starts = [len(guest.kernel_log()) for guest in self.guests]
        if _Shared.prepared is not type(self):
            self.prepare()
            _Shared.prepared = type(self)
            # What prepare() started is meant to keep running.
            for guest in self.guests:
                guest.take_processes()

    def run(self, result):
        self._discard = False
        self._result = result
        return super().run(result)

    def _count_problems(self):
        return len(self._result.errors) + len(self._result.failures)

    def _tidy_and_check(self, problems_before):
        sound = False
        try:
            if self._count_problems() > problems_before:
                self._explain_failure()
            else:
                self._tidy()
                self.lab.check()
                sound = all(guest.alive for guest in self.guests)
                self._discard |= any(guest.lockdep_is_spent for guest in self.guests)
        finally:
            if self._discard or not sound:
                _Shared.close(audit=sound)

    def _tidy(self):
        for guest in self.guests:
            for process in guest.take_processes():
                if process.status is None and guest.alive:
                    process.stop()
        for cable in self.lab.cables:
            if not cable.plugged and all(end.guest.alive
                                         for end in cable.ends):
                cable.plug()
        for guest in self.guests:
            if guest.config.hca and guest.alive:
                guest.hca.control("failures clear")

    def _explain_failure(self):
        """Add what the other commands and the kernels said to the report."""
        notes = []
        for guest, start in zip(self.guests, self._log_starts):
            for process in guest.take_processes()[-3:]:
                if process.status != 0:
                    notes.append(process.report(
                        "was still running" if process.status is None
                        else f"gave status {process.status}"))
            # A guest's death is the failure, and brings its own console.
            with contextlib.suppress(GuestDied):
                if guest.alive and (lines := guest.kernel_log()[start:]):
                    notes.append(f"kernel log of {guest}:\n" + tail(
                        without_guesses("\n".join(lines)), 80))
            if guest.config.hca and (log := guest.hca.log.read_text(errors="replace")):
                notes.append(f"log of {guest.hca}:\n" + tail(log, 20))
        self._result.errors.append((self, "\n".join(notes)))
