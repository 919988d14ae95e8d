# SPDX-License-Identifier: GPL-2.0
"""The model as an Ethernet adapter, under the stock mlx4_en."""

import hashlib
import os

from .base import PLAIN, ROCE, RXE, UPSETTING, Mlx4Test

PORT = 5001
SEGMENTED_SEND = "0xe"


class EthernetTest(Mlx4Test):
    runs_on = "stock",

    def statistic(self, name):
        return int(self.a.read(f"/sys/class/net/eth0/statistics/{name}"))

    def transfer(self, receiver, sender, address, size):
        data = os.urandom(size)
        (self.lab.share / "sent").write_bytes(data)
        receiving = receiver.start(f"busybox nc -l -p {PORT} -e sh -c 'head -c {size} | sha256sum'")
        receiver.wait_for_port(PORT, receiving)
        answer = sender.run(["bash", "-c", f"exec 3<>/dev/tcp/{address}/{PORT} && "
                             "cat /share/sent >&3 && cat <&3"], 60).stdout
        self.assertEqual(answer.split()[0], hashlib.sha256(data).hexdigest())
        receiving.wait()


def bad_checksums(guest):
    names, values = (line.split() for line in guest.read("/proc/net/snmp").splitlines()
                     if line.startswith("Tcp:"))
    return int(dict(zip(names, values))["InCsumErrors"])


class Offloads(EthernetTest):
    """The peer has no offloads, so its kernel judges every segment."""

    layouts = RXE,

    def test_segmentation_and_checksums(self):
        for address in self.b.ipv4, self.b.ipv6:
            bad = bad_checksums(self.b)
            with self.a.hca.tracing("completion") as records:
                self.transfer(self.b, self.a, address, 1 << 20)
            self.assertIn(SEGMENTED_SEND, {record.fields["opcode"] for record in records})
            self.assertEqual(bad_checksums(self.b), bad)

    def test_damaged_segments_are_not_vouched_for(self):
        bad = bad_checksums(self.a)
        self.b.run("tc qdisc add dev eth0 root netem corrupt 5%")
        self.transfer(self.a, self.b, self.a.ipv4, 1 << 19)
        self.b.run("tc qdisc del dev eth0 root")
        self.assertGreater(bad_checksums(self.a), bad)

    def test_frames_for_others_come_only_in_promiscuous_mode(self):
        def heard():
            with self.a.hca.tracing("completion") as records:
                self.b.run("busybox ping -c 1 -W 1 -s 1000 192.168.1.77", check=False)
            return any(record.fields["bytes"] == "1042" for record in records)

        self.b.run("ip neighbour add 192.168.1.77 lladdr 02:00:00:00:00:77 dev eth0")
        self.assertFalse(heard())
        self.a.run("ip link set eth0 promisc on")
        self.a.wait_until(heard, "the frame", 15)
        self.a.run("ip link set eth0 promisc off")
        self.b.run("ip neighbour del 192.168.1.77 dev eth0")


class JumboFrames(EthernetTest):
    layouts = ROCE,
    order = UPSETTING

    def set_mtu(self, guest, mtu):
        guest.run(f"ip link set eth0 mtu {mtu}")
        guest.wait_until(lambda: not self.ping(56), "the link", 30)

    def ping(self, size):
        return self.b.run(f"busybox ping -c 1 -W 1 -s {size} {self.a.ipv4}", check=False).status

    def test_need_the_mtu_at_both_ends(self):
        too_long = self.statistic("rx_length_errors")
        self.set_mtu(self.b, 9900)
        self.assertTrue(self.ping(9872))
        self.a.wait_until(lambda: self.statistic("rx_length_errors") > too_long, "its count", 15)
        self.set_mtu(self.a, 9900)
        self.assertFalse(self.ping(9872))
        for guest in self.guests:
            self.set_mtu(guest, 1500)


class Rings(EthernetTest):
    layouts = PLAIN,

    def rings_reached(self, script):
        """The QPs that get the datagrams of 100 bytes which a script sends from the peer."""
        ping = f"busybox ping -c 1 {self.a.ipv4}"
        with self.a.hca.tracing("completion") as records:
            self.b.run(["bash", "-c", f"{ping} && {{ {script}; }}; {ping}"])
        return {record.fields["qpn"] for record in records
                if record.fields["send"] == "0" and record.fields["bytes"] == "142"}

    def test_flows_are_spread_and_each_stays_on_its_ring(self):
        loop, socket = "for n in {1..40}; do printf %100s x", f">/dev/udp/{self.a.ipv4}/9"
        self.assertEqual(len(self.rings_reached(f"{loop} {socket}; done")), 2)
        self.assertEqual(len(self.rings_reached(f"{loop}; done {socket}")), 1)

    def test_tcp_from_model_to_model(self):
        self.transfer(self.a, self.b, self.a.ipv4, 1 << 20)
