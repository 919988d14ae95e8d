# SPDX-License-Identifier: GPL-2.0
"""Changes to an interface under traffic.

A stream ends with an exchange over TCP, which shows that TCP survives each of them too.
"""

from guests import scenarios

from .base import WITH_STOCK, FaultTest, Pump, Stream

# A part of the 4 seconds that SMC-R's QPs have.
OUTAGE = "sleep 0.3"


def restore(guest):
    return (f"ip link set eth0 up && ip address replace {guest.ipv4}/24 dev eth0 && "
            f"ip address replace {guest.ipv6}/64 dev eth0")


class Changes(FaultTest):
    def survive(self, *commands):
        index = self.a.gids()[self.a.ipv4]
        # Both ends of a connection do the same work, but for reads and atomics.
        works = Stream(self.a, self.b), Stream(self.b, self.a), Pump(self.a, self.b)
        for work in works:
            work.assert_flowing()
        self.a.run(" && ".join(commands))
        for work in works:
            work.assert_flowing()
            work.finish()
        self.assertEqual(self.a.gids()[self.a.ipv4], index)

    def test_address_is_deleted_and_added(self):
        self.survive("ip address flush dev eth0 scope global", OUTAGE, restore(self.a))

    def test_down_and_up(self):
        self.survive("ip link set eth0 down", OUTAGE, restore(self.a))

    def test_new_name(self):
        self.addCleanup(self.a.run, "ip link set fast0 down && ip link set fast0 name eth0 && "
                        + restore(self.a))
        self.survive("ip link set eth0 down", "ip link set eth0 name fast0",
                     "ip link set fast0 up")

    def test_new_mac(self):
        self.survive("ip link set eth0 address 02:11:22:33:44:55")

    def test_smaller_mtu(self):
        self.addCleanup(self.a.run, "ip link set eth0 mtu 1500 && " + restore(self.a))
        self.survive("ip link set eth0 mtu 700")

    def test_address_moves_to_a_bridge(self):
        self.addCleanup(self.a.run, "ip link delete br0 && " + restore(self.a))
        self.survive("ip link add name br0 up type bridge",
                     "ip address flush dev eth0 scope global", "ip link set eth0 master br0",
                     f"ip address add {self.a.ipv4}/24 dev br0")


class ChangesWithStock(FaultTest):
    stacks = WITH_STOCK

    def test_job_that_names_index_1(self):
        def wait_for_more_than_a_queue():
            def sent():
                return int(self.a.read("/sys/class/net/eth0/statistics/tx_bytes"))

            goal = sent() + 1_000_000
            self.a.wait_until(lambda: calling.status is not None or sent() > goal, "traffic")
            self.assertIsNone(calling.status)

        argv = ["ib_write_bw", "-F", "-x", 1, "-u", 19, "-t", 4, "--run_infinitely"]
        serving = self.b.start(argv)
        self.b.wait_for_port(scenarios.VERBS_PORT, serving)
        calling = self.a.start([*argv, self.b.ipv4])
        wait_for_more_than_a_queue()
        self.a.run(f"ip address delete {self.a.ipv4}/24 dev eth0 && {OUTAGE} && {restore(self.a)}")
        wait_for_more_than_a_queue()
        for end in calling, serving:
            end.stop()
        self.assertEqual(self.a.gids()[self.a.ipv4], 1)
        scenarios.perftest(self.a, self.b, "ib_write_bw", 10)

    def test_stock_takes_our_fragments(self):
        for guest in self.guests:
            self.change(guest, "ip link set eth0 mtu 9000", "ip link set eth0 mtu 1500")
        for address in self.b.ipv4, self.b.ipv6:
            self.change(self.a, f"ip route add {address} dev eth0 mtu lock 1280",
                        f"ip route delete {address}")
            scenarios.verbs_pair(self.b, self.a, ["ibv_rc_pingpong", "-e", "-n", 5, "-m", 4096,
                                                  "-s", 10000], "-g", ipv6=":" in address)
