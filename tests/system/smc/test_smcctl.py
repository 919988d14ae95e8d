# SPDX-License-Identifier: GPL-2.0
"""smcctl."""

from . import base
from .base import EID, await_pause, check, counter, new_port, resume, serve, smcctl, sockets


class Smcctl(base.SmcTest):
    def test_unmodified_program(self):
        port = new_port()
        served = serve(self.b, port, "accept; mode; recv? 6 waitall; pause")
        self.a.start([smcctl(), "run", "bash", "-c",
                      f"exec 3<>/dev/tcp/{self.b.ipv4}/{port}; echo hello >&3; read -r <&3"])
        await_pause(served)
        self.assertEqual(served.stdout.splitlines(), ["mode SMC-R", "recv 6"])
        ((state, _, peer, mode, detail),) = sockets(self.a, port)
        self.assertEqual((state, peer, mode, detail),
                         ("ACTIVE", f"{self.b.ipv4}:{port}", "SMC-R", "client on rxe0/1"))

    def test_eids_as_people_type_them(self):
        for guest in self.guests:
            def eid(*words):
                done = guest.run([smcctl(), "eid", *words], check=False)
                return done.status, done.output.strip()

            self.assertEqual(eid("add", "  lab-1.a\t", "\ufeffLab-1.A\u00a0\r", "x" * 32), (0, ""))
            self.assertEqual(eid("list")[1].split(), [EID, "LAB-1.A", "X" * 32])
            self.assertIn("the table is full", eid("add", "four", "five")[1])
            self.assertEqual(eid("del", "lab-1.a ", "x" * 32, "four"), (0, ""))
            self.assertIn("no such EID", eid("del", "five")[1])
            self.assertEqual(eid("list"), (0, EID))
        for bad in "", "a b", "-a", "x" * 33:
            self.assertRegex(eid("add", "good", bad)[1], "is not an EID: ")
        self.assertEqual(eid("list"), (0, EID))
        self.assertEqual(self.a.run(["unshare", "-n", smcctl(), "eid", "list"]).stdout, "")

    def test_pnetids_as_people_type_them(self):
        for guest in self.guests:
            def pnet(*words):
                done = guest.run([smcctl(), "pnet", *words], check=False)
                return done.status, " ".join(done.output.split())

            heading = "PNETID KIND NAME"
            self.assertEqual(pnet("add", "\ufeff lab1\u00a0", "eth0", " rxe0 "), (0, ""))
            self.assertEqual(pnet("add", "LAB1", "rxe0/1"), (0, ""))
            self.assertEqual(pnet("add", "--force", "b", "eth9", "mlx5_0/2"), (0, ""))
            self.assertRegex(guest.run([smcctl(), "devices"]).stdout,
                             r"rxe0/1 +eth0 +active +LAB1 ")
            for words, complaint in ((["c", "lo", "eth0"], "eth0 has the pnetid LAB1"),
                                     (["c", "lo", "eht0"], "no interface or RoCE device 'eht0'"),
                                     (["c", "rxe0/2"], "no RoCE port 'rxe0/2'"),
                                     (["c-1", "lo"], "not a pnetid"),
                                     (["c" * 17, "lo"], "not a pnetid")):
                self.assertIn(complaint, pnet("add", *words)[1])
            self.assertEqual(pnet("list"), (0, f"{heading} LAB1 interface eth0 LAB1 port rxe0/1 "
                                               "B interface eth9 B port mlx5_0/2"))
            self.assertEqual(pnet("del", " Lab1"), (0, ""))
            self.assertIn("no such pnetid", pnet("del", "lab1")[1])
            self.assertEqual((pnet("flush"), pnet("list")), ((0, ""), (0, heading)))

    def test_check_links_and_stats_on_either_stack(self):
        for server, client in self.each_as_server():
            port = new_port()
            served = serve(server, port, "pause")
            before = counter(client, "SMC-R version 2")
            self.assertEqual(check(client, server.ipv4, port), (
                0, f"{server.ipv4} port {port}: SMC-R version 2.1, EID {EID}, on rxe0/1\n"))
            self.assertEqual(counter(client, "SMC-R version 2"), [before[0] + 1, before[1]])
            self.assertRegex(
                client.run([smcctl(), "links"]).stdout,
                f"group .*: client, version 2.1, EID {EID}, single, peer .*\n"
                f"  link 1: active, rxe0/1 on eth0, {client.ipv4} to {server.ipv4}, connections")
            resume(served)
            served.wait()
            self.assertEqual(check(client, server.ipv4, port),
                             (3, f"{server.ipv4} port {port}: no connection: Connection refused\n"))
        self.assertEqual(check(self.a, self.b.ipv4, 70000)[0], 2)


class Explanations(base.SmcTest):
    """Each mistake in the set-up is named, whichever host has made it. One is on the stock core."""

    stacks = base.BOTH_OURS

    def assert_explained(self, mistake, remedy, words, advice):
        port = new_port()
        for guest in self.guests:
            serve(guest, port, "pause")
        for wrong, other in self.each_as_server():
            wrong.run(mistake)
            here, there = check(wrong, other.ipv4, port), check(other, wrong.ipv4, port)
            stats = wrong.run([smcctl(), "stats"]).stdout
            wrong.run(remedy)
            self.assertEqual((here[0], there[0]), (1, 1))
            self.assertRegex(here[1], rf"{words}.* \(0x0303000.\)\n  .*{advice}")
            self.assertRegex(there[1], rf"Why: the peer declined \(0x05000000\): {words}.*\n"
                                       rf"  On the peer: .*{advice}")
            self.assertRegex(stats, f"fell back as server, last with {other.ipv4}: {words}")
            self.assertEqual(check(wrong, other.ipv4, port)[0], 0)

    def test_no_eid(self):
        self.assert_explained(f"{smcctl()} eid flush", f"{smcctl()} eid add {EID}",
                              "no EID is set", "smcctl eid add")

    def test_pnetid_without_a_port(self):
        self.assert_explained(f"{smcctl()} pnet add lab eth0", f"{smcctl()} pnet flush",
                              "no RoCE port has the pnetid", "smcctl pnet list")

    def test_connections_that_cannot_use_roce(self):
        port = new_port()
        serve(self.a, port, "pause", "smc6")
        self.assertIn("does not leave the host", check(self.a, "127.0.0.1", port)[1])
        self.assertIn("IPv6 needs SMC-R version 1", check(self.b, self.a.ipv6, port)[1])
        self.assertRegex(self.a.run([smcctl(), "list", "-v"]).stdout,
                         r"TCP +the peer declined .*\n    See 'smcctl stats' on the peer")

    def test_ipsec_is_not_bypassed(self):
        port = new_port()
        serve(self.a, port, "pause")
        flow = f"src {self.b.ipv4} dst {self.a.ipv4}"
        for guest, direction in (self.a, "in"), (self.b, "out"):
            guest.run(f"ip xfrm state add {flow} proto ah spi 256 auth 'hmac(sha256)' secret && "
                      f"ip xfrm policy add {flow} proto tcp dport {port} dir {direction} "
                      "tmpl proto ah")
        self.assertRegex(check(self.b, self.a.ipv4, port)[1], r"uses IPsec.*\(0x03020000\)")
        for guest in self.guests:
            guest.run("ip xfrm policy flush && ip xfrm state flush")
        self.assertEqual(check(self.b, self.a.ipv4, port)[0], 0)
