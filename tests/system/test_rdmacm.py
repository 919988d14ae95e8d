# SPDX-License-Identifier: GPL-2.0
"""rdma_cm and rdma_ucm, under rdma-core's programs and two of ours in rdmacm/."""

import contextlib
import errno
import signal

from guests import GuestConfig, compile_program, scenarios
from guests.errors import Timeout

from .harness import GuestTest
from .perftest import connect_perftest

PORT = 7174
GROUP = "239.1.2.3"
SILENT = "192.168.1.99"

# Reasons in a REJ.
NO_LISTENER = 8
CONSUMER = 28


def library(*args):
    return [compile_program("tests/system/rdmacm/library.c", flags=["-lrdmacm"]), *args]


def commands(guest, scenario):
    flags = ["-pthread", "-Wno-missing-field-initializers"]
    return [compile_program("tests/system/rdmacm/commands.c", flags=flags), scenario, guest.ipv4]


def inside(namespace):
    return ["ip", "netns", "exec", namespace] if namespace else []


def ids(guest, namespace=None):
    """The lines of "rdma resource show cm_id"."""
    return guest.run([*inside(namespace), "rdma", "resource", "show", "cm_id"]).stdout.splitlines()


def serve(guest, argv, namespace=None):
    """Start a program, and wait until it listens."""
    server = guest.start([*inside(namespace), *argv])
    guest.wait_until(lambda: server.status is not None or
                     any("state LISTEN" in line for line in ids(guest, namespace)), "a listener")
    return server


def stand_by(guest, argv):
    process = guest.start(argv)
    process.wait_for_output("^ready$")
    return process


def mckey(guest, group, *options):
    address = guest.ipv6 if ":" in group else guest.ipv4
    return guest.start(["stdbuf", "-oL", "mckey", "-m", group, "-b", address, *options])


def multicast(test, *flows):
    """Run mckey for each (group, receiver, sender, options...), side by side as it sleeps."""
    receivers = [mckey(receiver, group) for group, receiver, *_ in flows]
    for receiver in receivers:
        receiver.wait_for_output("joined dgid")
    # A sender exits without waiting for its sends, which stock rxe may then drop.
    for attempt in range(8):
        senders = [mckey(sender, group, "-s", *options)
                   for (group, _, sender, *options), receiver in zip(flows, receivers)
                   if not attempt or (sender.stack == "stock" and receiver.status is None)]
        for sender in senders:
            sender.wait()
        with contextlib.suppress(Timeout):
            for receiver in receivers:
                receiver.wait_for_output("data transfers complete", 3)
            break
    for receiver in receivers:
        test.assertIn("data transfers complete", receiver.wait(10).stdout)


class CmTest(GuestTest):
    # Poisoned memory turns a use after free into a fault.
    stacks = (GuestConfig("verbena", cpus=2, append="slub_debug=FZP,kmalloc-*"), "stock")

    def prepare(self):
        for guest in self.guests:
            guest.add_rxe()
            guest.run("modprobe rdma_ucm")

    def rping(self, server, client, address, listen=None, namespaces=(None, None)):
        options = ["-V", "-v", "-C", 3, "-S", 3000, "-p", PORT]
        serving = serve(server, ["rping", "-s", "-a", listen or address, *options], namespaces[0])
        calling = client.start([*inside(namespaces[1]), "rping", "-c", "-a", address, *options])
        scenarios.finish_rping(serving, calling, 3)

    def wait_for_reason(self, words, provoke=lambda: None):
        """The log is rate-limited, so the refusal has to keep happening."""
        def logged():
            provoke()
            return any(words in line for line in self.a.kernel_log())

        self.a.wait_until(logged, f"'{words}' in the log", 60)


class Interop(CmTest):
    """Against stock Linux, each side as server. None of it may be refused."""

    def setUp(self):
        super().setUp()
        self.logged = len(self.a.kernel_log())

    def tearDown(self):
        said = [line for line in self.a.kernel_log()[self.logged:] if "rdma_" in line]
        self.assertEqual(said, [])

    def test_rping_over_ipv4(self):
        for server, client in self.both_ways():
            self.rping(server, client, server.ipv4)

    def test_rping_over_ipv6_to_a_wildcard(self):
        for server, client in self.both_ways():
            self.rping(server, client, server.ipv6, listen="::")

    def test_rping_over_link_local(self):
        for server, client in self.both_ways():
            address = next(gid for gid in server.gids() if gid.startswith("fe80:"))
            self.rping(server, client, f"{address}%eth0")

    def converse(self, argv):
        for server, client in self.both_ways():
            serving = serve(server, argv)
            calling = client.run([*argv, "-s", server.ipv4])
            for end in calling, serving.wait():
                self.assertIn("data transfers complete", end.stdout)
                self.assertIn("return status 0", end.stdout)

    def test_ucmatose_with_migration(self):
        self.converse(["ucmatose", "-c", 4, "-C", 5, "-m"])

    def test_udaddy(self):
        self.converse(["udaddy", "-c", 2, "-C", 5])

    def test_mckey(self):
        multicast(self, (GROUP, self.a, self.b), ("239.1.2.4", self.b, self.a))

    def perftest(self, program, over_cm=False):
        size = 8 if "atomic" in program else 4096
        argv = [program, "-F", "-n", 5, *([] if size == 8 else ["-s", size])]
        for server, client in self.both_ways():
            if over_cm:
                serving, calling = connect_perftest(server, client, argv)
            else:
                serving, calling = scenarios.verbs_pair(server, client, argv, "-x")
            calling.wait()
            serving.wait()
            self.assertRegex(calling.stdout, rf"(?m)^ *{size} +5 +[\d.]+ +[\d.]+")

    def test_perftest(self):
        for verb in "send", "write", "read", "atomic":
            self.perftest(f"ib_{verb}_bw")

    def test_perftest_with_rdma_cm(self):
        for verb in "send", "write", "read", "atomic":
            self.perftest(f"ib_{verb}_bw", over_cm=True)

    def test_perftest_latency(self):
        for verb in "send", "write", "read", "atomic":
            self.perftest(f"ib_{verb}_lat")
            self.perftest(f"ib_{verb}_lat", over_cm=True)

    def test_reject_without_a_listener(self):
        for server, client in self.both_ways():
            self.assertEqual(client.run(library("call", server.ipv4, PORT, 1)).stdout.split(),
                             ["REJECTED", str(NO_LISTENER)])

    def test_reject_with_private_data(self):
        for server, client in self.both_ways():
            refusing = stand_by(server, library("refuse", "0.0.0.0", PORT, 0))
            refusing.signal(signal.SIGUSR1)
            self.assertEqual(client.run(library("call", server.ipv4, PORT, 1)).stdout.split(),
                             ["REJECTED", str(CONSUMER), "busy"])
            refusing.stop()


class Local(CmTest):
    def test_own_address_and_loopback(self):
        self.rping(self.a, self.a, self.a.ipv4)
        self.rping(self.a, self.a, self.a.ipv6)
        self.rping(self.a, self.a, "127.0.0.1", listen="0.0.0.0")

    def test_options_and_ece(self):
        self.a.run(library("options", self.a.ipv4, PORT))

    def test_a_path_from_the_program(self):
        self.a.run(library("own-path", self.a.ipv4, PORT))

    def test_unread_requests_follow_their_listener(self):
        self.a.run(library("migrate", self.a.ipv4, PORT))

    def test_unreachable_address(self):
        def time_out():
            self.assertEqual(self.a.run(library("resolve", SILENT, 300)).stdout.split(),
                             ["ADDR_ERROR", f"-{errno.ETIMEDOUT}"])

        self.wait_for_reason(f"next hop towards {SILENT}:1 did not answer", time_out)
        self.assertNotRegex("\n".join(self.a.kernel_log()), "kworker.*rdma_resolve_addr")
        self.assertIn("Network is unreachable",
                      self.a.run(library("resolve", "10.9.9.9", 300), check=False).stderr)

    def test_backlog_bounds_a_flood(self):
        server = stand_by(self.a, library("refuse", self.a.ipv4, PORT, 8))
        flood = self.b.start(library("call", self.a.ipv4, PORT, 16))
        self.wait_for_reason(f"backlog of the listener on {self.a.ipv4}:{PORT} is full")
        self.assertEqual(sum("state CONNECT" in line for line in ids(self.a)), 8)

        # Those that were dropped come again.
        server.signal(signal.SIGUSR1)
        self.assertEqual(flood.wait().stdout, f"REJECTED {CONSUMER} busy\n" * 16)

    def test_configfs(self):
        self.a.run("mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config")
        device = "/sys/kernel/config/rdma_cm/rxe0"
        mode, tos = (f"{device}/ports/1/default_roce_{name}" for name in ("mode", "tos"))
        self.a.run(f"mkdir {device} && ! mkdir {device}-missing")
        self.assertEqual(self.a.run(f"cat {mode} {tos}").stdout, "RoCE v2\n0\n")
        self.a.run(f"echo 'RoCE v2' >{mode} && ! echo 'IB/RoCE v1' >{mode} && ! echo v3 >{mode}")
        self.a.run(f"echo 0x68 >{tos} && ! echo 256 >{tos} && rmdir {device}")
        self.assertEqual(self.a.run(library("traffic-class", self.b.ipv4)).stdout, "104\n")
        self.a.run(f"mkdir {device} && echo 0 >{tos} && rmdir {device}")

    def test_discovery(self):
        self.assertEqual(self.a.read("/sys/class/misc/rdma_cm/abi_version"), "4\n")
        self.assertEqual(self.a.read("/proc/sys/net/rdma_ucm/max_backlog"), "1024\n")
        # librdmacm asks netlink for the device, which loads the module.
        self.a.run("rmmod rdma_ucm rdma_cm")
        self.a.run(library("traffic-class", self.b.ipv4))

    def test_bad_commands(self):
        for scenario in "malformed", "bad-response", "unprivileged", "limits":
            self.a.run(commands(self.a, scenario))

    def test_unread_events_are_charged(self):
        self.addCleanup(self.a.run, "ip link delete plain")
        self.a.run(["sh", "-ec", """
            ip link add name plain up type dummy; ip address add 192.0.2.1/24 dev plain
            mount -t cgroup2 cgroup2 /sys/fs/cgroup; cd /sys/fs/cgroup
            echo +memory >cgroup.subtree_control; mkdir charged; echo $$ >charged/cgroup.procs
            exec "$@" """, "-", *commands(self.a, "charged")])

    def test_kill(self):
        argv = ["rping", "-a", self.a.ipv4, "-p", PORT, "-v"]
        server = serve(self.a, [*argv, "-s"])
        client = self.b.start(["stdbuf", "-oL", *argv, "-c"])
        client.wait_for_output("ping data")
        self.assertRegex("\n".join(ids(self.a)),
                         rf"qp-type RC state CONNECT ps TCP .*comm rping "
                         rf"src-addr {self.a.ipv4}:{PORT} dst-addr {self.b.ipv4}:\d+")
        server.stop(signal.SIGKILL)
        client.wait_for_output("DISCONNECT EVENT")
        self.assertEqual(ids(self.a), [])
        client.stop()
        self.rping(self.a, self.b, self.a.ipv4)

    def test_removal_with_ids_open(self):
        holder = stand_by(self.a, library("hold", self.a.ipv4, PORT + 1, SILENT))
        wildcard = stand_by(self.a, library("refuse", "0.0.0.0", PORT, 0))
        self.assertIn("030201EF", self.a.read("/proc/net/igmp"))

        # Neither program does anything until it is signalled.
        self.a.run("rdma link del rxe0", timeout=30)
        self.assertNotIn("030201EF", self.a.read("/proc/net/igmp"))
        holder.signal(signal.SIGUSR1)
        holder.wait()

        self.a.add_rxe()
        wildcard.signal(signal.SIGUSR1)
        self.assertIn("busy", self.b.run(library("call", self.a.ipv4, PORT, 1)).stdout)

    def test_threads_race_with_each_other_and_with_removal(self):
        racing = stand_by(self.a, commands(self.a, "race"))
        self.a.run("for i in 1 2 3; do rdma link del rxe0 && "
                   "rdma link add rxe0 type rxe netdev eth0 && sleep 0.3 || exit; done")
        racing.signal(signal.SIGUSR1)
        racing.wait()
        self.assertEqual(ids(self.a), [])
        self.a.add_rxe()

    def test_namespaces(self):
        self.a.run("ip netns add left && ip netns add right && "
                   "ip -n left link add veth0 type veth peer veth0 netns right")
        for number, name in enumerate(("left", "right"), 1):
            self.a.run(f"ip -n {name} address add 10.0.0.{number}/24 dev veth0 && "
                       f"ip -n {name} link set veth0 up && ip -n {name} link set lo up")
        for name in "left", "right":
            self.a.run([*inside(name), "rdma", "link", "add", name, "type", "rxe",
                        "netdev", "veth0"])
            self.a.wait_for_file(f"/sys/class/infiniband/{name}/ports/1/state", "ACTIVE")

        # The host listens on the same port of every device, and sees none of it.
        stand_by(self.a, library("refuse", "0.0.0.0", PORT, 0)).signal(signal.SIGUSR1)
        self.assertEqual(ids(self.a, "left"), [])
        self.rping(self.a, self.a, "10.0.0.1", "0.0.0.0", ("left", "right"))
        self.rping(self.a, self.a, "10.0.0.2", None, ("right", "right"))
        for address in "10.0.0.1", "127.0.0.1":
            call = self.a.run([*inside("right"), *library("call", address, PORT, 1)])
            self.assertEqual(call.stdout.split(), ["REJECTED", str(NO_LISTENER)])
        bind = self.a.run([*inside("left"), *library("refuse", self.a.ipv4, PORT, 0)], check=False)
        self.assertIn("Cannot assign requested address", bind.stderr)

        self.a.run("ip netns del left && ip netns del right")
        self.a.wait_until(lambda: self.a.run("ls /sys/class/infiniband").stdout == "rxe0\n",
                          "the namespaces' devices to go")

    def test_unload_and_reload(self):
        self.assertIn("rdma_cm", self.a.unload_modules())
        self.prepare()
        self.rping(self.a, self.b, self.a.ipv4)


class Multicast(CmTest):
    """Between two of ours: stock Linux refuses to join an IPv6 group on RoCE v2."""

    stacks = ("verbena", "verbena")

    def test_mckey_over_ipv6_from_full_and_send_only_members(self):
        multicast(self, ("ff0e::123", self.a, self.b), ("ff0e::124", self.b, self.a, "-o"))
