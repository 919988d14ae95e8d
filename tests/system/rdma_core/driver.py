# SPDX-License-Identifier: GPL-2.0
"""In a guest: run rdma-core's tests, and write each one's outcome as JSON.

usage: driver.py DIRECTORY ADDRESS RESULTS [OPTION of run_tests.py]...

With an empty ADDRESS, the tests that use rdma_cm skip.
"""

import importlib
import json
import sys
import unittest

directory, address, results = sys.argv[1:4]
del sys.argv[1:4]
sys.path[:0] = [directory, directory + "/tests"]
importlib.import_module("args_parser").parser.parse_args()
tests = importlib.import_module("tests")


# The tests look for the device's address under its PCI function in sysfs.
# Software RoCE has none, so all that use rdma_cm would skip.
def add_address(case, device, port, gid_index):
    case.args.append([device, port, gid_index, address or None, None])


importlib.import_module("tests.base").RDMATestCase._get_ip_mac = add_address


class Result(unittest.TestResult):
    outcomes = {}

    def startTest(self, test):
        print(test.id(), flush=True)

    def addSuccess(self, test):
        self.outcomes[test.id()] = ("pass", "")


result = Result()
unittest.TestLoader().loadTestsFromModule(tests).run(result)
for outcome, cases in (("skip", result.skipped), ("fail", result.errors + result.failures)):
    result.outcomes.update((test.id(), (outcome, text)) for test, text in cases)
with open(results, "w") as file:
    json.dump({name.removeprefix("tests."): entry for name, entry in result.outcomes.items()}, file)
