# SPDX-License-Identifier: GPL-2.0
"""Our provider refuses a bad request, and says why. requests.c has the scenarios."""

from guests import compile_program

from .base import ROCE, Mlx4Test


class Requests(Mlx4Test):
    layouts = ROCE,
    runs_on = "verbena",

    def play(self, scenario, *reasons):
        program = compile_program("tests/system/mlx4/requests.c", "tests/system/uverbs/check.c",
                                  flags=["-libverbs", "-pthread"])
        traced = self.refusals(lambda: self.a.run([program, scenario]))
        for reason in reasons:
            self.assertIn(reason, traced)

    def test_bad_cq(self):
        self.play("bad_cq", "is not at the start of a page", "is not a multiple of 8",
                  "the library's request of 8", "the library's response of 0")

    def test_bad_qp(self):
        self.play("bad_qp", "log_sq_bb_count 32", "log_sq_stride 5", "log_sq_stride 255",
                  "inl_recv_sz 4294967295")

    def test_arming_by_command(self):
        self.play("arming_by_command", "through its doorbell page")

    def test_moving_a_qp_to_the_other_port(self):
        self.play("other_port", "cannot move to or from an Ethernet port")

    def test_doorbell_in_a_child(self):
        self.play("doorbell_in_a_child")

    def test_what_is_left_for_later_is_not_offered(self):
        self.play("not_offered")
