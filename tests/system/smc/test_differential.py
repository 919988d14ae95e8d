# SPDX-License-Identifier: GPL-2.0
"""The same socket calls over TCP, over SMC-R and after a fallback: see differential/."""

import functools
import re
from pathlib import Path

from guests import compile_program

from . import base

SOURCE = Path(__file__).with_name("differential")
OVER_RDMA = "af_smc,ipproto_smc6"
FALLEN_BACK = "declined,tcp_server,tcp_client"

# Both ends are in one namespace, since the stock rxe works in no other. So the rules keep
# their packets from the loopback interface. Immediate ACKs bring TCP to rest sooner.
NETWORK = """set -e
    ip rule add pref 30 lookup local
    ip rule del pref 0
    for net in 0 1; do
        ip link add near$net type veth peer name far$net
        for end in "near 1 2" "far 2 1"; do
            set -- $end
            echo 1 > /proc/sys/net/ipv4/conf/$1$net/accept_local
            ip addr add 10.7.$net.$2/24 dev $1$net
            ip link set $1$net up
            ip rule add pref 10 iif $1$net lookup local
            ip route add 10.7.$net.$3 dev $1$net src 10.7.$net.$2 quickack 1 table 7
        done
        ip neigh add 10.7.$net.9 dev near$net lladdr 02:00:00:00:00:09
        ip route add 10.7.$net.9 dev near$net table 7
    done
    ip rule add pref 20 lookup 7"""
DEVICES = {"near0": "10.7.0.1", "far0": "10.7.0.2", "near1": "10.7.1.1"}


@functools.cache
def program():
    return compile_program(*sorted(SOURCE.glob("*.c")), *base.MODE_SOURCES,
                           flags=["-D_GNU_SOURCE", "-pthread"])


def scripts(topic):
    text = re.search(rf"(?ms)^\[{topic}\]$(.*?)(^\[|\Z)", (SOURCE / "cases.txt").read_text())[1]
    return text.replace("\n\t", "; ").strip().splitlines()


class Differential(base.SmcTest):
    stacks = ("verbena",)
    cables = 0

    def prepare(self):
        self.a.run(NETWORK)
        self.a.run("modprobe -a rdma_rxe smc smc_diag")
        # The fence must share its link with the connections under test.
        self.a.run("echo 1 > /proc/sys/net/smc/smcr_max_links_per_lgr")
        self.a.run([base.smcctl(), "eid", "add", base.EID])
        for netdev, address in DEVICES.items():
            self.a.add_rxe(f"rxe_{netdev}", netdev)
            self.a.wait_until(lambda: address in self.a.gids(f"rxe_{netdev}"), "the GID")

    def compare(self, count, *arguments):
        done = self.a.run([program(), *arguments], timeout=600, check=False)
        if done.status or not re.search(rf"^{count} scripts, .* 0 differences$", done.stdout, re.M):
            self.fail(done.output)

    def check_topic(self, topic, transports=f"{OVER_RDMA},{FALLEN_BACK}"):
        self.compare(len(scripts(topic)), transports, *scripts(topic))

    def check_seeds(self, seeds, transports):
        self.compare(len(seeds), "-n", len(seeds), transports, seeds.start)


class LikeTcp(Differential):
    def test_connecting(self):
        self.check_topic("connecting")

    def test_listening(self):
        self.check_topic("listening")

    def test_data(self):
        self.check_topic("data")

    def test_full_buffers(self):
        self.check_topic("full")

    def test_corks(self):
        self.check_topic("corks")

    def test_urgent_data(self):
        self.check_topic("urgent")

    def test_endings(self):
        self.check_topic("endings")

    def test_what_only_a_fallback_can_do(self):
        self.check_topic("fallen back", FALLEN_BACK)

    def test_random_over_rdma(self):
        self.check_seeds(range(1, 201), "ipproto_smc")

    def test_random_after_a_fallback(self):
        self.check_seeds(range(1001, 1031), FALLEN_BACK)
