# SPDX-License-Identifier: GPL-2.0
"""Each scenario is written once, and becomes a test for each stack that guest a can have."""

import dataclasses
import importlib
import unittest
from pathlib import Path

SUFFIXES = {"stock": "OnStock", "verbena": "OnOurs"}


def _classes(base):
    home = importlib.import_module(base.__module__)
    for path in sorted(Path(home.__file__).parent.glob("test_*.py")):
        module = importlib.import_module(f".{path.stem}", home.__package__)
        for each in vars(module).values():
            if (isinstance(each, type) and issubclass(each, base) and
                    each.__module__ == module.__name__):
                yield each


def gather(loader, module, base, layouts, stacks):
    """The tests for some stacks, in an order that boots each layout once a stack.

    They are the subclasses of base in the modules test_*.py beside it.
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
