# SPDX-License-Identifier: GPL-2.0
"""The runs of tests/run that make up `make soak`, several at once and with a deadline."""

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from guests.host import CACHE

from .background import pass_on
from .report import Report

RUN = Path(__file__).resolve().parents[1] / "run"
# How long an interrupted run may take to stop its guests, in seconds.
GRACE = 60


def split(command: str, *patterns: str) -> list[str]:
    """A run for each pattern, and one for all other tests."""
    others = f"(?!{'|'.join(patterns)})"
    return [f"{command} -k {shlex.quote('^' + pattern)}" for pattern in (*patterns, others)]


# Long runs come first, so that the last ones end together.
PARTS = {
    "faults": split("faults --kernel debug --long", "Mutation", "Chaos"),
    "allocations": split("allocations --long", "Rxe", "Mlx4"),
    # That comparison needs cxgb4 to be configured alike in both guests.
    "debug": [rf"{suites} --kernel debug -k '^(?!.*OnStock\.|ComparisonOnOurs)'"
              for suites in ("smc rdmacm", "mlx4", "core uverbs consumers pyverbs",
                             "umad rxe interop", "cxgb4")],
    "installed": ["consumers interop --kernel built-in -k '^(?!.*(unload|Samples))'",
                  "install", "hardware_check"],
    "stock": ["smc --stack verbena-smc", r"mlx4 -k 'OnStock\.'", r"cxgb4 -k 'OnStock\.'"],
    "lengthy": ["lengthy"],
}


@dataclass
class Run:
    command: str
    log: Path
    process: subprocess.Popen[bytes]

    @classmethod
    def start(cls, command: str, log: Path, seconds: float) -> "Run":
        print(f"starting tests/run {command} >{log}", flush=True)
        with log.open("w") as output:
            return cls(command, log, subprocess.Popen(
                ["timeout", "--signal=INT", f"--kill-after={GRACE}", str(seconds), RUN,
                 *shlex.split(command)], stdin=subprocess.DEVNULL, stdout=output, stderr=output))

    def finish(self, report: Report) -> None:
        status = self.process.wait()
        print(f"finished tests/run {self.command}", flush=True)
        output, failures = self.log.read_text(errors="replace"), len(report.failed)
        pass_on(output, status, self.command, report)
        if status and len(report.failed) == failures:
            report.add(self.command, f"gave status {status}", False, output)


def run_all(commands: list[str], jobs: int, seconds: float, report: Report) -> None:
    """A run that is cut short fails, and so does one that never starts."""
    deadline = time.monotonic() + seconds
    CACHE.mkdir(parents=True, exist_ok=True)
    logs = Path(tempfile.mkdtemp(prefix="soak-", dir=CACHE))
    waiting = list(enumerate(commands, 1))
    running: list[Run] = []

    with contextlib.suppress(KeyboardInterrupt):
        while (waiting or running) and (left := deadline - time.monotonic()) > 0:
            if waiting and len(running) < jobs:
                number, command = waiting.pop(0)
                running.append(Run.start(command, logs / f"{number}.log", left))
                continue
            time.sleep(0.1)
            for run in [run for run in running if run.process.poll() is not None]:
                running.remove(run)
                run.finish(report)

    if time.monotonic() < deadline:
        for run in running:
            run.process.send_signal(signal.SIGINT)
    elif waiting or running:
        report.add("soak", "out of time", False)
    for run in running:
        run.finish(report)
    for _, command in waiting:
        report.add(command, "never started", False)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/run-soak", description="Run what takes too long for `make test`.",
        epilog=f"parts: {' '.join(PARTS)}")
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--minutes", type=float, default=600,
                        help="fail what has not finished by then (default: 600)")
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 4),
                        help="runs at a time (default: one for each processor, up to 4)")
    parser.add_argument("--seed", type=int, default=1, help="of the random faults (default: 1)")
    options = parser.parse_intermixed_args()

    for name in options.parts:
        if name not in PARTS:
            parser.error(f"no part '{name}'; there are: {' '.join(PARTS)}")
    if not (options.minutes > 0 and options.jobs > 0):
        parser.error("--minutes and --jobs must be more than 0")

    report = Report()
    run_all([f"{command} --seed {options.seed}"
             for name in dict.fromkeys(options.parts or PARTS) for command in PARTS[name]],
            options.jobs, 60 * options.minutes, report)
    report.finish()
    return 1 if report.failed else 0
