# SPDX-License-Identifier: GPL-2.0
"""What our provider hands to the device, and what that costs, against the stock provider."""

import unittest
from pathlib import Path

from ..differences import Explained, differences, title
from .comparison import recording, traces


class Comparison(Explained):
    table = Path(__file__).parent / "comparison/differences.toml"

    @classmethod
    def setUpClass(cls):
        cls.steps = recording.record(cls.variant)
        cls.found = [each for where, stock, ours in cls.steps
                     for each in differences(where, stock.records, ours.records)]

    def test_every_kind_of_request_is_compared(self):
        seen = {(where.split("/")[0], title(record))
                for where, _, ours in self.steps for record in ours.records}
        both = ("SEND SEND_IMM SEND_INVAL RDMA_WRITE RDMA_WRITE_IMM RDMA_READ ATOMIC_CS ATOMIC_FA "
                "LOCAL_INVAL RST2INIT_QP INIT2RTR_QP RTR2RTS_QP 2ERR_QP SW2HW_CQ MODIFY_CQ "
                "SW2HW_SRQ ARM_SRQ SW2HW_MPT WRITE_MCG receive ")
        for who, names in (
                ("load", "RST2INIT_QP gid"),
                ("kernel", both + "MASKED_ATOMIC_CS MASKED_ATOMIC_FA FMR LSO"),
                ("user", both + "BIND_MW SYNC_TPT INIT2INIT_QP RTS2RTS_QP RTS2SQD_QP SQD2SQD_QP "
                                "SQD2RTS_QP SQERR2RTS_QP")):
            self.assertEqual({(who, name) for name in names.split()} - seen, set())

    def assert_no_more(self, what):
        self.assertTrue(any(traces.cost(stock, what) for _, stock, _ in self.steps))
        if dearer := [f"{where}: stock {dict(stock.costs)}, ours {dict(ours.costs)}"
                      for where, stock, ours in self.steps
                      if traces.cost(ours, what) > traces.cost(stock, what)]:
            self.fail("\n".join(dearer))

    def test_no_more_commands(self):
        self.assert_no_more("command")

    def test_no_more_doorbells(self):
        self.assert_no_more("doorbell")


class ComparisonOnPro(Comparison, unittest.TestCase):
    variant = "pro"
