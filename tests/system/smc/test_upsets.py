# SPDX-License-Identifier: GPL-2.0
"""Modules and devices that go while connections use them."""

import subprocess

from . import base
from .base import EID, await_pause, results, resume, smcctl


class UpsetsWithStock(base.SmcTest):
    """A stock socket whose link goes may never close, so nothing waits for those of guest b."""

    order = base.LAST

    def test_unload_and_reload(self):
        # Our end closes with data that the other does not take.
        ours, theirs = self.connect(self.a, self.b, "pause; fill?; close", "pause")
        await_pause(ours, theirs)
        self.transfer(self.b, self.a)
        self.assertIn("in use", self.a.run("rmmod smc_diag smc", check=False).output)
        resume(ours)
        self.assertEqual(results(ours), ["mode SMC-R", "send EAGAIN"])

        self.a.wait_for_file("/sys/module/smc/refcnt", "^0$")
        self.a.run("rmmod smc")
        self.assertEqual(self.a.run("rdma resource show pd; rdma resource show mr")
                         .stdout.count("smc"), 0)
        # Both modules come back through their aliases.
        self.a.run([smcctl(), "eid", "add", EID])
        pcap = self.lab.share / "first-contacts.pcap"
        with self.lab.cables[0].capture(pcap):
            for server, client in self.each_as_server():
                self.transfer(server, client, size=3000)
        self.assert_decodes(pcap)
        self.b.take_processes()

    def assert_decodes(self, pcap):
        rows = subprocess.run(
            ["tshark", "-n", "-r", pcap, "-Y", f"ip.src == {self.a.ipv4} && smc", "-T", "fields",
             "-e_ws.col.Info", "-e_ws.malformed"],
            check=True, capture_output=True, text=True).stdout
        for message in "Proposal", "Accept", "Confirm Link", "CDC":
            self.assertIn(message, rows)
        # Linux sends ADD LINK's count of keys in the host's byte order, and expects it so.
        self.assertEqual([row for row in rows.splitlines()
                          if "Malformed" in row and "Add Link (v2)" not in row], [])

    def test_z_device_removal_under_traffic(self):
        self.discard_guests()
        ours, _ = self.remove_device_under_traffic()
        for end in ours:
            self.assert_cut_off(end)
        self.b.take_processes()


class UpsetsBetweenVerbenas(base.SmcTest):
    stacks = base.BOTH_OURS
    order = base.LAST

    def test_device_removal_under_traffic(self):
        waiting, _ = self.connect(self.a, self.b, "await in; pause; recv?; recv?; send?",
                                  "send? 77; pause")
        await_pause(waiting)
        for ends in self.remove_device_under_traffic():
            for end in ends:
                self.assert_cut_off(end)
        resume(waiting)
        self.assertEqual(results(waiting),
                         ["mode SMC-R", "recv 77", "recv ECONNABORTED", "send EPIPE"])

        script = "exchange 1000 1000; sums; close"
        self.assert_same_data(*self.connect(self.a, self.b, script, script), mode="TCP")
        self.a.add_rxe()
        for server, client in self.each_as_server():
            self.transfer(server, client)
