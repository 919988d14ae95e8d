# SPDX-License-Identifier: GPL-2.0
"""Making one suite of the modules test_*.py in a directory, with as few boots as can be."""

import dataclasses
import importlib
import unittest
from pathlib import Path

SUFFIXES = {"stock": "OnStock", "verbena": "OnOurs"}


def gather_by_guests(loader, module, directory):
    """Classes with the same guests run together, by their `order`."""
    classes = []
    for path in sorted(Path(__file__).with_name(directory).glob("test_*.py")):
        found = importlib.import_module(f".{directory}.{path.stem}", __package__)
        classes += [list(cases) for cases in loader.loadTestsFromModule(found)
                    if cases.countTestCases()]

    suite = unittest.TestSuite()
    for cases in sorted(classes, key=lambda cases: (repr(cases[0].stacks), repr(cases[0].cables),
                                                    getattr(cases[0], "order", 0))):
        # unittest would have the guests powered off between two modules.
        type(cases[0]).__module__ = module
        suite.addTests(cases)
    return suite


def _classes(base):
    home = importlib.import_module(base.__module__)
    for path in sorted(Path(home.__file__).parent.glob("test_*.py")):
        module = importlib.import_module(f".{path.stem}", home.__package__)
        for each in vars(module).values():
            if (isinstance(each, type) and issubclass(each, base) and
                    each.__module__ == module.__name__):
                yield each


def gather(loader, module, base, layouts, stacks):
    """A test of each scenario for each stack that guest a can have, and each layout.

    The scenarios are the subclasses of base in the modules test_*.py beside it.
    They all claim one module, or unittest would have the guests powered off in between.
    """
    suite = unittest.TestSuite()
    classes = sorted(_classes(base), key=lambda each: each.order)
    for stack in stacks:
        for layout in layouts:
            guests = dataclasses.replace(layout.first, stack=stack), layout.second
            for each in classes:
                if layout in each.layouts and stack in each.runs_on:
                    name = each.__name__ + layout.name * (len(each.layouts) > 1) + SUFFIXES[stack]
                    suite.addTests(loader.loadTestsFromTestCase(type(name, (each,), {
                        "__module__": module, "layout": layout, "stacks": guests,
                        "cables": layout.cables})))
    return suite
