# SPDX-License-Identifier: GPL-2.0
"""ib_core's sysfs and netlink, as iproute2 and udev use them, beside stock's."""

import json
import re

from guests import compile_program

from .harness import GuestTest

DEVICE = "/sys/class/infiniband/rxe0"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups "


def rdma(guest, arguments, prefix=""):
    return json.loads(guest.run(f"{prefix}rdma -j {arguments}").stdout)


def names(guest, prefix=""):
    return [device["ifname"] for device in rdma(guest, "dev", prefix) if device]


class CoreTest(GuestTest):
    def prepare(self):
        for guest in self.guests:
            guest.add_rxe()

    def refused(self, command, words):
        result = self.a.run(command, check=False)
        self.assertNotEqual(result.status, 0, command)
        self.assertIn(words, result.output)


class Sysfs(CoreTest):
    def test_has_the_files_of_stock(self):
        # Table entries are many, and the counters are each provider's own.
        listing = (f"cd {DEVICE} && find . -name '[0-9]*' -type f -o -path ./power -prune "
                   "-o -path '*/hw_counters/*' -o -printf '%p %m\\n'")
        ours, stock = (set(guest.run(listing).stdout.splitlines()) for guest in self.guests)
        self.assertGreater(len(stock), 20)
        self.assertEqual(stock - ours, set())

    def test_files_read_as_on_stock(self):
        for name in ("node_type", "fw_ver", "uevent", "ports/1/state", "ports/1/phys_state",
                     "ports/1/rate", "ports/1/link_layer", "ports/1/lid", "ports/1/sm_lid",
                     "ports/1/sm_sl", "ports/1/lid_mask_count", "ports/1/cap_mask",
                     "ports/1/pkeys/0", "ports/1/gids/9", "ports/1/gid_attrs/types/1",
                     "ports/1/gid_attrs/ndevs/1"):
            self.assertEqual(*(guest.read(f"{DEVICE}/{name}") for guest in self.guests), name)
        self.assertRegex(self.a.read(f"{DEVICE}/node_guid"), r"^([0-9a-f]{4}[:\n]){4}$")
        self.refused(f"cat {DEVICE}/ports/1/gid_attrs/types/9", "Invalid argument")

    def test_gids_lie_as_on_stock(self):
        for guest in self.guests:
            gids = guest.gids()
            self.assertEqual((gids[guest.ipv4], gids[guest.ipv6]), (1, 2))
            self.assertTrue(guest.read(f"{DEVICE}/ports/1/gids/0").startswith("fe80:"))

    def test_description_stays_text(self):
        self.a.run(f"echo 'rack 4 %s' > {DEVICE}/node_desc")
        self.refused(f"/usr/bin/printf 'a\\nb' > {DEVICE}/node_desc", "Invalid argument")
        self.refused(f"/usr/bin/printf %065d 0 > {DEVICE}/node_desc", "Invalid argument")
        self.assertEqual(self.a.read(f"{DEVICE}/node_desc"), "rack 4 %s\n")
        self.assertRegex("\n".join(self.a.kernel_log()),
                         r"rxe0: printf\[\d+\]: modify_device refused .* 65 is above .* 64")

    def test_address_returns_to_its_index(self):
        self.a.run(f"ip address del {self.a.ipv4}/24 dev eth0")
        self.assertNotIn(self.a.ipv4, self.a.gids())
        self.a.run(f"ip address add {self.a.ipv4}/24 dev eth0")
        self.assertEqual(self.a.gids()[self.a.ipv4], 1)


class Netlink(CoreTest):
    def test_answers_as_stock_does(self):
        own = ("node_guid", "sys_image_guid", "caps", "ifindex", "netdev_index")
        for arguments in ("-d dev", "-d link", "link show rxe0/1"):
            ours, stock = ([{key: key in own or value for key, value in row.items()}
                            for row in rdma(guest, arguments)] for guest in self.guests)
            self.assertEqual(ours, stock, arguments)
        self.assertEqual(*(guest.run("rdma system").stdout for guest in self.guests))

    def test_lists_a_programs_objects(self):
        seen = []
        for guest in self.guests:
            server = guest.start("exec ibv_srq_pingpong -d rxe0 -g 1 -e -q 3 -r 16")
            guest.wait_for_port(18515, server)
            rows = {kind: [row for row in rdma(guest, f"resource show {kind}")
                           if row.get("pid") == server.pid]
                    for kind in ("pd", "cq", "qp", "mr", "srq", "ctx")}
            seen.append({kind: [sorted(row) for row in rows[kind]] for kind in rows})

            qp = rows["qp"][1]
            self.assertEqual((qp["type"], qp["state"], qp["comm"], qp["pdn"]),
                             ("RC", "INIT", "ibv_srq_pingpon", rows["pd"][0]["pdn"]))
            self.assertEqual(rdma(guest, f"resource show qp link rxe0/1 lqpn {qp['lqpn']}"), [qp])
            self.assertEqual(rows["srq"][0]["lqpn"], [f"{qp['lqpn'] - 1}-{qp['lqpn'] + 1}"])
            self.assertEqual(rdma(guest, "resource")[0]["srq"], 1)
            self.assertNotIn("rkey", rdma(guest, "resource show mr", NOBODY)[0])
            if guest is self.a:
                # Stock lists them in a container too, without their owners.
                self.assertEqual(guest.run("unshare -pf rdma resource show qp").stdout, "")
            server.stop()
        self.assertEqual(*seen)

    def test_lists_more_objects_than_fit_a_message(self):
        server = self.a.start("exec ibv_srq_pingpong -d rxe0 -g 1 -e -q 250 -r 250")
        self.a.wait_for_port(18515, server)
        text = self.a.run("rdma resource show qp").stdout
        numbers = re.findall(r"lqpn (\d+) .*type RC", text)
        self.assertEqual((len(numbers), len(set(numbers))), (250, 250))

    def test_counters_agree_with_sysfs(self):
        counters = rdma(self.a, "statistic show link rxe0/1")[0]
        files = self.a.run(f"ls {DEVICE}/ports/1/hw_counters").stdout.split()
        self.assertEqual(set(counters) - {"ifname", "port"}, set(files) - {"lifespan"})
        self.assertLessEqual(set(rdma(self.b, "statistic show link rxe0/1")[0]), set(counters))
        self.a.run("rdma statistic qp show && rdma statistic qp mode")

    def test_udev_renames_a_device(self):
        self.a.run("/lib/udev/rdma_rename rxe0 NAME_GUID")
        name, = names(self.a)
        self.assertRegex(name, "^rocex[0-9a-f]{16}$")
        self.assertIn(name, self.a.run("ibv_devices").stdout)
        self.assertEqual(self.a.read("/sys/class/infiniband_verbs/uverbs0/ibdev"), name + "\n")
        self.refused(f"rdma dev set {name} name a/b", "cannot have /")
        self.a.run(f"rdma dev set {name} name rxe0")

    def test_links_come_and_go(self):
        self.a.run("ip link add spare type dummy")
        self.refused("rdma link add rxe0 type rxe netdev spare", "another device has that name")
        self.refused("rdma link add x type rxe netdev nothing", "no such interface")
        self.refused("rdma link add x type nothing netdev spare", "no provider of type nothing")
        self.refused(NOBODY + "rdma link add x type rxe netdev spare", "CAP_NET_ADMIN")
        self.refused(NOBODY + "rdma link delete rxe0", "CAP_NET_ADMIN")

        self.a.run("rdma link add first type rxe netdev spare && rdma link delete first && "
                   "rdma link add second type rxe netdev spare")
        self.assertEqual(names(self.a), ["rxe0", "second"])
        self.a.run("ip link delete spare")
        self.a.wait_until(lambda: names(self.a) == ["rxe0"], "the device to go with its netdev")

    def on_modprobe(self, command):
        """Have the kernel run a command in place of modprobe."""
        setting = "/proc/sys/kernel/modprobe"
        self.addCleanup(self.a.run, f"echo {self.a.read(setting).strip()} >{setting}")
        self.a.run(f"printf '#!/bin/sh\\n{command}\\n' >/tmp/loader && chmod +x /tmp/loader && "
                   f"echo /tmp/loader >{setting}")

    def test_an_interface_can_go_while_a_module_loads(self):
        self.a.run("ip link add spare type dummy")
        self.on_modprobe("ip link delete spare")
        self.refused("rdma link add x type nothing netdev spare", "no such interface")

    def test_a_device_can_go_while_a_module_loads(self):
        ask = compile_program("tests/system/ask_chardev.c"), rdma(self.a, "dev")[0]["ifindex"]
        self.assertEqual(self.a.run(ask).stdout, "Operation not supported\n")
        self.addCleanup(self.a.add_rxe)
        self.on_modprobe("rdma link delete rxe0")
        self.assertEqual(self.a.run(ask).stdout, "Invalid argument\n")
        self.assertEqual(names(self.a), [])


class Namespaces(CoreTest):
    INSIDE = "ip netns exec box "

    def set_mode(self, mode):
        # A deleted namespace lingers for a moment.
        self.a.wait_until(lambda: not self.a.run(f"rdma system set netns {mode}",
                                                 check=False).status, f"{mode} mode")

    def test_shared_device_shows_each_namespace_its_own_gids(self):
        self.a.run("ip netns add box && ip link add link eth0 name vlan5 type vlan id 5 && "
                   "ip link set vlan5 netns box && ip -n box address add 10.5.0.1/24 dev vlan5")
        table = f"sh -c 'cat {DEVICE}/ports/1/gids/[0-9]'"
        inside, outside = (set(self.a.run(prefix + table).stdout.split())
                           for prefix in (self.INSIDE, ""))
        self.assertEqual(inside - outside, {"0000:0000:0000:0000:0000:ffff:0a05:0001"})
        self.assertEqual(len(inside), 2)

        self.assertEqual(names(self.a, self.INSIDE), ["rxe0"])
        self.refused("rdma system set netns exclusive", "other network namespaces exist")
        self.refused("rdma dev set rxe0 netns box", "netns exclusive")
        self.a.run("ip netns delete box")

    def test_exclusive_device_moves_and_comes_home(self):
        self.set_mode("exclusive")
        self.a.run("ip netns add box")
        self.assertEqual(names(self.a, self.INSIDE), [])

        self.a.run("rdma dev set rxe0 netns box")
        self.assertEqual((names(self.a), names(self.a, self.INSIDE)), ([], ["rxe0"]))
        self.assertEqual(self.a.run("ls /sys/class/infiniband").stdout, "")
        self.assertIn("PORT_ACTIVE", self.a.run(self.INSIDE + "ibv_devinfo").stdout)

        self.a.run("ip netns delete box")
        self.a.wait_for_file(f"{DEVICE}/ports/1/state", "ACTIVE")
        self.set_mode("shared")
