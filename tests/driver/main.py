# SPDX-License-Identifier: GPL-2.0
"""Finding the suites, and running those that were asked for."""

import argparse
import os
import re
import sys
from pathlib import Path

from guests import STACKS
from guests.config import KERNELS

from . import background, tap, unit
from .report import Report

TESTS = Path(__file__).resolve().parents[1]
ONLY_BY_NAME = {"allocations", "hardware_check", "install", "lengthy"}
# These only compile and read, so they can wait for a processor as long as need be.
BESIDE_THE_OTHERS = {"lint", "build"}
# These judge the models, not Verbena, and would take a run of everything past its hour.
ONLY_IN_NAMED_SUITES = re.compile(r"OnStock\.")


def find_suites() -> dict[str, Path]:
    found = [(path.parent.name, path) for path in sorted(TESTS.glob("*/run"))]
    found += [(path.stem.removeprefix("test_"), path)
              for path in sorted(TESTS.glob("*/test_*.py"))]
    suites: dict[str, Path] = {}
    for name, path in found:
        if suites.setdefault(name, path) != path:
            sys.exit(f"tests/run: both {suites[name]} and {path} "
                     f"are the suite '{name}'")
    return suites


def main() -> int:
    suites = find_suites()
    parser = argparse.ArgumentParser(
        prog="tests/run", description="Run test suites.",
        epilog=f"suites: {' '.join(suites)}")
    parser.add_argument("suites", nargs="*", metavar="SUITE",
                        help=f"default: all but {' '.join(sorted(ONLY_BY_NAME))}, "
                             "without the tests ...OnStock")
    parser.add_argument("-k", dest="pattern", default="",
                        help="only tests that this regular expression finds")
    parser.add_argument("--stack", choices=STACKS, default="verbena",
                        help="what to run in the guests that are Verbena's")
    parser.add_argument("--kernel", choices=KERNELS, default="debian",
                        help="what guest a boots, if it is Verbena's")
    parser.add_argument("--long", action="store_true",
                        help="the long form of the suites faults and allocations")
    parser.add_argument("--seed", type=int, default=1,
                        help="of their random choices (default: 1)")
    options = parser.parse_intermixed_args()

    for name in options.suites:
        if name not in suites:
            parser.error(f"no suite '{name}'; there are: {' '.join(suites)}")
    try:
        pattern = re.compile(options.pattern, re.IGNORECASE)
    except re.error as error:
        parser.error(f"bad pattern '{options.pattern}': {error}")
    if options.kernel != "debian" and options.stack != "verbena":
        parser.error(f"the {options.kernel} kernel has only the stack verbena")
    os.environ.update(VERBENA_STACK=options.stack, VERBENA_SEED=str(options.seed),
                      VERBENA_KERNEL=options.kernel, VERBENA_LONG="1" * options.long)

    def is_selected(test: str) -> bool:
        return bool(pattern.search(test) and
                    (options.suites or not ONLY_IN_NAMED_SUITES.search(test)))

    names = options.suites or [name for name in suites if name not in ONLY_BY_NAME]
    beside = [name for name in names if name in BESIDE_THE_OTHERS and not options.suites]
    report = Report()
    try:
        with background.running(beside, ["-k", options.pattern], report):
            for name in dict.fromkeys(name for name in names if name not in beside):
                run = unit.run if suites[name].suffix == ".py" else tap.run
                run(name, suites[name], is_selected, report)
    except KeyboardInterrupt:
        report.add(name, "interrupted", False)
    if not report.passed and not report.failed:
        print("tests/run: no test was selected", file=sys.stderr, flush=True)
    report.finish()
    return 0 if report.passed and not report.failed else 1
