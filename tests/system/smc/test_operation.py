# SPDX-License-Identifier: GPL-2.0
"""Netlink, smc_diag and the sysctls: ours against a stock guest's, and what each setting does."""

import contextlib
import struct

from guests import GuestConfig

from . import base, netlink
from .base import EID, act, await_pause, new_port, resume, serve, smcctl
from .netlink import ask, dump, shape

CONNINFO, LGRINFO = 1, 2
IN_NEW_NAMESPACE = "unshare", "-n"
AS_NOBODY = "setpriv", "--reuid=65534"


def growth(before, after):
    if isinstance(after, dict):
        return {name: growth(before[name], after[name]) for name in after}
    return after - before


def without(reply, *names):
    return {name: without(value, *names) if isinstance(value, dict) else value
            for name, value in reply.items() if name not in names}


class Operation(base.SmcTest):
    # Guests of their own, since other tests' link groups would show in the replies.
    stacks = GuestConfig("verbena", append=f"smc.ueid={EID.lower()}"), "stock"
    maxDiff = None

    def assert_alike(self, *requests, **options):
        ours, stock = (ask(guest, *requests, **options) for guest in self.guests)
        self.assertEqual(list(zip(requests, ours)), list(zip(requests, stock)))
        return ours

    @contextlib.contextmanager
    def held_open(self, server, client, **options):
        script = "exchange 30000 30000 10000; pause; sums; close"
        ends = self.connect(server, client, script, script, **options)
        await_pause(*ends)
        yield self.port
        resume(*ends)
        self.assert_same_data(*ends)

    @contextlib.contextmanager
    def each_way_open(self):
        """Each guest has a server's end and a client's. Gives the ports that they serve."""
        with self.held_open(self.a, self.b) as first, self.held_open(self.b, self.a) as second:
            yield first, second

    @contextlib.contextmanager
    def settings(self, guest, **values):
        old = {name: guest.read(f"/proc/sys/net/smc/{name}").strip() for name in values}
        guest.run(";".join(f"echo {new} >/proc/sys/net/smc/{name}" for name, new in values.items()))
        yield
        guest.run(";".join(f"echo {was} >/proc/sys/net/smc/{name}" for name, was in old.items()))

    def test_system_and_what_is_absent(self):
        for guest in self.guests:
            (system,) = dump(guest, "GET_SYS_INFO", "SYS_INFO")
            self.assertEqual(system["LOCAL_HOST"],
                             guest.read("/proc/sys/kernel/hostname").strip().ljust(32) + "\0")
        self.assertEqual(*(without(ask(guest, "GET_SYS_INFO")[0][1][0], "LOCAL_HOST")
                           for guest in self.guests))
        self.assert_alike("GET_LGR_SMCD", "GET_DEV_SMCD", "DUMP_SEID", "ENABLE_SEID",
                          "DISABLE_SEID")

    def test_eid_table(self):
        def change(verb, text):
            return f"{verb}_UEID", {"ENTRY": text.ljust(32)}

        replies = self.assert_alike(
            change("ADD", EID), change("ADD", "lower"), change("ADD", "-X"), change("ADD", "A B"),
            ("ADD_UEID", {"ENTRY": "UNPADDED"}), "ADD_UEID", change("REMOVE", "ABSENT"),
            *(change("ADD", text) for text in ("B", "C.1", "D" * 32, "FIFTH")), "DUMP_UEID",
            change("REMOVE", "C.1"), "DUMP_UEID", "FLUSH_UEID", "DUMP_UEID", change("ADD", EID))
        self.assertEqual(len(replies[11][1]), 4)

    def test_handshake_limit(self):
        self.assert_alike("DUMP_HS_LIMITATION", "ENABLE_HS_LIMITATION", "DUMP_HS_LIMITATION")
        self.assertEqual(self.a.read("/proc/sys/net/smc/limit_smc_hs"), "1\n")
        self.assert_alike("DUMP_HS_LIMITATION", wrapper=IN_NEW_NAMESPACE)
        self.assert_alike("DISABLE_HS_LIMITATION", "DUMP_HS_LIMITATION")

    def test_changes_need_privileges(self):
        replies = self.assert_alike("FLUSH_UEID", "ENABLE_HS_LIMITATION", "SMC_PNETID_FLUSH",
                                    "DUMP_UEID", "SMC_PNETID_GET", wrapper=AS_NOBODY)
        self.assertEqual([status for status, _ in replies], ["EPERM"] * 3 + ["ok"] * 2)

    def test_pnet_table(self):
        def add(name, **device):
            return "SMC_PNETID_ADD", {"NAME": name, **device}

        table = "SMC_PNETID_GET"
        replies = self.assert_alike(
            add(" net1 ", ETHNAME="eth0", IBNAME="rxe0", IBPORT=1), add("NET2", ETHNAME="eth0"),
            add("NET2", IBNAME="rxe0"), add("NET2", ETHNAME="eth0", IBNAME="later", IBPORT=2),
            add("NET3", ETHNAME="absent"), add("NET4"), add("a-b", ETHNAME="lo"),
            add("", ETHNAME="lo"), add("NET4", IBNAME="other", IBPORT=3), "SMC_PNETID_ADD", table,
            (table, {"NAME": "NET1"}), (table, {"NAME": "NONE"}), "GET_DEV_SMCR")
        self.assertEqual(len(replies[10][1]), 4)
        self.assertEqual(replies[-1][1][0]["DEV_SMCR"]["PORT"]["PNETID"], "NET1\0")
        self.assert_alike(table, add("INNER", ETHNAME="lo"), table, wrapper=IN_NEW_NAMESPACE)
        self.assert_alike(*[("SMC_PNETID_DEL", {"NAME": "NET1"})] * 2, "SMC_PNETID_DEL", table,
                          "SMC_PNETID_FLUSH", table)

    def test_container_has_settings_of_its_own(self):
        outside = ask(self.a, "DUMP_UEID", "DUMP_HS_LIMITATION", "SMC_PNETID_GET")
        changes = ["FLUSH_UEID", "ENABLE_HS_LIMITATION",
                   *(("SMC_PNETID_ADD", {"NAME": "N", "ETHNAME": f"e{n}"}) for n in range(129))]
        *changed, eids, table, named = ask(
            self.a, *changes, "DUMP_UEID", "SMC_PNETID_GET", ("SMC_PNETID_GET", {"NAME": "N"}),
            wrapper=("unshare", "--map-root-user", "--net"))
        self.assertEqual([status for status, _ in changed], ["ok"] * 130 + ["ENOSPC"])
        self.assertEqual((eids, len(table[1]), named), (("ok", []), 128, table))
        self.assertEqual(ask(self.a, "DUMP_UEID", "DUMP_HS_LIMITATION", "SMC_PNETID_GET"), outside)

    def test_groups_links_and_devices(self):
        with self.each_way_open():
            views = [ask(guest, "GET_LINK_SMCR")[0][1] for guest in self.guests]
            (devices,) = self.assert_alike("GET_DEV_SMCR")
            groups = [dump(guest, "GET_LGR_SMCR", "LGR_SMCR") for guest in self.guests]
            self.assertEqual(dump(self.a, "GET_LGR_SMCR", "LGR_SMCR", IN_NEW_NAMESPACE), [])
        self.assertEqual(devices[1][0]["DEV_SMCR"]["IS_CRIT"], 1)

        # By role, the group in use and the link that follows it.
        ours, stock = ({group["LGR_SMCR"]["ROLE"]: (group, link)
                        for group, link in zip(view[::2], view[1::2])
                        if group["LGR_SMCR"]["CONNS_NUM"]} for view in views)
        own = "ID", "NET_COOKIE", "BUF_TYPE", "PEER_HOST", "SNDBUF_ALLOC", "RMB_ALLOC"
        for role in 0, 1:
            (group, link), (stock_group, stock_link) = ours[role], stock[role]
            self.assertIn(group["LGR_SMCR"], groups[0])
            self.assertEqual((shape(group), shape(link)), (shape(stock_group), shape(stock_link)))
            self.assertEqual(without(group, *own), without(stock_group, *own))
            self.assertEqual(group["LGR_SMCR"]["V2_COMMON"]["PEER_HOST"],
                             dump(self.b, "GET_SYS_INFO", "SYS_INFO")[0]["LOCAL_HOST"])
            self.assertGreaterEqual(group["LGR_SMCR"]["RMB_ALLOC"], 65536)

            # The other end of our link tells the same, with the sides changed.
            mirror = dict(stock[1 - role][1]["LINK_SMCR"])
            for name in "GID", "UID":
                mirror[name], mirror[f"PEER_{name}"] = mirror[f"PEER_{name}"], mirror[name]
            self.assertEqual(link["LINK_SMCR"], mirror)

    def use_equal_buffers(self):
        """With the default, our first connections get more."""
        for guest in self.guests:
            self.enterContext(self.settings(guest, rmem=32768, wmem=32768))

    def test_statistics(self):
        self.use_equal_buffers()

        def read():
            return [dump(guest, "GET_STATS", "STATS")[0] for guest in self.guests]

        before = read()
        with self.each_way_open():
            after = read()
        self.assertEqual(*map(shape, after))
        # How the bytes fall into calls, and whether a buffer is at hand, is up to chance.
        chance = ("RX_CNT", "RXPLOAD_SIZE", "RX_RMB_STATS", "TX_RMB_STATS", "TX_RMB_USAGE",
                  "RX_RMB_USAGE")
        ours, stock = map(growth, before, after)
        self.assertEqual(without(ours, *chance), without(stock, *chance))
        smcr = ours["SMCR_TECH"]
        self.assertEqual([smcr[name] for name in ("CLNT_V2_SUCC", "SRV_V2_SUCC", "TX_BYTES",
                                                  "RX_BYTES")], [1, 1, 60002, 60002])
        for buffers in smcr["TX_RMB_STATS"], smcr["RX_RMB_STATS"]:
            self.assertEqual(buffers["ALLOC_CNT"] + buffers["REUSE_CNT"], 2)
        self.assertEqual(after[0]["SMCR_TECH"]["RX_RMB_USAGE"], 2 * 32768)
        self.assertEqual(dump(self.a, "GET_STATS", "STATS", IN_NEW_NAMESPACE)[0],
                         growth(after[0], after[0]))

    def test_fallback_statistics(self):
        # Each guest meets the same fallbacks in the same order.
        for kinds, address in ((("smc", "tcp"), "ipv4"), (("tcp", "smc"), "ipv4"),
                               (("smc6", "smc6"), "ipv6"), (("smc", "tcp"), "ipv4")):
            for server, client in self.each_as_server():
                port = new_port()
                served = serve(server, port, "accept; exchange 1 1", kinds[0])
                act(client, f"socket {kinds[1]}; connect {getattr(server, address)} {port};"
                            "exchange 1 1").wait()
                served.wait()
        ((_, replies),) = self.assert_alike("GET_FBACK_STATS")
        self.assertEqual((len(replies), replies[0]["FBACK_STATS"]["SRV_CNT"]), (4, 3))

    def test_diag(self):
        self.use_equal_buffers()

        def comparable(guest, port):
            entries = netlink.diag(guest, port)
            for entry in entries:
                self.assertIn(entry.pop("addresses"),
                              (["0.0.0.0"] * 2, [guest.ipv4, f"192.168.1.{3 - guest.number}"]))
                if CONNINFO in entry:
                    # The sizes, and all cursors but the two that are told to the peer lazily.
                    info = entry[CONNINFO]
                    entry[CONNINFO] = len(info), info[4:24], info[32:40], info[52:]
                    link = struct.unpack("B64sB40s40sB", entry[LGRINFO])
                    entry[LGRINFO] = link[:3], sorted(link[3:5]), link[5]
            return entries

        with self.each_way_open() as (served_by_a, served_by_b):
            for ours, stock in (served_by_a, served_by_b), (served_by_b, served_by_a):
                entries = comparable(self.a, ours)
                self.assertEqual(entries, comparable(self.b, stock))
                self.assertIn(LGRINFO, entries[0])

    def test_sysctl_values(self):
        script = """cd /proc/sys/net/smc; stat -c '%n %a' *; grep . *
            for file in *; do for value in -1 0 1 2 3 15 16 255 256 16383 16384 2000000000 x; do
                echo $value 2>/dev/null >$file; status=$?; mapfile -t now <$file
                echo $file $value $status $now
            done; done"""
        ours, stock = (guest.run([*IN_NEW_NAMESPACE, "bash", "-c", script]).stdout.splitlines()
                       for guest in self.guests)
        self.assertEqual(ours, stock)
        self.assertIn("rmem 16384 0 16384", ours)
        self.assertEqual(self.a.read("/proc/sys/net/smc/rmem"), "65536\n")

    def test_sysctls_size_the_buffers(self):
        with self.settings(self.a, wmem=20000, rmem=200000):
            for server, client in self.each_as_server():
                with self.held_open(server, client) as port:
                    infos = [netlink.diag(guest, port)[0][CONNINFO] for guest in self.guests]
                ours, stock = (struct.unpack_from("4x3I", info) for info in infos)
                self.assertEqual((ours, stock), ((32768, 262144, 65536), (65536, 65536, 262144)))

    def test_ueid_parameter(self):
        self.assertEqual(self.a.read("/sys/module/smc/parameters/ueid"), EID + "\n")
        self.assertEqual(self.a.run([*IN_NEW_NAMESPACE, smcctl(), "eid", "list"]).stdout,
                         EID + "\n")


class OperationAfterReload(base.SmcTest):
    stacks = Operation.stacks
    order = base.LAST

    def test_terms_of_a_new_link_group(self):
        self.a.run("rmmod smc_diag")
        self.a.wait_for_file("/sys/module/smc/refcnt", "^0$", 30)
        self.a.run("rmmod smc")
        self.assertIn("Invalid argument", self.a.run(["modprobe", "smc", "ueid=a_b"],
                                                     check=False).stderr)
        self.assertIn("starts with a letter or a digit", "".join(self.a.kernel_log()))
        self.a.run(["modprobe", "smc", 'ueid=" lab-1 , Lab.2"'])
        self.assertCountEqual(self.a.run([smcctl(), "eid", "list"]).stdout.split(),
                              [EID, "LAB-1", "LAB.2"])

        self.a.run("cd /proc/sys/net/smc; echo 20 >smcr_max_conns_per_lgr;"
                   "echo 1 >smcr_max_links_per_lgr")
        for server, client in self.each_as_server():
            self.transfer(server, client)
        terms = [group["V2"] for group in dump(self.b, "GET_LGR_SMCR", "LGR_SMCR")]
        self.assertEqual(terms.count({"DIRECT": 1, "MAX_CONNS": 20, "MAX_LINKS": 1}), 2)
        self.discard_guests()
