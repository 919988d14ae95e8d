# SPDX-License-Identifier: GPL-2.0
"""rdma-core's programs, perftest and our own consumers, with each side as the server."""

from guests import scenarios

from ..perftest import connect_perftest
from .base import (MOST_FOR_STOCK, SIW, SYSFS, TWINS, Cxgb4Test, Server, consume_in_kernel,
                   endpoint, exercise, new_port, parameters, tagged_network)


def run_pair(server, client, serving, calling):
    serving = server.start(serving)
    scenarios.wait_for_cm_listener(server, serving)
    calling = client.run(calling, 60)
    return serving.wait(60), calling


def ucmatose(server, client, address):
    # Its server sends first. iWARP allows that only in peer-to-peer mode, which siw never asks for.
    options = ["-p", new_port(), "-c", 3, "-C", 5 if client.config.hca else 0, "-S", 2000]
    for end in run_pair(server, client, ["ucmatose", "-b", address, *options],
                        ["ucmatose", "-s", address, *options]):
        end.wait_for_output("^return status 0")


class Traffic(Cxgb4Test):
    layouts = SIW, TWINS

    def test_rping(self):
        for server, client in self.both_ways():
            scenarios.rping(server, client, port=new_port())

    def test_rping_over_ipv6(self):
        for server, client in self.both_ways():
            scenarios.rping(server, client, server.ipv6, port=new_port())

    def test_ucmatose(self):
        ucmatose(self.a, self.b, self.a.ipv4)
        ucmatose(self.b, self.a, self.b.ipv6)

    def perftest(self, program):
        for server, client in self.both_ways():
            serving, calling = connect_perftest(
                server, client, [program, "-F", "-p", new_port(), "-n", 20, "-s", 20000], 60)
            # After its last exchange the client posts a receive, which rdma-core's cxgb4
            # library refuses if the server has already disconnected.
            if not ("ibv_post_recv failed" in calling.output and
                    "Failed to close connection" in calling.output):
                calling.wait()
            serving.wait(60)
            self.assertRegex(calling.stdout, r"(?m)^ *20000 +20 +[\d.]+")

    def test_perftest_send(self):
        self.perftest("ib_send_bw")

    def test_perftest_write(self):
        self.perftest("ib_write_bw")

    def test_perftest_read(self):
        self.perftest("ib_read_bw")

    def test_every_request_of_a_process(self):
        for server, client in self.both_ways():
            # Linux may tell of the end before it has flushed.
            flushed = "[0-8]" if server.stack == "stock" else "[1-8]"
            self.assertRegex(exercise(server, client), f"done: flushed={flushed} ")

    def test_kernel_consumer(self):
        with self.a.hca.tracing("wqe") as trace:
            consume_in_kernel(self.b, self.a)
        seen = {record.fields["name"] for record in trace}
        self.assertLessEqual({"RI_FR_NSMR", "RI_INV_LSTAG", "RI_RDMA_READ"}, seen)


class Paths(Cxgb4Test):
    layouts = TWINS,

    def test_long_private_data(self):
        for server, client in self.both_ways():
            greeting = ("0123456789" * 25)[:MOST_FOR_STOCK if client.stack == "stock" else None]
            serving = Server(server)
            client.run(["env", f"GREETING={greeting}", endpoint(), "connect", serving.address,
                        serving.port], 30)
            self.assertIn(f"data={greeting} ", serving.finish())

    def test_second_port(self):
        for server, client in self.both_ways():
            self.assert_connects(server, client, server.interfaces[1].ipv4)

    def test_listener_on_every_address(self):
        for anywhere, addresses in (("0.0.0.0", [nic.ipv4 for nic in self.a.interfaces]),
                                    ("::", [nic.ipv6 for nic in self.a.interfaces])):
            server = Server(self.a, anywhere, len(addresses))
            for address in addresses:
                self.assertIn("ESTABLISHED",
                              server.start_client(self.b, "connect", address).wait(30).stdout)
            server.finish()

    def test_to_itself(self):
        self.assert_connects(self.a, self.a)

    def test_vlan_with_jumbo_frames(self):
        with tagged_network(self.guests), self.a.hca.tracing("cpl", "wr") as trace:
            self.assertIn("active_mtu:\t\t4096", self.a.run("ibv_devinfo -i 2").stdout)
            exercise(self.b, self.a, "198.51.100.2")
            self.assert_connects(self.a, self.b, "198.51.100.1")
        self.assertIn(hex(5 << 13 | 345), {each.fields.get("l2t.vlan") for each in trace})
        self.assertEqual({each.fields["flowc.mss"] for each in trace if "flowc.mss" in each.fields},
                         {hex(9000 - 40)})


class Revisions(Cxgb4Test):
    layouts = TWINS,

    def revisions_sent(self, server, client):
        """Run rping, and return the revision of each MPA frame of guest a."""
        with self.a.hca.tracing("wr") as trace:
            scenarios.rping(server, client, port=new_port(), rounds=2)
        return [bytes.fromhex(each.fields["tx.data"])[17] for each in trace
                if "tx.data" in each.fields]

    def test_second_is_the_default(self):
        for server, client in self.both_ways():
            self.assertEqual(self.revisions_sent(server, client), [2])

    def test_we_have_only_the_first(self):
        with parameters(self.a, mpa_rev=1):
            for server, client in self.both_ways():
                self.assertEqual(self.revisions_sent(server, client), [1])

    def test_peer_has_only_the_first(self):
        with parameters(self.b, mpa_rev=1):
            self.assertEqual(self.revisions_sent(self.a, self.b), [1])
            self.assertEqual(self.revisions_sent(self.b, self.a), [2, 1])

    def test_write_as_the_first_message(self):
        with parameters(self.a, p2p_type=0), parameters(self.b, p2p_type=0):
            for server, client in self.both_ways():
                ucmatose(server, client, server.ipv4)

    def test_no_first_message_and_no_crc(self):
        plain = {"peer2peer": 0, "crc_enabled": 0}
        with (parameters(self.a, **plain), parameters(self.b, **plain),
              self.a.hca.tracing("wr") as trace):
            for server, client in self.both_ways():
                scenarios.rping(server, client, port=new_port(), rounds=2)
        self.assertEqual([(each.fields["init.p2ptype"], each.fields["init.mpa_attrs"])
                          for each in trace if each.fields["name"] == "RI_INIT"],
                         [("0xf", "0x8")] * 2)


class FirstRevision(Cxgb4Test):
    def test_to_siw(self):
        """As a client, siw has only the second. As a server, it tells rping of no read depths."""
        with parameters(self.a, mpa_rev=1):
            exercise(self.b, self.a)


class Adapter(Cxgb4Test):
    def test_identity(self):
        names = "hca_type", "hw_rev", "fw_ver", "board_id", "node_type", "ports/1/gids/0"
        self.assertEqual(
            [self.a.read(f"{SYSFS}/{name}").strip() for name in names],
            ["cxgb4", "1", "1.9.23.0", "1425.5401", "4: RNIC",
             "0207:0000:0101:0000:0000:0000:0000:0000"])
        self.assertRegex(self.a.read(f"{SYSFS}/ports/1/rate"), "^10 Gb/sec")

    def test_ethernet_with_offloads(self):
        """The host's own TCP, which cxgb4 has the adapter segment and checksum."""
        (self.lab.share / "sent").write_bytes(data := bytes(range(251)) * 4000)
        for server, client, address in ((self.a, self.b, self.a.ipv4),
                                        (self.b, self.a, self.b.ipv4),
                                        (self.b, self.a, self.b.ipv6)):
            port = new_port()
            serving = server.start(f"busybox nc -l -p {port} -e sh -c 'cat >/share/received'")
            server.wait_for_port(port, serving)
            client.run(f"busybox nc {address} {port} </share/sent")
            serving.wait(30)
            self.assertEqual((self.lab.share / "received").read_bytes(), data)

    def test_tcp_counters_and_loss(self):
        for version, address in (4, self.b.ipv4), (6, self.b.ipv6):
            self.a.hca.control("drop", 1, 1, 30)
            exercise(self.b, self.a, address)
            # Killing a server aborts its connection.
            server = Server(self.a, self.a.ipv4 if version == 4 else self.a.ipv6)
            client = server.start_client(self.b, "stream")
            client.wait_for_output("^streaming", 30)
            server.process.stop()
            client.wait(30)

        counted = self.a.hca.counters()
        for version in 4, 6:
            for name, counter in (("InSegs", "received"), ("OutSegs", "sent"),
                                  ("RetransSegs", "retransmitted"), ("OutRsts", "resets")):
                shown = int(self.a.read(f"{SYSFS}/hw_counters/ip{version}{name}"))
                self.assertEqual(shown, counted[f"tcp{version}.{counter}"], name)
                self.assertGreater(shown, 0, name)

    def test_port_follows_the_link(self):
        cable, = self.lab.cables
        cable.pull()
        self.a.wait_for_file(f"{SYSFS}/ports/1/state", "DOWN", 15)
        cable.plug()
        self.a.wait_for_file(f"{SYSFS}/ports/1/state", "ACTIVE", 15)
        self.b.wait_for_file("/sys/class/net/eth0/operstate", "^up$", 15)
        self.assert_connects()


class PortSpace(Cxgb4Test):
    """Without iwpmd, stock lets the host's stack and the adapter use one port at once."""

    runs_on = "verbena",

    def test_listener_takes_its_port_from_the_host(self):
        port = Server(self.a).port
        self.assertIn("in use", self.a.run(f"busybox nc -l -p {port}", 10, check=False).output)
