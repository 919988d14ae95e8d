# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own tests, from Debian's python3-pyverbs, on our rxe."""

import compileall
import gzip
import json
from pathlib import Path

from guests import host

from .harness import GuestTest
from .lone_guest import ADDRESS, add_lone_rxe

PACKAGED = Path("/usr/share/doc/rdma-core/tests")
HERE = Path(__file__).resolve().parent / "rdma_core"


def unpacked_tests():
    """A directory whose package `tests` is unzipped, and compiled to spare the guest."""
    sources = {path.name.removesuffix(".gz"):
               (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())
               for path in sorted(PACKAGED.iterdir()) if path.is_file()}

    def fill(directory):
        (directory / "tests").mkdir()
        for name, text in sources.items():
            (directory / "tests" / name).write_bytes(text)
        compileall.compile_dir(directory, quiet=2)

    return host.cached("rdma-core-tests-" + host.digest(*sources, *sources.values()), fill)


class RdmaCore(GuestTest):
    stacks = ("verbena",)

    def prepare(self):
        add_lone_rxe(self.a)
        self.a.run("modprobe rdma_ucm")
        self.a.run(["/usr/bin/python3", "-B", HERE / "driver.py", unpacked_tests(), ADDRESS,
                    "/share/outcomes.json", "--dev", "rxe0", "--gid", 1], timeout=600)
        type(self).outcomes = json.loads((self.lab.share / "outcomes.json").read_text())

    def test_none_fails(self):
        self.assertTrue(self.outcomes)
        if failures := [f"{name}\n{text}" for name, (outcome, text) in self.outcomes.items()
                        if outcome == "fail"]:
            self.fail("\n".join(failures))

    def test_all_pass_that_pass_on_stock(self):
        lines = (HERE / "pass_on_stock.txt").read_text().splitlines()
        outcomes = {name: self.outcomes.get(name, ["absent", ""])
                    for name in lines if not name.startswith("#")}
        self.assertTrue(outcomes)
        if others := [f"{name}: {outcome} {text if outcome == 'skip' else ''}"
                      for name, (outcome, text) in outcomes.items() if outcome != "pass"]:
            self.fail("\n".join(others))
