# SPDX-License-Identifier: GPL-2.0
"""The handshake: fallbacks, and peers that misbehave."""

from . import base, clc
from .base import (EID, act, await_pause, check, counter, new_port, results, resume, serve, smcctl,
                   sockets)


class Handshakes(base.SmcTest):
    def check_fallback(self, served, called, port, details):
        await_pause(served, called)
        for guest, detail in details.items():
            (row,) = sockets(guest, port)
            self.assertEqual(row[3], "TCP")
            self.assertRegex(row[4], detail)
        resume(served, called)
        sums = [results(end)[-1].split()[1:] for end in (served, called)]
        self.assertEqual(sums[0], sums[1][::-1])

    def fall_back(self, server, client, kinds, address, details):
        port, script = new_port(), "pause; exchange 300000 300000; sums; close"
        self.check_fallback(
            serve(server, port, f"accept; {script}", kinds[0]),
            act(client, f"socket {kinds[1]}; connect {address} {port}; {script}"), port, details)

    def test_fallback_without_a_common_eid(self):
        self.b.run(f"{smcctl()} eid del {EID} && {smcctl()} eid add ELSEWHERE")
        for server, client in self.each_as_server():
            self.fall_back(server, client, ("smc", "smc"), server.ipv4, {
                server: r"^no EID in common.*\(0x03030000\)$",
                client: r"^the peer declined \(0x05000000\): no EID in common"})
        self.b.run(f"{smcctl()} eid flush && {smcctl()} eid add {EID}")

    def test_fallback_with_a_tcp_peer(self):
        details = {self.a: r"^the peer does not offer SMC \(0x03010000\)$"}
        self.fall_back(self.a, self.b, ("smc", "tcp"), self.a.ipv4, details)
        self.fall_back(self.b, self.a, ("tcp", "smc"), self.b.ipv4, details)

    def test_fallback_on_ipv6(self):
        for server, client in self.each_as_server():
            self.fall_back(server, client, ("smc6", "smc6"), server.ipv6,
                           {self.a: r"\(0x03030000\)$", client: r"\(0x03030000\)$"})

    def test_ipv4_client_of_an_ipv6_listener(self):
        port, script = new_port(), "mode; exchange 1000 1000; sums; close"
        self.assert_same_data(serve(self.a, port, f"accept; {script}", "smc6"),
                              act(self.b, f"socket smc; connect {self.a.ipv4} {port}; {script}"))

    def replies_to(self, server, client, cases):
        """For each series of messages, on a connection of its own, what the server answers."""
        port, steps = new_port(), []
        served = serve(server, port, "pause")
        for messages in cases:
            steps += ["again", *(step for sent in messages for step in (sent, "reply"))]
        lines = results(clc.start_client(client, server, port, *steps[1:]))
        seen = " ".join(map(clc.outcome, lines))
        resume(served)
        served.wait()
        return [replies.strip() for replies in seen.split("connected")[1:]]

    def test_proposals_are_declined_with_linuxs_codes(self):
        elsewhere = "10.77.0.0"
        cases = [
            ({"flags": 0x2a}, "03010000"),                           # nothing
            ({"flags": 0x26}, "03030003"),                           # SMC-D version 2
            ({"flags": 0x19}, "03030001"),                           # SMC-D version 1
            ({"flags": 0x25}, "03030001"),                           # SMC-D of both
            ({"flags": 0x29, "subnet": elsewhere}, "03070000"),
            ({"flags": 0x10}, "03030000"),                           # SMC-R version 1, on rxe
            ({"flags": 0x28, "subnet": elsewhere}, "03070000"),
            ({"eid": "OTHER"}, "03030000"),
            ({"eid": "OTHER", "flags": 0x20, "subnet": elsewhere}, "03070000"),
            ({"eids": 0}, "03030008"),
            ({"eids": 0, "flags": 0x20}, "03030000"),
            ({"max_conns": 3}, "0303000a"),
            ({"max_links": 0, "flags": 0x20}, "0303000b"),
        ]
        proposals = [[clc.proposal(**{"eid": EID, **options})] for options, _ in cases]
        for server, client in self.each_as_server():
            self.assertEqual(self.replies_to(server, client, proposals),
                             [f"decline {code}" for _, code in cases], server)

    def test_smcr_is_picked_from_among_others(self):
        proposals = [[clc.proposal(EID, **options)] for options in (
            {"flags": 0x2f}, {"flags": 0x20, "subnet": "10.77.0.0"},
            {"release": 0}, {"release": 9})]
        self.assertEqual(self.replies_to(self.a, self.b, proposals), ["accept"] * 4)

    def test_server_picks_the_terms_that_linux_picks(self):
        steps = [step for options in ({"release": 0}, {"release": 9},
                                      {"max_conns": 20, "max_links": 1})
                 for step in ("again", clc.proposal(EID, **options), "reply", clc.decline)]
        for server, client in self.each_as_server():
            port = new_port()
            serve(server, port, "pause")
            accepts = results(clc.start_client(client, server, port, *steps[1:]))[1::2]
            self.assertEqual(list(map(clc.terms, accepts)),
                             [("2.0",), ("2.1", 255, 2), ("2.1", 20, 1)], server)

    def test_client_answers_accepts_as_linux_does(self):
        cases = [
            ({"flags": 0x29}, "03040000"),                           # SMC-D
            ({"flags": 0x18}, "03040000"),                           # version 1, on rxe
            ({"flags": 0x20}, "04000000"),                           # no first contact
            ({"max_conns": 3}, "0303000a"),
            ({"max_links": 3}, "0303000b"),
            ({"direct": False}, "030f0000"),
        ]
        steps = [step for options, _ in cases
                 for step in ("reply", clc.accept(EID, **options), "reply", "again")]
        steps += ["reply", clc.accept(EID, release=0), "reply", clc.decline]
        port, ends = new_port(), []
        for server, client in self.each_as_server():
            ends.append((clc.start_echoer(server, client, port, *steps),
                         client.start(f"for turn in $(seq {len(cases) + 1}); do "
                                      f"{smcctl()} check {clc.STRANGER} {port}; done; true")))
        for echoer, caller in ends:
            answers = results(echoer)[2::3]
            self.assertEqual(list(map(clc.outcome, answers)),
                             [f"decline {code}" for _, code in cases] + ["confirm"], caller)
            self.assertEqual(clc.terms(answers[-1]), ("2.0",))
            self.assertEqual(caller.wait().stdout.count("TCP, not SMC-R"), len(cases) + 1)

    def test_busy_listener_stops_offering_smc(self):
        unlimited, limited = new_port(), new_port()
        serve(self.a, f"{unlimited} 1", "pause")
        self.a.run("echo 1 >/proc/sys/net/smc/limit_smc_hs")
        serve(self.a, f"{limited} 1", "pause")
        self.a.run("echo 0 >/proc/sys/net/smc/limit_smc_hs")
        for port, verdict in (unlimited, "SMC-R version 2"), (limited, "does not offer SMC"):
            clc.start_client(self.b, self.a, port, "again", "pause")
            self.a.wait_until(lambda: len(sockets(self.a, port)) == 2, "two handshakes")
            self.assertIn(verdict, check(self.b, self.a.ipv4, port)[1])

    def test_bad_clc_messages(self):
        good = clc.proposal(EID)
        cases = [
            ([b"GET / HTTP/1.0\r\n\r\n"], "reset"),
            ([b"?"], "reset"),
            ([good[:5] + b"\x00\x04" + good[7:]], "reset"),
            ([good[:5] + b"\xff\xff" + good[7:]], "reset"),
            ([clc.proposal(EID, trailer=b"oops")], "reset"),
            ([clc.proposal(EID, offset=60000)], "reset"),
            ([clc.proposal(EID, eids=7)], "reset"),
            ([clc.first_confirm(EID)], "reset"),
            ([good, good], "accept reset"),
            ([good, clc.first_confirm(EID, max_links=1)], "accept decline 0303000b"),
            ([good, clc.first_confirm(EID, index=0)], "accept decline 09990001"),
            ([good, clc.first_confirm(EID, mtu=9)], "accept decline 09990002"),
        ]
        (before,) = counter(self.a, "bad CLC messages")
        self.assertEqual(self.replies_to(self.a, self.b, [messages for messages, _ in cases]),
                         [replies for _, replies in cases])
        self.assertEqual(counter(self.a, "bad CLC messages"), [before + len(cases)])
        self.assertRegex(self.a.run([smcctl(), "stats"]).stdout,
                         f"failed as server, last with {clc.STRANGER}: .* is malformed")

    def test_nobody_answers_over_roce(self):
        self.assertEqual(
            self.replies_to(self.a, self.b, [[clc.proposal(EID), clc.first_confirm(EID)]]),
            ["accept decline 02010000"])

    def test_server_that_only_echoes_the_option(self):
        # Another port of its address does speak SMC.
        port = new_port()
        clc.start_echoer(self.b, self.a, port, "reply", clc.decline)
        self.assertIn("the peer declined", check(self.a, clc.STRANGER, port)[1])

        for answer, words in ([b"HTTP/1.0 400\r\n"], "not speak"), ([], "not answer"):
            port = new_port()
            echoer = clc.start_echoer(self.b, self.a, port, "reply", *answer, "reply", "again")
            status, output = check(self.a, clc.STRANGER, port)
            self.assertRegex(output, f"TCP, not SMC-R\n  Why: .* echoed .*{words}.*0x03010000")
            self.assertEqual(status, 1)
            lines = results(echoer)
            self.assertEqual([lines[0], *lines[2:]], ["echoed", "reset", "plain"])

    def test_server_that_sends_a_bad_accept(self):
        port = new_port()
        clc.start_echoer(self.b, self.a, port, "reply", clc.message(clc.ACCEPT, 0x28, bytes(20)))
        status, output = check(self.a, clc.STRANGER, port)
        self.assertRegex(output, "no connection: Protocol error\n  Why: .* is malformed\n")
        self.assertEqual(status, 3)

    def test_silent_clients_delay_nobody(self):
        script = "mode; exchange 1000 1000; sums"
        port = new_port()
        served = serve(self.a, port, f"accept; {script}; pause")
        good = clc.proposal(EID)
        silent = [clc.start_client(self.b, self.a, port, *steps, "reply")
                  for steps in ([], [good[:50]], [good, "reply"])]
        for client in silent:
            client.wait_for_output("^connected$")
        accept = silent[-1].wait_for_output(f"^{clc.EYE.hex()}.*\n")[0]
        # The system id ends in our MAC address.
        self.assertEqual(bytes.fromhex(accept)[10:16].hex(":"), self.a.interfaces[0].mac)

        called = act(self.b, f"socket smc; connect {self.a.ipv4} {port}; {script}; close")
        await_pause(served)
        self.assertEqual([row[0] for row in sockets(self.a, port)].count("INIT"), 3)
        resume(served)
        self.assert_same_data(served, called)
        # The listener's end takes them with it.
        for client in silent:
            self.assertEqual(results(client)[-1], "reset")
