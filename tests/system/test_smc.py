# SPDX-License-Identifier: GPL-2.0
"""SMC-R and smcctl. Guest a is always ours."""

import subprocess
import time

from guests import scenarios

from .smc import base, clc
from .smc.base import EID, MIB, act, await_pause, new_port, results, resume, serve, smcctl, sockets

IDLE_SECONDS = 60

# What each end of a connection does, and what TCP would have it see.
ENDINGS = {
    "close after sending": (
        "exchange 300000 0; close", [],
        "exchange 0 300000; recv?; poll? none; close", ["recv 0", "poll in out rdhup"]),
    "half close": (
        "shutdown wr; send?; exchange 0 200000; recv?; poll? none; close",
        ["send EPIPE", "recv 0", "poll in out rdhup hup"],
        "recv?; exchange 200000 0; close", ["recv 0"]),
    "both shut down": (
        "shutdown wr; recv?; close", ["recv 0"], "shutdown wr; recv?; close", ["recv 0"]),
    "both close": ("close", [], "close", []),
    "close with data unread": (
        "await in; close", [], "send? 10; await rdhup; recv?; recv?; send?; close",
        ["send 10", "recv ECONNRESET", "recv 0", "send EPIPE"]),
    "send after the peer's close": (
        "close", [], "recv?; send?; poll? err; send?; recv?; close",
        ["recv 0", "send 1", "poll in out rdhup hup err", "send EPIPE", "recv 0"]),
}

# Linux's own SMC does not do these as TCP does, at the first end.
ENDINGS_OF_OURS = {
    "linger 0": (
        "recv? 1; set linger 0; close", ["recv 1"],
        "send? 1; poll? rdhup; recv?; recv?",
        ["send 1", "poll in out rdhup hup err", "recv ECONNRESET", "recv 0"]),
    "exit with data queued": (
        "exchange 100000 0", [], "exchange 0 100000; recv?", ["recv 0"]),
    "lingering close": (
        "set linger 60; exchange 100000 0; close", [], "exchange 0 100000; recv?", ["recv 0"]),
}


class AgainstStock(base.SmcTest):
    def prepare(self):
        super().prepare()
        # Each VLAN has link groups of its own. On the second, the peer is its own gateway.
        for guest, peer in self.each_as_server():
            us, them = guest.number, peer.number
            guest.run(f"""set -e
                for id in 5 6; do ip link add link eth0 name v$id up type vlan id $id; done
                ip addr add 10.5.0.{us}/24 dev v5
                ip addr add 10.6.{us}.1/24 dev v6
                ip route add 10.6.{them}.0/24 via 10.6.{them}.1 dev v6 onlink""")
            wanted = {f"10.5.0.{us}", f"10.6.{us}.1"}
            guest.wait_until(lambda: wanted <= guest.gids().keys(), "the VLANs' GIDs")

        script = "exchange 50000 50000; pause; exchange 200000 200000; sums; close"
        idle = [self.connect(server, client, script, script, f"10.5.0.{server.number}")
                for server, client in self.each_as_server()]
        for ends in idle:
            await_pause(*ends)
        type(self).idle = time.monotonic(), idle

    def test_large_transfer_each_way(self):
        for server, client in self.each_as_server():
            self.assert_same_data(*self.connect(
                server, client, f"exchange {2 * MIB} 0; exchange 0 {2 * MIB}; sums; close",
                f"exchange 0 {2 * MIB}; exchange {2 * MIB} 0; sums; close"))

    def test_awkward_sizes(self):
        sizes = (1, 1), (300, 1), (4097, 13), (65535, 4095), (65537, 65537), (200003, 16385)
        script = "".join(f"exchange {size} {size} {chunk};" for size, chunk in sizes)
        script += "sums; close"
        # The rings of a direction are equal, then differ each way.
        for setup in "", "set rcvbuf 8000", "set sndbuf 8000; set rcvbuf 200000":
            for server, client in self.each_as_server():
                self.assert_same_data(*self.connect(server, client, script, script, setup=setup))

    def test_twenty_at_once(self):
        for server, client in self.each_as_server():
            self.transfer_at_once(server, client, 20)

    def test_routed(self):
        for server, client in self.each_as_server():
            self.transfer(server, client, address=f"10.6.{server.number}.1")

    def test_endings(self):
        """The stock end plays either part, but only our end's results are judged."""
        for name, (first, first_sees, second, second_sees) in ENDINGS.items():
            for ours, sees, theirs in (first, first_sees, second), (second, second_sees, first):
                with self.subTest(name, ours=ours):
                    # Stock SMC gives no error to wait for.
                    theirs = theirs.replace("poll? err;", "")
                    served, called = self.connect(self.a, self.b, ours, theirs)
                    self.assertEqual(results(served), ["mode SMC-R", *sees])
                    self.assertEqual(results(called)[0], "mode SMC-R")
            for guest in self.guests:
                guest.wait_until(lambda: not sockets(guest, self.port), "the socket to go")

    def test_non_blocking_connect(self):
        port = new_port()
        served = serve(self.b, port, "accept; mode; exchange 1 1; close")
        to = f"{self.b.ipv4} {port}"
        called = act(self.a, f"""socket smc; poll? none; set nonblock 1; connect? {to}; poll? out;
            error?; connect? {to}; connect? {to}; mode; set nonblock 0; exchange 1 1""")
        seen = results(called)
        # The server's byte may be there by the time that we can write.
        seen[2] = seen[2].replace("in ", "")
        self.assertEqual(seen, ["poll out hup", "connect EINPROGRESS", "poll out", "error 0",
                                "connect 0", "connect EISCONN", "mode SMC-R"])
        self.assertEqual(results(served), ["mode SMC-R"])

    def test_refused_connect(self):
        to = f"{self.b.ipv4} {new_port()}"
        for kind in "tcp", "smc":
            called = act(self.a, f"""socket {kind}; connect? {to}; connect? {to}; socket {kind};
                set nonblock 1; connect? {to}; poll? out; error?; error?""")
            self.assertEqual(results(called), [
                "connect ECONNREFUSED", "connect ECONNREFUSED", "connect EINPROGRESS",
                "poll in out rdhup hup err", "error ECONNREFUSED", "error 0"])

    def test_accept_that_does_not_wait(self):
        port = new_port()
        served = serve(self.a, port, """set nonblock 1; accept?; set nonblock 0;
            set rcvtimeo 20; accept?; set rcvtimeo 0; interrupt 50; accept?; interrupt 0;
            pause; set nonblock 1; poll? in; accept; mode; exchange 1 1""")
        await_pause(served)
        resume(served)
        act(self.b, f"socket smc; connect {self.a.ipv4} {port}; exchange 1 1; close").wait()
        self.assertEqual(results(served), ["accept EAGAIN", "accept EAGAIN", "accept EINTR",
                                           "poll in", "mode SMC-R"])

    def test_reading_and_writing_that_do_not_wait(self):
        served, called = self.connect(self.a, self.b, """recv? 1 dontwait; set rcvtimeo 20;
            recv?; set rcvtimeo 0; interrupt 50; recv?; interrupt 0; send? 1;
            recv? 100 peek waitall; unread?; recv? 60; unread?; recv? 40 waitall; fill?""",
                                      "recv? 1; send? 50; send? 50; pause")
        self.assertEqual(results(served), [
            "mode SMC-R", "recv EAGAIN", "recv EAGAIN", "recv EINTR", "send 1", "recv 100",
            "unread 100", "recv 60", "unread 40", "recv 40", "send EAGAIN"])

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

    def test_fallback_reports_a_reset_once(self):
        port = new_port()
        served = serve(self.a, port, "accept; mode; send? 1; poll? rdhup; error?; recv?; error?")
        act(self.b, f"socket tcp; connect {self.a.ipv4} {port}; await in; close").wait()
        self.assertEqual(results(served), ["mode TCP", "send 1", "poll in out rdhup hup err",
                                           "error ECONNRESET", "recv 0", "error 0"])

    def test_ipv4_client_of_an_ipv6_listener(self):
        port, script = new_port(), "mode; exchange 1000 1000; sums; close"
        self.assert_same_data(serve(self.a, port, f"accept; {script}", "smc6"),
                              act(self.b, f"socket smc; connect {self.a.ipv4} {port}; {script}"))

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

    def test_z_used_again_after_an_idle_minute(self):
        """Last, so that the other tests fill the minute."""
        since, connections = self.idle
        time.sleep(max(0, since + IDLE_SECONDS - time.monotonic()))
        for ends in connections:
            resume(*ends)
            self.assert_same_data(*ends)
        # By now we have deleted the keys of the first tests' buffers.
        for server, client in self.each_as_server():
            self.transfer(server, client)


class AgainstStockWithUpsets(base.SmcTest):
    """A stock socket whose link goes may never close, so nothing waits for those of guest b."""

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
        self.assertNotIn("Malformed", rows)

    def test_z_device_removal_under_traffic(self):
        self.discard_guests()
        ours, _ = self.remove_device_under_traffic()
        for end in ours:
            self.assert_cut_off(end)
        self.b.take_processes()


class BetweenVerbenas(base.SmcTest):
    """With our smc on the stock core and rxe at one end."""

    stacks = ("verbena", "verbena-smc")

    def test_transfer_by_an_unmodified_program(self):
        for server, client in self.each_as_server():
            scenarios.smc_transfer(server, client, self.lab.share, 2 * MIB)

    def test_a_burst_shares_a_link(self):
        self.transfer(self.a, self.b)
        links = self.a.run("rdma resource show qp").stdout.count("type RC")
        self.assertGreater(links, 0)
        self.transfer_at_once(self.a, self.b, 20)
        self.assertEqual(self.a.run("rdma resource show qp").stdout.count("type RC"), links)

    def check_endings(self, mode):
        for name, (first, first_sees, second, second_sees) in (ENDINGS | ENDINGS_OF_OURS).items():
            with self.subTest(name):
                served, called = self.connect(self.a, self.b, second, first)
                self.assertEqual(results(called), [f"mode {mode}", *first_sees])
                self.assertEqual(results(served), [f"mode {mode}", *second_sees])

    def test_endings(self):
        self.check_endings("SMC-R")

    def test_port_goes_down_and_up(self):
        script = "pause; exchange 100000 100000; sums; close"
        ends = self.connect(self.a, self.b, script, script)
        await_pause(*ends)
        for change, state in (self.lab.cables[0].pull, "DOWN"), (self.lab.cables[0].plug, "ACTIVE"):
            change()
            for guest in self.guests:
                guest.wait_for_file("/sys/class/infiniband/rxe0/ports/1/state", state)
        resume(*ends)
        self.assert_same_data(*ends)
        self.transfer(self.b, self.a)

    def test_endings_after_a_fallback(self):
        """This is TCP, so it also shows that the expectations are TCP's."""
        self.a.run([smcctl(), "eid", "flush"])
        self.check_endings("TCP")
        self.a.run([smcctl(), "eid", "add", EID])

    def test_z_device_removal_under_traffic(self):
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
