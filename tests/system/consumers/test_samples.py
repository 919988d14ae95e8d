# SPDX-License-Identifier: GPL-2.0
"""The examples of the manual."""

from .base import ConsumerTest


class Samples(ConsumerTest):
    def test_the_client_probes_the_provider_and_rxe(self):
        for sample in "client", "provider":
            self.a.run(["insmod", self.a.build_module(f"samples/{sample}", "verbena")])
        self.assertRegex(self.a.run("rdma link").stdout, "null0/1 .*state ACTIVE")
        self.assertRegex("\n".join(self.a.kernel_log()),
                         r"(?s)rxe0: probe: .*flush.*null0: probe: success")
        self.a.run("rmmod null_rdma rdma_probe")
