# SPDX-License-Identifier: GPL-2.0
"""One QEMU process: its command line, its life and its monitor."""

import contextlib
import functools
import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import host
from .config import GuestConfig
from .errors import GuestDied, GuestError
from .kernel import Kernel

# QEMU 7.2 emulates cmpxchg16b wrongly, and is slow at what a richer model
# would make the guest use: AVX, carry-less multiplication, `rep movsb`, SMAP.
EMULATED_CPU = "qemu64,cx16=off,svm=off,+popcnt,+rdrand,+rdtscp"

COMMAND_LINE = " ".join([
    "console=ttyS0 loglevel=5 log_buf_len=4M printk.devkmsg=on",
    # A crash ends QEMU at once, and an NMI shows where a guest hangs.
    "panic=-1 oops=panic unknown_nmi_panic",
    # The kernel's checks of its timers fail when the host is busy.
    "no_timer_check tsc=reliable",
    # What costs time under emulation and has no bearing on RDMA.
    "mitigations=off init_on_alloc=0 audit=0 lsm=capability cryptomgr.notests",
    "initcall_blacklist=jent_mod_init,bpf_dummy_struct_ops_init,"
    "bpf_tcp_ca_kfunc_init",
    "dummy.numdummies=0",
])
BARE_MACHINE = ["-nodefaults", "-no-user-config", "-no-reboot",
                "-display", "none", "-nic", "none",
                "-machine", "q35,sata=off,smbus=off,smm=off,vmport=off,"
                            "i8042=off"]


def _escape(path: Path) -> str:
    return str(path).replace(",", ",,")


def _program() -> list[str]:
    return [host.which("qemu-system-x86_64"), *BARE_MACHINE]


def _attachment(config: GuestConfig, proxy: socket.socket, qtest: socket.socket) -> list[str]:
    """What plugs a model in; tests/models/lib/proxy.c is the other side."""
    return ["-object", f"memory-backend-memfd,id=ram,size={config.memory_mib}M,share=on",
            "-machine", "memory-backend=ram",
            "-device", f"x-pci-proxy-dev,id=hca,fd={proxy.fileno()}",
            "-chardev", f"socket,id=qtest,fd={qtest.fileno()}",
            "-object", "qtest,id=interrupts,chardev=qtest,log=none"]


@functools.cache
def kvm_works(kernel: Kernel) -> bool:
    """/dev/kvm can exist and still fail, so boot once a boot of the host."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False

    def trial(directory: Path) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            console = subprocess.run(
                host.mortal(*_program(), "-accel", "kvm", "-cpu", "host", "-m", "256",
                            "-serial", "stdio", "-kernel", kernel.image,
                            "-append", COMMAND_LINE), timeout=5,
                stdin=subprocess.DEVNULL, capture_output=True).stdout
            if b"Unable to mount root fs" in console:
                (directory / "works").touch()

    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return (host.cached(f"kvm/{boot}", trial) / "works").exists()


def accelerator(kernel: Kernel) -> str:
    choice = os.environ.get("VERBENA_ACCEL")
    if choice and choice not in ("kvm", "tcg"):
        raise GuestError(f"VERBENA_ACCEL is '{choice}', not kvm or tcg")
    return choice or ("kvm" if kvm_works(kernel) else "tcg")


class Qemu:
    def __init__(self, kernel: Kernel, config: GuestConfig, directory: Path,
                 share: Path,
                 nics: Sequence[tuple[str, str, socket.socket]],
                 model: tuple[socket.socket, socket.socket] | None = None) -> None:
        """Boot directory/initramfs. A NIC is its name, MAC and cable end, and
        a model is what Hca.launch() returns.
        """
        self.agent, agent_end = socket.socketpair()
        monitor, monitor_end = socket.socketpair()
        self._directory = directory
        self._monitor = monitor.makefile("rw")
        self._monitor_lock = threading.Lock()
        self._greeted = False
        monitor.settimeout(60)
        monitor.close()

        # The proxy cannot serve two CPUs at once.
        accel = "tcg,thread=single" if model else accelerator(kernel)
        argv = [
            *_program(), "-accel", accel,
            "-cpu", "host" if accel == "kvm" else EMULATED_CPU,
            "-smp", str(config.cpus), "-m", str(config.memory_mib),
            "-kernel", str(kernel.image),
            "-initrd", str(directory / "initramfs"),
            "-append", f"{COMMAND_LINE} {config.append}",
            "-chardev", f"file,id=tty,path={_escape(directory / 'console')}",
            "-serial", "chardev:tty",
            "-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}",
            "-mon", "monitor,mode=control",
            "-chardev", f"socket,id=agent,fd={agent_end.fileno()}",
            "-device", "virtio-serial-pci,max_ports=2",
            "-device", "virtserialport,chardev=agent,nr=1",
        ]
        for tag, path, writable in (("host", Path("/"), False),
                                    ("checkout", host.ROOT, False),
                                    ("share", share, True)):
            argv += ["-virtfs", f"local,path={_escape(path)},mount_tag={tag},"
                     "security_model=none,multidevs=remap,"
                     f"readonly={'off' if writable else 'on'}"]
        for name, mac, end in nics:
            argv += ["-netdev", f"socket,id={name},fd={end.fileno()}",
                     "-device", f"virtio-net-pci,netdev={name},mac={mac},"
                     "romfile=,rx_queue_size=1024"]

        ends = [agent_end, monitor_end, *(end for _, _, end in nics)]
        if model:
            argv += _attachment(config, *model)
            ends += model
        self._process = host.spawn([*argv, *config.qemu_args], directory / "qemu.log", ends,
                                   config.qemu_fds)

    @property
    def pid(self) -> int:
        return self._process.pid

    def console(self) -> str:
        """The serial console, followed by QEMU's own messages."""
        files = (self._directory / name for name in ("console", "qemu.log"))
        return "".join(path.read_text(errors="replace")
                       for path in files if path.exists())

    def command(self, command: str, /, **arguments: object) -> object:
        """Run a command of the QEMU Machine Protocol."""
        with self._monitor_lock:
            if not self._greeted:
                self._exchange("qmp_capabilities", {})
                self._greeted = True
            return self._exchange(command, arguments)

    def _exchange(self, command: str, arguments: dict[str, object]) -> object:
        with contextlib.suppress(OSError):
            print(json.dumps({"execute": command, "arguments": arguments}),
                  file=self._monitor, flush=True)
            for reply in map(json.loads, self._monitor):
                if "return" in reply:
                    return reply["return"]
                if "error" in reply:
                    raise GuestError(f"QEMU refused {command}: "
                                     f"{reply['error']['desc']}")
        raise GuestDied(f"QEMU did not answer {command}")

    @contextlib.contextmanager
    def rebooting(self) -> Iterator[None]:
        """Resets the machine, and leaves it stopped. At any other time a reset ends QEMU."""
        self.command("stop")
        self.command("set-action", reboot="reset")
        self.command("system_reset")
        yield
        self.command("set-action", reboot="shutdown")

    def crash(self) -> None:
        """Make the kernel panic, so that the console shows where it was."""
        with contextlib.suppress(GuestError, subprocess.TimeoutExpired):
            self.command("inject-nmi")
            self._process.wait(10)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._monitor.close()
