# SPDX-License-Identifier: GPL-2.0
"""The handshake: fallbacks, and clients that misbehave."""

from . import base, clc
from .base import EID, act, await_pause, new_port, results, resume, serve, smcctl, sockets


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
                           {self.a: r"\(0x03030000\)$"})

    def test_ipv4_client_of_an_ipv6_listener(self):
        port, script = new_port(), "mode; exchange 1000 1000; sums; close"
        self.assert_same_data(serve(self.a, port, f"accept; {script}", "smc6"),
                              act(self.b, f"socket smc; connect {self.a.ipv4} {port}; {script}"))

    def listen_for_stranger(self, script):
        self.a.run(["ip", "neigh", "replace", clc.STRANGER, "dev", "eth0",
                    "lladdr", self.b.interfaces[0].mac])
        port = new_port()
        return port, serve(self.a, port, script)

    def test_bad_clc_messages(self):
        good = clc.proposal(EID)
        cases = [
            ([b"GET / HTTP/1.0\r\n\r\n"], ["reset"]),
            ([good[:5] + b"\x00\x04" + good[7:]], ["reset"]),
            ([good[:5] + b"\xff\xff" + good[7:]], ["reset"]),
            ([clc.proposal(EID, trailer=b"oops")], ["reset"]),
            ([clc.proposal(EID, offset=60000)], ["reset"]),
            ([clc.proposal(EID, eids=7)], ["reset"]),
            ([clc.first_confirm(EID)], ["reset"]),
            ([good, good], ["accept", "reset"]),
            ([clc.proposal(EID, flags=0x26)], ["decline 03030001"]),
            ([clc.proposal(EID, flags=0x10)], ["decline 030c0000"]),
            ([clc.proposal(EID, eids=0)], ["decline 03030008"]),
            ([clc.proposal(EID, max_conns=3)], ["decline 0303000a"]),
            ([good, clc.first_confirm(EID, index=0)], ["accept", "decline 09990001"]),
            ([good, clc.first_confirm(EID, mtu=9)], ["accept", "decline 09990002"]),
            # Nobody answers at that GID.
            ([good, clc.first_confirm(EID)], ["accept", "decline 02010000"]),
        ]
        declined = sum(replies[-1] != "reset" for _, replies in cases)
        port, served = self.listen_for_stranger("accept; mode;" * declined)
        for messages, replies in cases:
            with self.subTest(messages=messages):
                steps = [step for sent in messages for step in (sent, "reply")]
                seen = results(clc.start_client(self.b, self.a, port, *steps))
                self.assertEqual(list(map(clc.outcome, seen)), ["connected", *replies])
        self.assertEqual(results(served), ["mode TCP"] * declined)

    def test_silent_clients_delay_nobody(self):
        script = "mode; exchange 1000 1000; sums"
        port, served = self.listen_for_stranger(f"accept; {script}; pause")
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
