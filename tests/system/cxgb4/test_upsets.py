# SPDX-License-Identifier: GPL-2.0
"""Failed requests, lost doorbells, and an adapter that goes away while it is in use."""

from .base import (LAST, SYSFS, UPSETTING, Cxgb4Test, Server, consume_in_kernel, endpoint, exercise,
                   load_drivers, new_port, parameters, wait_until_holding)

DRIVER = "/sys/bus/pci/drivers/cxgb4"


class FailedRequests(Cxgb4Test):
    def fail_once(self, name, skip=0):
        wait_until_holding(self.a, self.held)
        self.a.hca.control("fail", name, skip)

    def assert_failure_was_met(self):
        self.assertEqual(self.a.hca.control("failures"), [])

    def test_objects(self):
        """The CQ, the QP, a page list, and the STag that follows it."""
        for name, skip in ("RI_RES", 0), ("RI_RES", 1), ("ULPTX", 0), ("ULPTX", 1):
            with self.subTest(name, skip=skip):
                self.fail_once(name, skip)
                client = self.a.run([endpoint(), "connect", self.b.ipv4, new_port()], check=False)
                self.assertRegex(client.stderr, r"connection\.c:\d+: ")
                self.assert_failure_was_met()
        self.assert_connects()

    def test_listening(self):
        self.fail_once("PASS_OPEN_REQ")
        server = self.a.run([endpoint(), "serve", self.a.ipv4, new_port(), 1], 30, check=False)
        self.assertRegex(server.stderr, "Cannot allocate memory")
        self.assert_connects()

    def test_connecting(self):
        for name in "ACT_OPEN_REQ", "RI_INIT":
            # Stock iw_cm has a BUG() for a siw connection that ends before its first message.
            with self.subTest(name), parameters(self.a, peer2peer=0):
                self.fail_once(name)
                server = Server(self.b)
                client = server.start_client(self.a, "connect").wait(30)
                self.assertIn("CONNECT_ERROR", client.stdout)
                server.process.stop()
        self.assert_connects(self.b, self.a)

    def test_closing(self):
        self.fail_once("RI_FINI")
        self.assert_connects(self.b, self.a)
        self.assert_failure_was_met()


class FailedAccept(Cxgb4Test):
    """Stock keeps the connection, and so blocks the destruction of its QP, until a time-out."""

    runs_on = "verbena",

    def test_server_and_client_are_told(self):
        self.a.hca.control("fail RI_INIT")
        server = Server(self.a)
        self.assertNotIn("ESTABLISHED", server.start_client(self.b, "connect").wait(30).stdout)
        self.assertRegex(server.finish(), r"REQUEST.*\n(async.*\n)*CONNECT_ERROR status=-\d+\n")
        self.assert_connects()


class Doorbells(Cxgb4Test):
    """On a T5, cxgb4 recovers by itself, and the provider must stay out of its way."""

    def test_dropped(self):
        for work in exercise, consume_in_kernel:
            before = self.a.hca.counters()["doorbells_dropped"]
            self.a.hca.control("doorbell drop")
            work(self.b, self.a)
            self.assertEqual(self.a.hca.counters()["doorbells_dropped"], before + 1)

    def test_overflow(self):
        def acknowledged():
            return self.a.hca.counters()["sge_errors_acknowledged"]

        before = acknowledged()
        self.a.hca.control("doorbell overflow")
        self.a.wait_until(lambda: acknowledged() > before, "cxgb4 to see the overflow", 15)
        exercise(self.b, self.a)


class Busy(Cxgb4Test):
    """Guest a listens, serves a stream of reads, and makes one."""

    def start_users(self):
        self.users = [Server(self.a).process]
        for server, client in self.both_ways():
            serving = Server(server)
            calling = serving.start_client(client, "stream")
            calling.wait_for_output("^streaming", 30)
            self.users.append(serving.process if server is self.a else calling)

    def assert_users_were_told(self):
        for user in self.users:
            self.assertRegex(user.wait(30).stdout, "DEVICE_REMOVAL|DISCONNECTED")
        self.a.wait_until(lambda: self.a.run(["test", "-e", SYSFS], check=False).status,
                          "the device to go", 30)

    def assert_recovers(self):
        load_drivers(self.a)
        for server, client in self.both_ways():
            self.assert_connects(server, client)


class Removal(Busy):
    """Linux's provider tells a listener nothing, and waits for every program to let go."""

    runs_on = ("verbena",)
    order = UPSETTING

    def rebind(self):
        self.a.run(f"cd {DRIVER} && slot=$(echo 0*) && echo $slot >unbind && echo $slot >bind", 60)

    def test_removal(self):
        self.start_users()
        self.a.run(f"cd {DRIVER} && echo 0* >/tmp/slot && cat /tmp/slot >unbind", 60)
        self.assert_users_were_told()
        self.assertEqual(self.a.hca.resources(), set())
        self.a.run(f"cat /tmp/slot >{DRIVER}/bind")
        self.assert_recovers()

    def test_fatal_error(self):
        self.start_users()
        self.a.hca.control("catastrophe")
        self.assert_users_were_told()
        self.rebind()
        self.assert_recovers()


class InUse(Busy):
    order = UPSETTING

    def test_killed_process(self):
        self.start_users()
        for user in self.users:
            user.stop()

    def test_unloading(self):
        self.assert_connects()
        self.a.wait_for_file("/sys/module/iw_cxgb4/refcnt", "^0$", 15)
        self.a.run("rmmod iw_cxgb4")
        wait_until_holding(self.a, set())
        self.assert_recovers()

    def test_loading_without_fast_registration(self):
        def advertised():
            return "MEM_MGT_EXTENSIONS" in self.a.run("ibv_devinfo -v").stdout

        for support in 0, 1:
            self.a.run(f"rmmod iw_cxgb4 && modprobe iw_cxgb4 fastreg_support={support}")
            self.a.add_rdma()
            self.assertEqual(advertised(), bool(support))


class Reset(Busy):
    runs_on = Removal.runs_on
    order = LAST

    def test_function_reset(self):
        """cxgb4 forgets its upper-layer drivers in a reset, so the device does not come back."""
        # It also forgets its own tables.
        self.a.linux_leaks = r"backtrace[^[]*\[cxgb4\]"
        self.discard_guests()
        self.start_users()
        self.a.run(f"echo 1 >$(echo {DRIVER}/0*)/reset", 60)
        self.assert_users_were_told()
        self.held = set()
