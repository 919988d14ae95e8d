# SPDX-License-Identifier: GPL-2.0
"""A set of guests with the cables between them and a directory they share."""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path

from . import debug, host
from .cable import Cable, SwitchCable
from .config import GuestConfig
from .errors import CommandFailed, GuestError, Timeout, tail
from .guest import Guest
from .switch import Switch, Switched
from .watch import Watch

RUNS = host.STORE / "runs"


def _claim_scratch() -> tuple[Path, int]:
    """Make a directory, ours while the descriptor is open, and remove those
    that killed runners left behind.
    """
    with host.locked(host.STORE / "runs.lock"):
        RUNS.mkdir(exist_ok=True)
        for old in RUNS.iterdir():
            claim = None
            try:
                claim = os.open(old, os.O_RDONLY)
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(old)
            except OSError:
                pass  # In use, or just now removed by its owner.
            finally:
                if claim is not None:
                    os.close(claim)
        scratch = Path(tempfile.mkdtemp(dir=RUNS))
        claim = os.open(scratch, os.O_RDONLY)
        fcntl.flock(claim, fcntl.LOCK_EX)
        return scratch, claim


class Lab:
    """Guests named a, b and so on. `with Lab(...) as lab` boots them.

    The first two are joined by as many cables as asked for, or all of them by
    a switch. For any other layout, call connect() before booting.
    """

    def __init__(self, *configs: GuestConfig | str, cables: int | Switched = 1) -> None:
        configured = [GuestConfig(config) if isinstance(config, str)
                      else config for config in configs]
        self._scratch, claim = _claim_scratch()
        self._claim: int | None = claim
        # Guests see it as /share.
        self.share = self._scratch / "share"
        self.share.mkdir()
        watch = Watch(debug.SLOWNESS if any(config.kernel == "debug" for config in configured)
                      else 1)
        self.guests = [Guest(number, config, watch, self._scratch)
                       for number, config in enumerate(configured, 1)]
        self.cables: list[Cable] = []
        if isinstance(cables, Switched):
            spurs = [SwitchCable(guest) for guest, count in zip(self.guests, cables.cables)
                     for _ in range(count)]
            self.cables += spurs
            Switch([cable.far_end for cable in spurs])
        elif len(configs) > 1:
            for _ in range(cables):
                self.connect(*self.guests[:2])

    def connect(self, first: Guest, second: Guest) -> Cable:
        self.cables.append(Cable(len(self.cables) + 1, first, second))
        return self.cables[-1]

    def boot(self) -> "Lab":
        try:
            for guest in self.guests:
                guest.launch(self.share)
            for guest in self.guests:
                guest.wait_for_boot()
            self._load_net_drivers()
        except BaseException:
            self.close()
            raise
        return self

    def _load_net_drivers(self) -> None:
        wanting = [guest for guest in self.guests
                   if guest.config.hca and guest.config.hca.net_driver]
        # Probing takes seconds, most of them spent asleep.
        for guest in wanting[1:]:
            guest.start(["modprobe", guest.hca.kind.net_driver])
        for guest in wanting:
            try:
                guest.hca.load_net_driver()
            except (CommandFailed, Timeout) as error:
                raise GuestError("\n".join([
                    str(error), f"kernel log of {guest}:", tail("\n".join(guest.kernel_log()), 20),
                    f"log of {guest.hca}:", tail(guest.hca.log.read_text())])) from None

    def check(self) -> None:
        for guest in self.guests:
            guest.check()

    def audit(self) -> None:
        """The slow checks, once at the end: guests with the debug kernel must have no leak."""
        for guest in self.guests:
            if guest.config.kernel == "debug" and guest.alive:
                debug.keep_counts(guest, self.share)
                debug.check_for_leaks(guest)

    def close(self) -> None:
        for guest in self.guests:
            guest.power_off()
        for cable in self.cables:
            cable.close()
        if self._claim is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)
            os.close(self._claim)
            self._claim = None

    def __enter__(self) -> "Lab":
        return self.boot()

    def __exit__(self, *exception: object) -> None:
        self.close()
