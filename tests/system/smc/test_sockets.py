# SPDX-License-Identifier: GPL-2.0
"""Socket calls, with the results that TCP gives."""

import contextlib

from . import base
from .base import EID, act, await_pause, new_port, results, resume, serve, smcctl, sockets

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


class SocketsWithStock(base.SmcTest):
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

    def test_ipproto_smc(self):
        script = "mode; exchange 100000 100000; sums; close"
        for server, client in self.each_as_server():
            port = new_port()
            self.assert_same_data(
                serve(server, port, f"accept; {script}", "inet6"),
                act(client, f"socket inet; connect {server.ipv4} {port}; {script}"))

    def test_urgent_data(self):
        """Twice over, with more data queued behind each urgent byte."""
        readers = {
            0: ("hear? oob; hear?; hear?", ["heard !", "heard abc", "heard def"]),
            # A longer read of the urgent byte might go on into what follows it.
            1: ("hear?; mark?; hear? 1; hear?", ["heard abc", "mark 1", "heard !", "heard def"]),
        }
        for writer, reader in self.each_as_server():
            for inline, (script, sees) in readers.items():
                with self.subTest(reader=reader.name, inline=inline):
                    written, read = self.connect(
                        writer, reader, "say abc! oob; say def; exchange 0 1;" * 2,
                        f"await pri; {script}; exchange 1 0;" * 2, setup=f"set oobinline {inline}")
                    self.assertEqual(results(read), ["mode SMC-R", *sees, *sees])
                    written.wait()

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

    def test_server_that_is_slow_to_accept(self):
        """Linux's client gives up after 6 s without an answer to its Proposal."""
        port = new_port()
        served = serve(self.a, f"{port} 1", "pause;" + "accept; hear?;" * 5)
        called = act(self.b, f"socket smc; connect {self.a.ipv4} {port}; mode; say hi;" * 5
                     + "pause")
        await_pause(served, called)
        resume(served)
        self.assertEqual(results(served), ["heard hi"] * 5)
        resume(called)
        self.assertEqual(results(called)[:3], ["mode SMC-R"] * 3)

    def test_listeners_share_a_port(self):
        port = new_port()
        ends = [serve(self.a, port, "accept; mode; pause", setup="set reuseport 1")
                for _ in range(2)]
        act(self.b, f"crowd 30 {self.a.ipv4} {port}; pause")
        await_pause(*ends)
        resume(*ends)
        self.assertEqual([results(end) for end in ends], [["mode SMC-R"]] * 2)

    def test_reading_and_writing_that_do_not_wait(self):
        served, called = self.connect(self.a, self.b, """recv? 1 dontwait; set rcvtimeo 20;
            recv?; set rcvtimeo 0; interrupt 50; recv?; interrupt 0; send? 1;
            recv? 100 peek waitall; unread?; recv? 60; unread?; recv? 40 waitall; fill?""",
                                      "recv? 1; send? 50; send? 50; pause")
        self.assertEqual(results(served), [
            "mode SMC-R", "recv EAGAIN", "recv EAGAIN", "recv EINTR", "send 1", "recv 100",
            "unread 100", "recv 60", "unread 40", "recv 40", "send EAGAIN"])

    def test_fallback_reports_a_reset_once(self):
        port = new_port()
        served = serve(self.a, port, "accept; mode; send? 1; poll? rdhup; error?; recv?; error?")
        act(self.b, f"socket tcp; connect {self.a.ipv4} {port}; await in; close").wait()
        self.assertEqual(results(served), ["mode TCP", "send 1", "poll in out rdhup hup err",
                                           "error ECONNRESET", "recv 0", "error 0"])


class LateFallback(base.SmcTest):
    # It unloads the module, so the idle connections must have gone.
    order = base.LAST

    def reload(self):
        """That ends the link groups, and only a first contact tests a link."""
        self.a.wait_for_file("/sys/module/smc/refcnt", "^1$")
        self.a.run("rmmod smc_diag smc")
        self.a.enable_smc(EID)

    @contextlib.contextmanager
    def without_roce_towards(self, guest):
        self.reload()
        guest.run("tc qdisc add dev eth0 ingress && tc filter add dev eth0 ingress protocol ip"
                  " u32 match ip protocol 17 0xff match ip dport 4791 0xffff action drop")
        yield
        guest.run("tc qdisc del dev eth0 ingress")

    def send_and_close(self, server, client, size):
        """Gives the mode that the client had when connect() returned."""
        port = new_port()
        served = serve(server, port, f"accept; mode; exchange 0 {size}; sums; recv?")
        mode, sums = results(act(client, f"""socket smc; connect {server.ipv4} {port}; mode;
            exchange {size} 0; sums; close"""))
        self.assertEqual(results(served),
                         ["mode TCP", f"sums 00000000 {sums.split()[1]}", "recv 0"])
        return mode

    def test_roce_is_blocked_towards_the_server(self):
        """The client gets the server's CONFIRM LINK, so the Decline comes after connect()."""
        with self.without_roce_towards(self.b):
            for size in 100, 100_000:
                with self.subTest("closed by then" if size == 100 else "still sending"):
                    self.assertEqual(self.send_and_close(self.b, self.a, size), "mode SMC-R")
        # Nothing of those connections may be left to run once the module has gone.
        self.reload()

    def test_roce_is_blocked_towards_our_server(self):
        with self.without_roce_towards(self.a):
            self.send_and_close(self.a, self.b, 100_000)


class LateFallbackBetweenVerbenas(LateFallback):
    stacks = base.BOTH_OURS


class SocketsBetweenVerbenas(base.SmcTest):
    stacks = base.BOTH_OURS

    def check_endings(self, mode):
        for name, (first, first_sees, second, second_sees) in (ENDINGS | ENDINGS_OF_OURS).items():
            with self.subTest(name):
                served, called = self.connect(self.a, self.b, second, first)
                self.assertEqual(results(called), [f"mode {mode}", *first_sees])
                self.assertEqual(results(served), [f"mode {mode}", *second_sees])

    def test_endings(self):
        self.check_endings("SMC-R")

    def test_keepalive_finds_a_silent_peer(self):
        served, _ = self.connect(self.a, self.b, "pause; set keepalive 1; recv?; send?", "pause")
        await_pause(served)
        self.b.run("tc qdisc add dev eth0 root netem loss 100%")
        resume(served)
        self.assertEqual(results(served), ["mode SMC-R", "recv ETIMEDOUT", "send EPIPE"])
        self.b.run("tc qdisc del dev eth0 root")
        self.transfer(self.a, self.b)

    def test_endings_after_a_fallback(self):
        """This is TCP, so it also shows that the expectations are TCP's."""
        self.a.run([smcctl(), "eid", "flush"])
        self.check_endings("TCP")
        self.a.run([smcctl(), "eid", "add", EID])


class Autoloading(base.SmcTest):
    stacks = ("verbena",)
    cables = 0
    order = base.FIRST

    def prepare(self):
        pass

    def test_each_kind_of_socket_loads_the_module(self):
        for kind in "smc", "inet", "inet6":
            self.assertNotIn("smc", self.a.loaded_modules())
            act(self.a, f"socket {kind}").wait()
            self.a.run("rmmod smc")
