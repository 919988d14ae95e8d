# SPDX-License-Identifier: GPL-2.0
"""ib_umad and the MAD layer over rxe's QP1, with libibumad and a stock peer.

Stock cannot match a response that comes by IPv4 to its request, so the
exchanges use IPv6.
"""

import signal

from guests import compile_program

from .harness import GuestTest

COUNTERS = "/sys/class/infiniband/rxe0/ports/1/mad"


class Umad(GuestTest):
    def prepare(self):
        for guest in self.guests:
            guest.add_rxe()
            guest.run("modprobe ib_umad")

    def setUp(self):
        self.peer = compile_program("tests/system/umad_peer.c", flags=["-libumad"])
        super().setUp()

    def serve(self, guest):
        server = guest.start([self.peer, "serve"])
        server.wait_for_output("ready")
        return server

    def ask(self, client, server, kind, size):
        return client.run([self.peer, "ask", client.gids()[client.ipv6], server.ipv6,
                           kind, size]).stdout.strip()

    def counter(self, name):
        return int(self.a.read(f"{COUNTERS}/{name}"))

    def test_nodes_look_as_on_stock(self):
        ours, stock = (guest.run(
            "cd /sys/class/infiniband_mad && ls && "
            "grep . abi_version umad0/ibdev umad0/port umad0/dev umad0/uevent && "
            "stat -c '%n %F %a %t:%T' /dev/infiniband/umad* && "
            "ibstat -l && ibstat rxe0 1 | grep -e State -e 'Link layer'").stdout
            for guest in self.guests)
        self.assertIn("231:0", ours)
        self.assertEqual(ours, stock)

    def test_request_and_response(self):
        for client, server in self.both_ways():
            self.serve(server)
            self.assertEqual(self.ask(client, server, "answer", 216),
                             "id 0x1234: 216 bytes, 0 wrong")
        self.assertEqual(
            self.a.run([self.peer, "ask", self.a.gids()[self.a.ipv4], f"::ffff:{self.b.ipv4}",
                        "answer", 216]).stdout, "id 0x1234: 216 bytes, 0 wrong\n")

    def test_rmpp(self):
        for client, server in self.both_ways():
            process = self.serve(server)
            for size in 217, 2 * 216, 50000:
                self.assertEqual(self.ask(client, server, "answer", size),
                                 f"id 0x1234: {size} bytes, 0 wrong")
                process.wait_for_output(f"request of {size} bytes")
        self.assertEqual(self.counter("bad_rmpp"), 0)

    def test_time_out_after_retries(self):
        before = self.counter("retries"), self.counter("timeouts")
        server = self.serve(self.b)
        self.assertEqual(self.ask(self.a, self.b, "ignore", 216),
                         "id 0x1234: Connection timed out")
        server.wait_for_output(r"(request of 216 bytes\n){3}")
        self.assertEqual((self.counter("retries"), self.counter("timeouts")),
                         (before[0] + 2, before[1] + 1))

    def test_unsupported_request_is_answered_and_counted(self):
        before = self.counter("unsupported")
        for client, server in self.both_ways():
            self.assertEqual(self.ask(client, server, "unknown", 216), "id 0x1234: status 0xc")
        self.assertEqual(self.counter("unsupported"), before + 1)

    def test_old_header_and_bad_calls_go_as_on_stock(self):
        program = compile_program("tests/system/umad_abi.c")
        results = []
        for client, server in self.both_ways():
            self.serve(server)
            results.append(client.run([program, client.gids()[client.ipv6], server.ipv6]).stdout)
        self.assertIn("in.hdr.status: 110", results[0])
        self.assertEqual(*results)
        self.assertIn("method 0x1 of class 0x9 version 1 has an agent already",
                      "\n".join(self.a.kernel_log()))

    def test_another_namespace_cannot_use_the_address(self):
        refused = self.a.run(
            ["unshare", "--net", self.peer, "ask", self.a.gids()[self.a.ipv6], self.b.ipv6,
             "answer", 216], check=False)
        self.assertIn("umad_send", refused.stderr)

        before = self.counter("unsolicited")
        server = self.a.start(["unshare", "--net", self.peer, "serve"])
        server.wait_for_output("ready")
        self.ask(self.b, self.a, "ignore", 216)
        self.a.wait_until(lambda: self.counter("unsolicited") == before + 3, "three drops")
        self.assertNotIn("request", server.output)

    def test_removal_waits_for_no_program(self):
        stopped = self.serve(self.a)
        self.ask(self.b, self.a, "ignore", 216)
        stopped.signal(signal.SIGSTOP)
        self.ask(self.b, self.a, "ignore", 216)
        reader = self.a.start("exec </dev/infiniband/umad0; echo open; exec cat")
        reader.wait_for_output("open")

        self.a.run("rdma link del rxe0 && ! ls /dev/infiniband/umad0", timeout=30)
        stopped.signal(signal.SIGCONT)
        for process in stopped, reader:
            self.assertIn("Input/output error", process.wait(check=False).stderr)

        self.a.run("rmmod ib_umad")
        self.prepare()
        self.serve(self.a)
        self.assertEqual(self.ask(self.b, self.a, "answer", 216), "id 0x1234: 216 bytes, 0 wrong")
