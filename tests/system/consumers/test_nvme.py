# SPDX-License-Identifier: GPL-2.0
"""NVMe over Fabrics, with Verbena as the host and as the target."""

import contextlib
import hashlib

from .base import ConsumerTest, OnCxgb4, OnInfiniBand, OnMlx4, load, unload

TARGET = "/sys/kernel/config/nvmet"
CONTROLLER = "/sys/class/nvme/nvme0"
DISK = "/dev/nvme0n1"
SIZE = 4 << 20
FIO = (f"fio --name=verify --filename={DISK} --ioengine=libaio --direct=1 --iodepth=8 "
       "--rw=randwrite --bsrange=4k-256k --verify=crc32c --verify_fatal=1 --verify_state_save=0")


class Nvme:
    @contextlib.contextmanager
    def connected(self, target, host, keep_alive=60):
        load(target, "nvmet_rdma")
        load(host, "nvme_rdma")
        target.run(f"""set -e
            truncate -s {SIZE} /tmp/disk
            [ -e {TARGET} ] || mount -t configfs configfs /sys/kernel/config
            cd {TARGET}
            mkdir subsystems/test subsystems/test/namespaces/1 ports/1
            echo 1 >subsystems/test/attr_allow_any_host
            cd {TARGET}/subsystems/test/namespaces/1
            echo /tmp/disk >device_path; echo 1 >buffered_io; echo 1 >enable
            cd {TARGET}/ports/1
            echo rdma >addr_trtype; echo ipv4 >addr_adrfam; echo 4420 >addr_trsvcid
            echo {self.address(target)} >addr_traddr
            ln -s {TARGET}/subsystems/test subsystems""")
        host.run(f"echo transport=rdma,traddr={self.address(target)},trsvcid=4420,nqn=test,"
                 f"keep_alive_tmo={keep_alive},reconnect_delay=1 >/dev/nvme-fabrics")
        host.wait_for_file("/sys/block/nvme0n1/size", f"^{SIZE // 512}$", 60)
        yield
        host.run(f"[ ! -e {CONTROLLER} ] || echo 1 >{CONTROLLER}/delete_controller")
        target.run(f"cd {TARGET} && rm -f /tmp/disk ports/1/subsystems/test && "
                   "rmdir ports/1 subsystems/test/namespaces/1 subsystems/test")
        if self.a is host:
            unload(host, "nvme_rdma")
        else:
            unload(target, "nvmet_rdma")

    def verify(self, target, host):
        before = len(host.kernel_log())
        with self.connected(target, host):
            self.assertRegex(host.run(FIO, 300).stdout, r"(?s)err= 0.*READ:.*WRITE:")
            # fio would miss a fault that writing and reading have in common.
            content, path = self.random_file("blocks", 1 << 20)
            host.run(f"dd if={path} of={DISK} bs=1M oflag=direct")
            self.assertEqual(target.run("head -c 1M /tmp/disk | md5sum").stdout.split()[0],
                             hashlib.md5(content).hexdigest())
            self.assertNotIn("error recovery", "\n".join(host.kernel_log()[before:]))

    def test_as_host(self):
        self.verify(self.b, self.a)

    def test_as_target(self):
        self.verify(self.a, self.b)


class Upsets(Nvme):
    def wait_for_writes(self, host):
        def written():
            return int(host.read("/sys/block/nvme0n1/stat").split()[4])

        before = written()
        host.wait_until(lambda: written() > before, "a write")

    def reconnect(self, target, host):
        with self.connected(target, host, keep_alive=5):
            fio = host.start(f"rm -f /tmp/enough; until [ -e /tmp/enough ]; do "
                             f"{FIO} --size=2m --loops=2 || exit; done")
            self.wait_for_writes(host)
            self.lab.cables[0].pull()
            host.wait_for_file(f"{CONTROLLER}/state", "^connecting$")
            self.lab.cables[0].plug()
            host.wait_for_file(f"{CONTROLLER}/state", "^live$")
            host.run("touch /tmp/enough")
            self.assertRegex(fio.wait(300).stdout, r"(?s)err= 0.*READ:.*WRITE:")

    def test_host_reconnects_after_a_pulled_cable(self):
        self.reconnect(self.b, self.a)


class NvmeOnRxe(Upsets, ConsumerTest):
    def test_target_is_reconnected_to_after_a_pulled_cable(self):
        self.reconnect(self.a, self.b)

    def test_the_device_can_be_removed_under_either_end(self):
        for target, host in self.both_ways():
            with self.connected(target, host):
                writer = host.start(f"while dd if=/dev/zero of={DISK} bs=256k count=16 "
                                    "oflag=direct conv=nocreat; do :; done")
                self.wait_for_writes(host)
                self.a.run("rdma link delete rxe0", 60)
                host.run(f"[ ! -e {CONTROLLER} ] || echo 1 >{CONTROLLER}/delete_controller")
                self.assertRegex(writer.wait().stderr, "error|No such")
            self.a.add_rxe()


class NvmeOnMlx4(OnMlx4, Upsets, ConsumerTest):
    pass


class NvmeOnCxgb4(OnCxgb4, Upsets, ConsumerTest):
    pass


class NvmeOnInfiniBand(OnInfiniBand, Nvme, ConsumerTest):
    pass
