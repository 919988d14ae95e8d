# SPDX-License-Identifier: GPL-2.0
"""What our provider does in software for the kernel's queues. The scenarios are in queues.c."""

from .base import PLAIN, ROCE, UPSETTING, Mlx4Test

VERDICT = "/sys/module/queues/parameters/verdict"


class QueueTest(Mlx4Test):
    runs_on = "verbena",

    def play(self, scenario, meanwhile=lambda: None):
        module = self.a.build_module("tests/system/mlx4/queues", "verbena")
        self.a.run(["insmod", module, f"scenario={scenario}"])
        meanwhile()
        self.a.wait_for_file(VERDICT, "ed", 60)
        said = [line for line in self.a.kernel_log() if "queues: " in line]
        self.assertEqual(self.a.read(VERDICT), "passed\n", "\n".join(said[:10]))
        self.a.run("rmmod queues")


class Queues(QueueTest):
    # The plain adapter has the short CQEs, and InfiniBand on port 1.
    layouts = ROCE, PLAIN

    def test_inline_data_and_empty_sges(self):
        self.play("inline")

    def test_resizing_keeps_unread_completions(self):
        self.play("resize")

    def test_a_reset_takes_only_its_own_completions(self):
        self.play("reset")

    def test_bad_requests_and_full_queues(self):
        self.assertIn("a datagram needs an AH", self.refusals(lambda: self.play("refusals")))

    def test_draining(self):
        self.play("drain")


class DeadQueues(QueueTest):
    layouts = ROCE,
    order = UPSETTING

    def test_requests_are_flushed_and_draining_ends(self):
        def restarts():
            return sum("mlx4_restart_one was ended, ret=0" in line for line in self.a.kernel_log())

        before = restarts()
        self.play("death", lambda: self.a.hca.control("catastrophe"))
        self.a.wait_until(lambda: restarts() > before, "a restart", 60)
        self.recover()
