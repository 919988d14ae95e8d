# SPDX-License-Identifier: GPL-2.0
"""Timing the contenders in turn, round after round."""

import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, field

from guests import CommandFailed, GuestError, Timeout

from .rig import SMC_ALONE, STOCK, TCP, Contender, Rig
from .works import Carry, Work

ATTEMPTS = 2
HOPELESS = 3


@dataclass
class Samples:
    """In messages a second."""

    rates: list[float] = field(default_factory=list)
    failures: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.rates)


Results = dict[tuple[Work, Contender], Samples]


def _carrier(work: Work, contender: Contender) -> Carry | None:
    if contender == TCP:
        return work.over_tcp
    return work.carry if contender != SMC_ALONE or work.smc_target else None


def _count_for(rig: Rig, work: Work, carry: Carry, samples: Samples, seconds: float) -> int:
    """How many messages take about so long."""
    if samples.rates:
        rate = samples.median
    else:
        rate = carry(rig, 2 * work.least)
        rate = carry(rig, max(int(rate * seconds / 4), 2 * work.least))
    return max(int(rate * seconds), 2 * work.least)


def _sample(rig: Rig, work: Work, contender: Contender, samples: Samples, seconds: float) -> None:
    carry = _carrier(work, contender)
    assert carry
    for _ in range(ATTEMPTS if samples.rates or samples.failures < HOPELESS else 0):
        try:
            samples.rates.append(carry(rig, _count_for(rig, work, carry, samples, seconds)))
            return
        except (CommandFailed, Timeout) as error:
            # That is a result too, and the table shows it.
            print(f"\n{contender.title}, {work.title}: {error}", file=sys.stderr)
            samples.failures += 1
            rig.use(contender)


def run(rig: Rig, works: list[Work], contenders: list[Contender], rounds: int,
        seconds: float) -> Results:
    results: Results = defaultdict(Samples)
    rig.patience = 10 + 5 * seconds
    for number in range(1, rounds + 1):
        print(f"Round {number}:", end="", file=sys.stderr, flush=True)
        for contender in contenders:
            if not (its_works := [work for work in works if _carrier(work, contender)]):
                continue
            print(f" {contender.title};", end="", file=sys.stderr, flush=True)
            if contender != TCP:
                rig.use(contender)
                _check_data(rig, contender)
            for work in its_works:
                _sample(rig, work, contender, results[work, contender], seconds)
            rig.lab.check()
        print(file=sys.stderr)
    return dict(results)


def _check_data(rig: Rig, contender: Contender) -> None:
    try:
        rig.check_data()
    except GuestError as error:
        if contender != STOCK:
            raise
        print(f"\n{contender.title} failed the check of its data: {error}", file=sys.stderr)
        rig.use(contender)
