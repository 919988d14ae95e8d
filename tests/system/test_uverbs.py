# SPDX-License-Identifier: GPL-2.0
"""User access: the interface's edges, limits and their reasons, death and removal.

Most tests run the scenario of the same name in uverbs/*.c.
"""

import json
import re
import signal

from guests import GuestConfig, HcaConfig, compile_program

from .harness import GuestTest
from .lone_guest import ADDRESS, add_lone_rxe

SOURCES = [f"tests/system/uverbs/{name}.c"
           for name in ("check", "abi", "events", "memory", "objects")]
I386_FLAGS = ["-m32", "-static", "-nostdlib", "-ffreestanding", "-fno-pie",
              "-fno-stack-protector", "-I/usr/include/x86_64-linux-gnu"]
TRACING = "/sys/kernel/debug/tracing"
CGROUP = "/sys/fs/cgroup/limited"


class UserAccess(GuestTest):
    """After each test the device must have no user object left, and no page may be pinned."""

    stacks = (GuestConfig(cpus=2, append="slub_debug=FZP"),)

    def prepare(self):
        type(self).program = compile_program(*SOURCES, flags=["-libverbs", "-pthread"])
        add_lone_rxe(self.a)
        self.a.run(f"""
            echo 1 >{TRACING}/events/rdma/ib_refusal/enable
            mount -t cgroup2 cgroup2 /sys/fs/cgroup &&
            echo +rdma +memory >/sys/fs/cgroup/cgroup.subtree_control && mkdir {CGROUP}""")
        type(self).idle = self.resources()

    def tearDown(self):
        self.expect_nothing_left()

    def resources(self):
        summary, = json.loads(self.a.run("rdma -j resource show rxe0").stdout)
        return {kind: summary[kind] for kind in ("ctx", "pd", "cq", "qp", "srq", "mr")}

    def pinned_pages(self):
        counts = dict(map(str.split, self.a.read("/proc/vmstat").splitlines()))
        return int(counts["nr_foll_pin_acquired"]) - int(counts["nr_foll_pin_released"])

    def expect_nothing_left(self):
        self.assertEqual(self.resources(), self.idle)
        self.assertEqual(self.a.read("/sys/module/ib_uverbs/refcnt"), self.users_of_uverbs())
        self.a.wait_until(lambda: not self.pinned_pages(), "no page to be pinned", 20)

    def users_of_uverbs(self):
        """Its reference count when no file is open."""
        users = re.search(r"^ib_uverbs \d+ \d+ (\S+)", self.a.read("/proc/modules"), re.M)
        return f"{users[1].count(',')}\n"

    def scenario(self, name):
        return self.a.run([self.program, name], timeout=240)

    def start(self, name):
        process = self.a.start([self.program, name])
        process.wait_for_output("^ready$")
        return process

    def refusals(self, command, check=True):
        """What the tracepoint records while a shell command runs."""
        self.a.run(f": >{TRACING}/trace; {command}", check=check)
        return [line for line in self.a.run(f"cat {TRACING}/trace").stdout.splitlines()
                if not line.startswith("#")]

    def expect_reasons(self, command, *reasons, check=True):
        """Each is traced at once, and logged as soon as the rate limit allows."""
        traced = "\n".join(self.refusals(command, check))
        for reason in reasons:
            self.assertRegex(traced, reason)

        def logged():
            if all(re.search(reason, "\n".join(self.a.kernel_log())) for reason in reasons):
                return True
            self.a.run("sleep 5; " + command, check=check)

        self.a.wait_until(logged, "the reasons in the log", 90)

    def remove_device(self):
        """The programs that hold it never exit by themselves, so any return is in time."""
        self.a.run("rdma link delete rxe0", timeout=30)
        self.a.run("! test -e /dev/infiniband/uverbs0")

    # The interface

    def test_nodes(self):
        facts = self.a.run("""
            stat -c '%F %a %Hr:%Lr' /dev/infiniband/uverbs0
            modinfo -F alias ib_uverbs
            cd /sys/class/infiniband_verbs
            cat abi_version uverbs0/ibdev uverbs0/abi_version""").stdout
        self.assertEqual(facts.splitlines(), ["character special file 666 231:192",
                                              "rdma-client-uverbs", "6", "rxe0", "2"])

    def test_more_devices_than_fixed_numbers(self):
        self.a.run(r"""
            seq 32 | sed 's/.*/link add many& group 7 up type dummy/' | ip -batch - &&
            seq 32 | sed 's/.*/link add rxe& type rxe netdev many&/' | rdma -b -""")
        self.assertEqual(self.a.read("/sys/class/infiniband_verbs/uverbs31/dev"), "231:223\n")
        self.assertRegex(self.a.read("/sys/class/infiniband_verbs/uverbs32/dev"), r"^(?!231)\d+:0")
        self.assertIn("PORT_ACTIVE", self.a.run("ibv_devinfo -d rxe32").stdout)
        self.a.run("ip link delete group 7")
        self.a.wait_until(lambda: self.a.run("ls /sys/class/infiniband").stdout == "rxe0\n",
                          "the devices to go")

    def test_plain_commands(self):
        self.scenario("plain_commands")

    def test_extended_commands(self):
        self.scenario("extended_commands")

    def test_ioctls(self):
        self.scenario("ioctls")

    def test_not_offered(self):
        self.scenario("not_offered")

    def test_responses(self):
        self.scenario("responses")

    def test_mappings(self):
        self.scenario("mappings")

    def test_32_bit_caller(self):
        self.a.run([compile_program("tests/system/uverbs/i386.c", flags=I386_FLAGS)])

    def test_credentials(self):
        self.scenario("credentials")

    def test_unprivileged(self):
        self.scenario("unprivileged")

    def test_gids_of_own_namespace_only(self):
        self.a.run("""
            ip netns add box && ip link add inner link lone netns box type macvlan &&
            ip -n box address add 10.7.0.1/24 dev inner && ip -n box link set inner up""")
        self.addCleanup(self.a.run, "ip -n box link delete inner && ip netns delete box")

        def inside():
            return self.a.run(["ip", "netns", "exec", "box", self.program, "list_gids"]).stdout

        self.a.wait_until(lambda: "10.7.0.1" in inside(), "the namespace's GID", 30)
        outside = self.scenario("list_gids").stdout.split()
        self.assertIn("::ffff:" + ADDRESS, outside)
        self.assertFalse(set(outside) & set(inside().split()))

    # Objects

    def test_handles(self):
        self.scenario("handles")

    def test_in_use(self):
        self.scenario("in_use")

    def test_destroy_against_use(self):
        self.scenario("destroy_against_use")

    def test_size_limits(self):
        self.scenario("size_limits")

    def test_group_limit(self):
        self.scenario("group_limit")

    def test_bad_memory(self):
        self.scenario("bad_memory")

    def test_rings_are_charged(self):
        self.a.run(f"echo $$ >{CGROUP}/cgroup.procs; {self.program} rings_are_charged")

    def test_fork_keeps_pages(self):
        self.scenario("fork_keeps_pages")

    def test_reregistration(self):
        self.scenario("reregistration")

    def test_completion_events(self):
        self.scenario("completion_events")

    def test_async_events(self):
        self.scenario("async_events")

    def test_channel_outlives_context(self):
        self.scenario("channel_outlives_context")

    def test_kill_leaves_nothing(self):
        holder = self.start("hold_everything")
        held = {kind: count - self.idle[kind] for kind, count in self.resources().items()}
        self.assertEqual(held, dict(ctx=1, pd=1, cq=1, qp=3, srq=1, mr=1))
        self.a.wait_until(lambda: self.pinned_pages() == 256, "the pins to be counted", 20)
        self.assertEqual(holder.stop(signal.SIGKILL).status, 137)

    # Reasons

    def test_healthy_programs_are_refused_nothing(self):
        self.assertEqual(self.refusals(f"ibv_devinfo -v && {self.program} fork_keeps_pages"), [])

    def test_memlock_reason(self):
        self.expect_reasons(f"{self.program} memlock",
                            r"check.*reg_mr.*length 1048576 .*RLIMIT_MEMLOCK.* 64 KiB")

    def test_cgroup_reason(self):
        self.a.run(f"echo rxe0 hca_handle=1 hca_object=2 >{CGROUP}/rdma.max")
        self.expect_reasons(f"echo $$ >{CGROUP}/cgroup.procs; {self.program} cgroup_limits",
                            r"check.*alloc_pd.*hca_object", r"check.*hca_handle")
        self.assertIn("rxe0 hca_handle=0 hca_object=0", self.a.read(f"{CGROUP}/rdma.current"))

    def test_inline_reason(self):
        self.expect_reasons(f"{self.program} oversized_inline",
                            r"check.*create_qp.*max_inline_data 100000 .*limit of \d+")

    def test_missing_grh_reason(self):
        self.expect_reasons("""
            ibv_rc_pingpong -e & server=$!
            until ibv_rc_pingpong -e 127.0.0.1 2>&1 | grep -qv "local address\\|connect to"; do
                kill -0 $server || break; sleep 0.2
            done
            ! wait $server""", r"ibv_rc_pingpong.*modify_qp.*GRH")

    # Removal

    def test_removal_under_asyncwatch(self):
        watcher = self.a.start(["ibv_asyncwatch"])
        watcher.wait_for_output("async event FD")
        self.a.run("ip link set lone down")
        watcher.wait_for_output(r"IBV_EVENT_PORT_ERR \(10\), port 1")
        self.a.run("ip link set lone up")
        watcher.wait_for_output(r"IBV_EVENT_PORT_ACTIVE \(9\), port 1")

        self.remove_device()
        self.assertEqual(watcher.wait(check=False).output.count("IBV_EVENT_DEVICE_FATAL"), 1)
        add_lone_rxe(self.a)

    def test_removal_under_blocked_read(self):
        holder = self.start("removal")
        self.remove_device()
        holder.wait_for_output("^revoked$")

        # The old descriptors must not reach a new device with the same number.
        self.a.run("rmmod rdma_rxe")
        add_lone_rxe(self.a)
        holder.signal(signal.SIGUSR1)
        holder.wait()

    def test_removal_during_fault(self):
        holder = self.start("removal_during_fault")
        self.remove_device()
        holder.wait()
        add_lone_rxe(self.a)

    def test_removal_under_churn(self):
        for _ in range(3):
            churner = self.start("removal_under_churn")
            self.remove_device()
            churner.wait()
            add_lone_rxe(self.a)


class Bouncing(GuestTest):
    stacks = GuestConfig(hca=HcaConfig("mlx4"), append="swiotlb=force"), "stock"

    def test_deregistering_writes_nothing(self):
        self.a.add_rdma()
        self.a.run([compile_program(*SOURCES, flags=["-libverbs", "-pthread"]),
                    "deregistering_writes_nothing"])
