# SPDX-License-Identifier: GPL-2.0
"""`make hardware-check` on the models, against a stock peer."""

from .consumers.base import ConsumerTest, OnCxgb4, OnInfiniBand, OnMlx4

SLOW = 900


class Check:
    def check(self, environment=""):
        """Our end's status and report, and the peer's."""
        for guest in self.guests:
            guest.run("modprobe rdma_ucm")
        peer = self.b.start(["tools/hardware-check", "--report", "/share/b", self.b.rdma_device,
                             self.address(self.a)])
        ours = self.a.run(f"{environment} make hardware-check DEV={self.a.rdma_device} "
                          f"PEER={self.address(self.b)} REPORT=/share/a", SLOW, check=False)
        peer.wait(check=False)
        return [(end.status, (self.lab.share / name).read_text() + end.stderr)
                for end, name in ((ours, "a"), (peer, "b"))]


class Passes(Check):
    def test_every_scenario_passes(self):
        (status, report), (peer_status, _) = self.check()
        self.assertEqual((status, peer_status), (0, 0), report)
        self.assertRegex(report, f"(?s)over {self.kind}.*read bandwidth, as server +ok")
        self.assertRegex(report, r"(?s)Verbena's core: True.*fw_ver: \d")


class Mlx4(OnMlx4, Passes, ConsumerTest):
    kind = "RoCE v2"


class InfiniBand(OnInfiniBand, Passes, ConsumerTest):
    kind = "InfiniBand"


class Cxgb4(OnCxgb4, Passes, ConsumerTest):
    kind = "iWARP"


class Failures(Check, ConsumerTest):
    def test_a_failed_scenario_is_in_both_reports(self):
        self.a.run("mkdir /tmp/broken && ln -s /bin/false /tmp/broken/ib_atomic_bw")
        for status, report in self.check("PATH=/tmp/broken:$PATH"):
            self.assertNotEqual(status, 0)
            self.assertRegex(report, "atomics, as server +FAILED")
            self.assertEqual(report.count("FAILED"), 2, report)

    def test_wrong_arguments_are_explained(self):
        for device, peer, why in (("mlx4_9", self.b.ipv4, "there are: rxe0"),
                                  ("rxe0", self.a.ipv4, "is this machine"),
                                  ("rxe0", "192.0.2.1", "no route")):
            done = self.a.run(["tools/hardware-check", device, peer], check=False)
            self.assertEqual(done.status, 2)
            self.assertIn(why, done.stderr)
