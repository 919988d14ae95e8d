# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own tests, from Debian's python3-pyverbs, on each link layer."""

import json
from pathlib import Path

from ..test_pyverbs import HERE as RDMA_CORE, unpacked_tests
from .base import DEVICE, IB, ROCE, Mlx4Test

# Each line has a test that passes on the stock provider, and the layouts on which it does. The
# word "later" marks a test that needs a feature which our provider does not advertise.
PASS_ON_STOCK = Path(__file__).with_name("pass_on_stock.txt")


class RdmaCore(Mlx4Test):
    layouts = ROCE, IB

    def test_all_pass_that_pass_on_stock(self):
        self.a.run(["/usr/bin/python3", "-B", RDMA_CORE / "driver.py", unpacked_tests(),
                    "" if self.layout is IB else self.a.ipv4, "/share/outcomes.json",
                    "--dev", DEVICE, "--port", 1, "--gid", self.route.gid_index(self.a)],
                   timeout=600)
        outcomes = json.loads((self.lab.share / "outcomes.json").read_text())
        passed = {name for name, (outcome, _) in outcomes.items() if outcome == "pass"}
        listed = {name: words for name, *words in map(str.split, PASS_ON_STOCK.open())
                  if name != "#" and self.layout.name in words}

        problems = [f"{name}: " + " ".join(outcomes.get(name, ["absent"]))
                    for name, words in listed.items() if name not in passed and
                    (self.a.stack == "stock" or "later" not in words)]
        if self.a.stack == "stock":
            problems += [f"{name} passes, but is not listed"
                         for name in sorted(passed - set(listed))]
        self.assertTrue(passed)
        if problems:
            self.fail("\n".join(problems))
