# SPDX-License-Identifier: GPL-2.0
"""SMC-R and smcctl: the suite `smc`, which gathers every smc/test_*.py. Guest a is always ours."""

import importlib
from pathlib import Path


def load_tests(loader, suite, pattern):
    classes = []
    for path in sorted(Path(__file__).with_name("smc").glob("test_*.py")):
        module = importlib.import_module(f".smc.{path.stem}", __package__)
        classes += [list(cases) for cases in loader.loadTestsFromModule(module)
                    if cases.countTestCases()]

    # Classes with the same guests run together, on one boot.
    classes.sort(key=lambda cases: (repr(cases[0].stacks), repr(cases[0].cables),
                                    getattr(cases[0], "order", 0)))
    for cases in classes:
        # unittest would have the guests powered off between two modules.
        type(cases[0]).__module__ = __name__
        suite.addTests(cases)
    return suite
