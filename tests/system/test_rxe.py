# SPDX-License-Identifier: GPL-2.0
"""The software RoCE provider against stock Linux, and in the networks that users build."""

import signal
from dataclasses import dataclass

from guests import GuestConfig, compile_program, scenarios
from guests.qemu import EMULATED_CPU

from .harness import GuestTest

AROUND_THE_MTU = "0,1,64,1023,1024,1025,2048,2049,65536,65537"
BAD_NETWORK = "netem delay 1ms loss 3% reorder 3% duplicate 3% corrupt 3%"


@dataclass
class End:
    """A device and one of its addresses."""

    guest: object
    address: str
    device: str = "rxe0"
    namespace: str = ""
    # Where the other end reaches this one over TCP, if not at the guest's own address.
    meet_at: str = ""

    def start(self, *arguments):
        def index():
            # sysfs shows a namespace only its own GIDs.
            if not self.namespace:
                return self.guest.gids(self.device).get(self.address)
            table = f"/sys/class/infiniband/{self.device}/ports/1/gids"
            words = "".join(f"{int(byte):02x}" for byte in self.address.split("."))
            found = self.guest.run(f"{enter} grep -ls 'ffff:{words[:4]}:{words[4:]}' "
                                   f"{table}/[0-9]", check=False).stdout
            return int(found.rpartition("/")[2]) if found else None

        enter = f"ip netns exec {self.namespace}" if self.namespace else ""
        self.guest.wait_until(lambda: index() is not None, f"a GID for {self.address}", 30)
        program = compile_program("tests/system/rxe/exercise.c", "tests/system/rxe/peer.c",
                                  flags=["-libverbs"])
        return self.guest.start([*enter.split(), program, "-d", self.device, "-g", index(),
                                 *arguments])

    def counter(self, name):
        # rdma(8) asks the provider each time; sysfs may answer from a cache.
        words = self.guest.run(f"rdma statistic show link {self.device}/1").stdout.split()
        return int(words[words.index(name) + 1])


def start(server, client, *arguments):
    serving = server.start(*arguments)
    server.guest.wait_for_port(scenarios.VERBS_PORT, serving)
    return serving, client.start(*arguments, server.meet_at or server.guest.ipv4)


def exercise(server, client, *arguments):
    serving, calling = start(server, client, *arguments)
    calling.wait()
    return serving.wait().stdout


def both_ways(one, other, *arguments):
    exercise(one, other, *arguments)
    exercise(other, one, *arguments)


def impairment(qdisc, interface, tc="tc"):
    """A command that puts a qdisc in the way of RoCE, but not of the TCP between the ends."""
    return (f"{tc} qdisc add dev {interface} root handle 1: prio bands 4 && "
            f"{tc} qdisc add dev {interface} parent 1:4 {qdisc} && "
            f"{tc} filter add dev {interface} parent 1: protocol ip u32 "
            "match ip protocol 17 0xff flowid 1:4")


class RxeTest(GuestTest):
    def prepare(self):
        for guest in self.guests:
            guest.add_rxe()

    def setUp(self):
        super().setUp()
        self.ours, self.stock = End(self.a, self.a.ipv4), End(self.b, self.b.ipv4)

    def make_namespace(self):
        self.a.run("ip netns add inner && "
                   "ip link add name outer up type veth peer name veth netns inner && "
                   "ip addr add 10.4.0.1/24 dev outer && ip netns exec inner sh -ec '"
                   "ip addr add 10.4.0.2/24 dev veth; ip link set veth up; "
                   "ip route add default via 10.4.0.1; "
                   "rdma link add inner0 type rxe netdev veth'")
        return End(self.a, "10.4.0.2", "inner0", "inner", meet_at="10.4.0.2")

    def delete_namespace(self):
        # The veth goes only if nothing keeps the namespace alive.
        self.a.run("ip netns del inner")
        self.a.wait_until(lambda: not self.a.run(
            "[ ! -e /sys/class/net/outer ] && ! rdma dev | grep -E 'inner0|outer0'",
            check=False).status, "the end of the namespace and its device", 30)

    def assert_logged(self, pattern):
        self.a.wait_until(lambda: any(pattern in line for line in self.a.kernel_log()),
                          f"'{pattern}' in the kernel log", 30)


class Transports(RxeTest):
    def test_uc_pingpong(self):
        for server, client in (self.a, self.b), (self.b, self.a):
            scenarios.pingpong(server, client, "uc", rounds=50, size=4097)

    def test_srq_pingpong(self):
        for server, client in (self.a, self.b), (self.b, self.a):
            scenarios.pingpong(server, client, "srq", rounds=100, size=4097)

    def test_sizes_around_the_mtu(self):
        both_ways(self.ours, self.stock, "sizes", AROUND_THE_MTU)

    def test_8_mib(self):
        both_ways(self.ours, self.stock, "sizes", 8 << 20)

    def test_ipv6(self):
        both_ways(End(self.a, self.a.ipv6), End(self.b, self.b.ipv6), "stream", 20)

    def test_ipv6_link_local(self):
        ends = [End(guest, next(gid for gid in guest.gids() if gid.startswith("fe80:")))
                for guest in self.guests]
        both_ways(*ends, "stream", 20)

    def test_atomics(self):
        both_ways(self.ours, self.stock, "atomics", "-")

    def test_perftest_atomics(self):
        for server, client, kind in ((self.a, self.b, "FETCH_AND_ADD"),
                                     (self.b, self.a, "CMP_AND_SWAP")):
            _, calling = scenarios.verbs_pair(
                server, client, ["ib_atomic_bw", "-F", "-n", 200, "-A", kind], "-x")
            self.assertRegex(calling.stdout, r"(?m)^ *8 +200 ")

    def test_window(self):
        self.assertIn("flagged as invalidated", exercise(self.ours, self.stock, "window", "-"))
        exercise(self.stock, self.ours, "window", "-")
        self.assert_logged("has been invalidated")
        self.assert_logged("the peer denies access")

    def test_a_user_cannot_post_the_kernels_opcodes(self):
        for opcode in "0x20", "0x7fffffff":
            exercise(self.stock, self.ours, "opcode", opcode)
        self.assert_logged("its opcode is not supported")

    def test_multicast(self):
        for group, ours, stock in (("::ffff:239.1.2.3", self.ours, self.stock),
                                   ("ff0e::1:2:3", End(self.a, self.a.ipv6),
                                    End(self.b, self.b.ipv6))):
            address = group.removeprefix("::ffff:")
            exercise(ours, stock, "multicast", group)
            exercise(ours, ours, "multicast", group)
            self.assertNotIn(address, self.a.run("ip maddr show dev eth0").stdout)

            # Stock's provider does not join the group in the IP stack.
            self.change(self.b, f"ip addr add {address} dev eth0 autojoin",
                        f"ip addr del {address} dev eth0")
            exercise(stock, ours, "multicast", group)


class Faults(RxeTest):
    def impair(self, guest, qdisc):
        self.change(guest, impairment(qdisc, "eth0"), "tc qdisc del dev eth0 root")

    def test_bad_network_to_stock(self):
        self.impair(self.b, BAD_NETWORK)
        exercise(self.ours, self.stock, "-t", 13, "stream", 40)
        # Stock's requester fails on a late ACK amid a read's responses, so its turn is over.
        self.impair(self.a, BAD_NETWORK)
        exercise(self.stock, self.ours, "stream", 40)
        for name in ("completer_retry_err", "rcvd_seq_err", "out_of_seq_request",
                     "duplicate_request", "drop_bad_icrc"):
            self.assertGreater(self.ours.counter(name), 0, name)

    def test_bad_network_between_two_of_ours(self):
        inner = self.make_namespace()
        self.a.run("rdma link add outer0 type rxe netdev outer")
        self.a.run(impairment(BAD_NETWORK, "outer"))
        self.a.run(impairment(BAD_NETWORK, "veth", "tc -n inner"))
        outer = End(self.a, "10.4.0.1", "outer0")
        exercise(inner, outer, "stream", 60)
        self.assertGreater(outer.counter("completer_retry_err"), 0)
        self.delete_namespace()

    def test_long_read_under_loss(self):
        self.impair(self.b, "netem loss 2%")
        exercise(self.stock, self.ours, "sizes", 1 << 19)

    def test_a_slow_interface_is_not_overrun(self):
        self.impair(self.a, "tbf rate 10mbit burst 4k limit 100k")
        refused = self.ours.counter("send_err")
        both_ways(self.ours, self.stock, "sizes", 1 << 18)
        self.assertEqual(self.ours.counter("send_err"), refused)

    def assert_loses_nothing(self, qdisc):
        self.impair(self.a, qdisc)
        refused, lost = self.ours.counter("send_err"), self.stock.counter("out_of_seq_request")
        both_ways(self.ours, self.stock, "sizes", 1 << 16)
        self.assertGreater(self.ours.counter("send_err"), refused)
        self.assertEqual(self.stock.counter("out_of_seq_request"), lost)

    def test_a_short_queue_loses_nothing(self):
        self.assert_loses_nothing("tbf rate 2mbit burst 4k limit 6k")

    def test_a_queue_shorter_than_a_train_loses_nothing(self):
        # The burst makes the interface seem fast enough for trains.
        self.assert_loses_nothing("tbf rate 2mbit burst 32k limit 2000")

    def second_addresses(self):
        for guest, address in (self.a, "10.1.0.1"), (self.b, "10.1.0.2"):
            self.change(guest, f"ip addr add {address}/24 dev eth0",
                        "ip addr flush dev eth0 to 10.1.0.0/24")
        return End(self.a, "10.1.0.1"), End(self.b, "10.1.0.2")

    def lose_address(self, ours):
        unsent = ours.counter("drop_no_route")
        self.a.run("ip addr del 10.1.0.1/24 dev eth0")
        self.a.wait_until(lambda: ours.counter("drop_no_route") > unsent, "an unsent packet")

    def test_an_address_that_returns(self):
        ours, stock = self.second_addresses()
        serving, calling = start(stock, ours, "-t", 21, "stream", 0)
        calling.wait_for_output("flowing")
        self.lose_address(ours)
        self.a.run("ip addr add 10.1.0.1/24 dev eth0")
        calling.stop(signal.SIGUSR1).wait()
        serving.wait()

    def test_an_address_that_stays_away(self):
        ours, stock = self.second_addresses()
        _, calling = start(stock, ours, "-t", 14, "stream", 0)
        calling.wait_for_output("flowing")
        self.lose_address(ours)
        self.assertIn("retry counter exceeded", calling.wait(check=False).stderr)
        self.assert_logged("10.1.0.2: retries exhausted; our address or its interface is down")

    def test_link_del_under_traffic(self):
        for server, client in (self.ours, self.stock), (self.stock, self.ours):
            processes = start(server, client, "stream", 0)
            ours, stock = processes if server is self.ours else reversed(processes)
            ours.wait_for_output("flowing")
            self.a.run("rdma link del rxe0", timeout=30)
            self.assertEqual(ours.wait(check=False).status, 1)
            stock.stop()
            self.assertNotIn(":12B7 ", self.a.read("/proc/net/udp"))
            self.a.add_rxe()
        exercise(self.ours, self.stock, "stream", 10)


class Networks(RxeTest):
    def test_own_address(self):
        for address in self.a.ipv4, self.a.ipv6:
            exercise(End(self.a, address), End(self.a, address), "stream", 50)
        exercise(self.ours, self.ours, "sizes", f"{AROUND_THE_MTU},{1 << 20}")

    def test_two_devices_of_one_host(self):
        self.change(self.a, "ip link add name d0 up type dummy && "
                    "ip addr add 10.2.0.1/24 dev d0 && rdma link add rxe1 type rxe netdev d0",
                    "ip link del d0")
        both_ways(self.ours, End(self.a, "10.2.0.1", "rxe1"), "stream", 20)

    def test_vlan(self):
        for guest, address in (self.a, "10.3.0.1"), (self.b, "10.3.0.2"):
            self.change(guest, "ip link add link eth0 name v5 up type vlan id 5 && "
                        f"ip addr add {address}/24 dev v5", "ip link del v5")
        both_ways(End(self.a, "10.3.0.1"), End(self.b, "10.3.0.2"), "stream", 20)

    def test_namespace(self):
        """Its device is on a veth, and its packets are routed to the cable."""
        inner = self.make_namespace()
        forwarding = "/proc/sys/net/ipv4/ip_forward"
        self.change(self.a, f"echo 1 >{forwarding}", f"echo 0 >{forwarding}")
        self.change(self.b, f"ip route add 10.4.0.0/24 via {self.a.ipv4}",
                    "ip route del 10.4.0.0/24")
        both_ways(inner, self.stock, "stream", 20)
        self.delete_namespace()

    def test_port_taken(self):
        self.change(self.a, "ip netns add taken && ip netns exec taken sh -ec '"
                    "ip link add name vx up type vxlan id 1 dstport 4791; "
                    "ip link add name d0 type dummy'", "ip netns del taken")
        refused = self.a.run("ip netns exec taken rdma link add rxe1 type rxe netdev d0",
                             check=False)
        self.assertNotEqual(refused.status, 0)
        self.assertIn("UDP port 4791 is taken", refused.stderr)


class CrcByTheProcessor(RxeTest):
    stacks = (GuestConfig(qemu_args=("-cpu", f"{EMULATED_CPU},+pclmulqdq,+sse4.1,+ssse3")), "stock")

    def test_stock_agrees(self):
        self.assertEqual(self.a.read("/sys/module/crc32_pclmul/refcnt"), "1\n")
        for server, client in (self.a, self.b), (self.b, self.a):
            scenarios.pingpong(server, client, rounds=10, size=5000)
