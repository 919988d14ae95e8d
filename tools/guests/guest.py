# SPDX-License-Identifier: GPL-2.0
"""One guest: booting it, running commands in it, and judging its health."""

import dataclasses
import ipaddress
import re
import shlex
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import host, initramfs, modules
from .cable import Interface
from .channel import Channel, Message
from .config import GuestConfig
from .errors import CommandFailed, GuestDied, GuestError, Timeout, tail
from .hca import Hca
from .kernel import Kernel, debian_kernel, find_kernel
from .log import KernelLog, without_guesses
from .process import TIMEOUT, Process
from .qemu import Qemu
from .watch import Watch

# A string goes to /bin/sh. A sequence of words is run as it is, and receives
# signals itself.
Command = str | Sequence[object]

BOOT_TIMEOUT = 300.0
PING_AFTER = 2.0


class Guest:
    qemu: Qemu
    _channel: Channel
    _tree: modules.ModuleTree

    def __init__(self, number: int, config: GuestConfig, watch: Watch,
                 scratch: Path) -> None:
        self.number = number
        self.name = chr(ord("a") + number - 1)
        self.config = config
        self.interfaces: list[Interface] = []
        # The guest counts as hung after so many seconds without an answer.
        self.patience = 45.0 * watch.slowness
        # Allocations are made to fail, so the stack traces that this brings are no fault.
        self.starved = False
        # A regular expression for kmemleak's reports of what Linux is known to lose.
        self.linux_leaks = ""
        self._watch = watch
        self._directory = scratch / self.name
        self._hca = config.hca and Hca(self, config.hca, self._directory)
        self._software_device = "rxe0"
        self._log = KernelLog()
        self._processes: list[Process] = []
        self._launched = False
        self._booted = False
        self._pinged = 0.0
        self._death: str | None = None

    def __str__(self) -> str:
        return f"guest {self.name} ({self.stack})"

    @property
    def stack(self) -> str:
        return self.config.stack

    @property
    def kernel(self) -> Kernel:
        return find_kernel(self.config.kernel)

    @property
    def hca(self) -> Hca:
        if not self._hca:
            raise GuestError(f"{self} has no adapter")
        return self._hca

    @property
    def rdma_device(self) -> str:
        return self._hca.kind.device if self._hca else self._software_device

    @property
    def ipv4(self) -> str:
        return self.interfaces[0].ipv4

    @property
    def ipv6(self) -> str:
        return self.interfaces[0].ipv6

    @property
    def alive(self) -> bool:
        return self._launched and not (self._death or self._channel.closed)

    @property
    def lockdep_is_spent(self) -> bool:
        """On a fault of Linux's own, which check() has let pass."""
        return self._log.lockdep_is_spent

    # Life

    def launch(self, share: Path) -> None:
        kernel = self.kernel
        self._directory.mkdir()
        self._tree = modules.assemble(kernel, self.stack, self._directory)
        virtio = [nic for nic in self.interfaces if not nic.port]
        (self._directory / "initramfs").write_bytes(initramfs.build(
            kernel, self._tree, f"{self.name}-{self.stack}", virtio))
        self.qemu = Qemu(
            kernel, self.config, self._directory, share,
            [(nic.name, nic.mac, nic.end) for nic in virtio],
            self._hca.launch() if self._hca else None)
        self._channel = Channel(self.qemu.agent, self._watch.changed,
                                self._log.add)
        self._launched = True
        self._watch.checks.append(self._check_alive)

    def wait_for_boot(self) -> None:
        # The agent speaks first: what is sent before it listens is dropped.
        if not self._watch.wait(lambda: self._log.lines, BOOT_TIMEOUT):
            self.qemu.crash()
            self._die(f"did not boot in {BOOT_TIMEOUT:g} s")
        self._booted = True

    def reboot(self) -> None:
        """Reset the guest without warning, and wait for it. Its commands count as killed."""
        self.check()
        self._booted = False
        with self.qemu.rebooting():
            self._channel.wait_for_silence()
            self._log.start_over()
            for process in self.take_processes():
                process.abandon()
            self.qemu.command("cont")
            self.wait_for_boot()

    def power_off(self) -> None:
        """Cut the power. The lab's other guests carry on."""
        if self._check_alive in self._watch.checks:
            self._watch.checks.remove(self._check_alive)
            self._death = f"{self} is powered off"
            self.qemu.kill()
        if self._hca:
            self._hca.stop()

    def _die(self, how: str) -> None:
        self.qemu.kill()
        self._death = (f"{self} {how}; its console ends:\n"
                       + tail(without_guesses(self.qemu.console()), 100))
        if self._hca and (obituary := self._hca.obituary()):
            self._death += f"\n{obituary}"
        raise GuestDied(self._death)

    def _check_alive(self) -> None:
        if self._death:
            raise GuestDied(self._death)
        if self._channel.closed:
            self._die("died")
        if self._hca and not self._hca.running:
            self._die("lost its adapter")
        if not self._booted:
            return
        now = time.monotonic()
        if self._pinged > self._channel.last_heard:
            if now - self._pinged > self.patience:
                self.qemu.crash()
                self._die(f"hung, with no answer for {self.patience:g} s")
        elif now - self._channel.last_heard > PING_AFTER:
            self._pinged = now
            self._channel.request(Message.SYNC)

    # Commands

    def start(self, command: Command, terminal: bool = False,
              on_output: Callable[[bytes], None] | None = None) -> Process:
        """Start a command as root, in the checkout's top directory."""
        if not isinstance(command, str):
            command = "exec " + shlex.join(map(str, command))
        process = self._request(
            Message.SPAWN_TERMINAL if terminal else Message.SPAWN, command,
            on_output)
        self._processes.append(process)
        return process

    def run(self, command: Command, timeout: float = TIMEOUT,
            check: bool = True) -> Process:
        """Run a command to its end. With check, it must give status 0."""
        return self.start(command).wait(timeout, check)

    def take_processes(self) -> list[Process]:
        """The commands started since the last call."""
        taken, self._processes = self._processes, []
        return taken

    def keep(self, process: Process) -> None:
        """Leave a command out of take_processes(), so that it outlives a test."""
        self._processes.remove(process)

    def read(self, path: str) -> str:
        """A file's text. This starts no process, so it suits polling."""
        return self._request(Message.READ, path).wait().stdout

    def _request(self, kind: Message, text: str = "",
                 on_output: Callable[[bytes], None] | None = None) -> Process:
        if self._death:
            raise GuestDied(self._death)
        return Process(self._channel, self._watch, str(self), kind, text,
                       on_output)

    # Waiting

    def wait_until(self, ready: Callable[[], object], what: str,
                   timeout: float = TIMEOUT) -> None:
        """Call ready(), ever more rarely, until it returns something true."""
        deadline = time.monotonic() + timeout * self._watch.slowness
        pause = 0.03
        while not ready():
            if time.monotonic() > deadline:
                raise Timeout(f"{self} waited {timeout:g} s for {what}")
            time.sleep(pause)
            pause = min(pause * 1.3, 0.5)

    def wait_for_file(self, path: str, pattern: str = "",
                      timeout: float = TIMEOUT) -> None:
        """Wait until a file can be read and a regular expression matches."""
        def matches() -> bool:
            file = self._request(Message.READ, path).wait(check=False)
            return not file.status and bool(
                re.search(pattern, file.stdout, re.MULTILINE))

        self.wait_until(matches, f"/{pattern}/ in {path}", timeout)

    def wait_for_port(self, port: int, server: Process | None = None,
                      timeout: float = TIMEOUT) -> None:
        """Wait for a TCP or SMC listener, or for the given server to fail."""
        listener = re.compile(rf":{port:04X} 0+:0000 0A ")

        def listening() -> bool:
            if server and server.status is not None:
                raise CommandFailed(server.report(
                    f"gave status {server.status} before it listened"))
            # A server's own view holds in another network namespace too.
            net = f"/proc/{server.pid if server and server.pid else 1}/net"
            return any(listener.search(self._request(
                Message.READ, f"{net}/{table}").wait(check=False).stdout)
                for table in ("tcp", "tcp6"))

        self.wait_until(listening, f"a listener on port {port}", timeout)

    # The kernel

    def kernel_log(self) -> list[str]:
        """Every line since boot. Of a dead guest, those that got out."""
        if self.alive:
            self._request(Message.SYNC).wait()
        return list(self._log.lines)

    def loaded_modules(self) -> dict[str, bool]:
        """Each loaded module, newest first, and whether we built it."""
        return {line.split()[0]: bool(re.search(r"\(\w*O\w*\)$", line))
                for line in self.read("/proc/modules").splitlines()}

    def check(self) -> None:
        """Raise if the guest is dead, or its model has reported a violation
        since the last call. Unless it is stock, raise too if it has a stock
        module where ours belongs or has logged a fault.
        """
        powered = self._check_alive in self._watch.checks
        if powered:
            self._request(Message.SYNC).wait()
        if self._hca:
            self._hca.check()
        if self.stack == "stock":
            return
        if fault := self._log.take_fault(strict=not self.starved):
            raise GuestError(f"the kernel of {self} reported a fault:\n"
                             + tail(fault, 100))
        loaded = self.loaded_modules() if powered else {}
        if stock := [name for name, ours in loaded.items()
                     if name in self._tree.forbidden and not ours]:
            raise GuestError(f"{self} has stock modules loaded: "
                             + " ".join(stock))

    def unload_modules(self, timeout: float = 60) -> list[str]:
        """Unload the RDMA and SMC modules, and name them, oldest first."""
        names = [name for name, ours in self.loaded_modules().items()
                 if ours or name in self.kernel.replaced]
        for name in names:
            # Sockets that are closing hold their module for a moment.
            self.wait_for_file(f"/sys/module/{name}/refcnt", "^0$", timeout)
            self.run(["rmmod", name])
        return names[::-1]

    def reload_modules(self) -> None:
        """Build our modules again, and load those that were loaded."""
        if self.config.kernel != "debian":
            raise GuestError(f"the modules of {self} change only with its kernel")
        modules.build(self.stack, again=True)
        if names := self.switch_stack(self.stack):
            self.run(["modprobe", "-a", *names])

    def switch_stack(self, stack: str) -> list[str]:
        """Unload the modules, as unload_modules() does, and offer another stack's from now on.

        A guest that booted with the stack verbena cannot see Debian's.
        """
        tree = modules.assemble(debian_kernel(), stack, self._directory)
        names = self.unload_modules()
        self.run(["ln", "-sfn", tree.directory, f"/lib/modules/{debian_kernel().release}"])
        if self.stack == "stock":
            # Those faults were not ours.
            self.kernel_log()
            self._log.take_fault()
        self._tree = tree
        self.config = dataclasses.replace(self.config, stack=stack)
        return names

    def build_module(self, source: str, stack: str = "stock") -> Path:
        """As modules.build_for_test(), for this guest's kernel."""
        return modules.build_for_test(source, stack, self.kernel)

    # RDMA

    def add_rxe(self, device: str = "rxe0", netdev: str = "eth0") -> None:
        """Make sure of a software RoCE device, active and with its GIDs."""
        self.run(f"[ -e /sys/class/infiniband/{device} ] || {{ "
                 "modprobe -a rdma_rxe ib_uverbs && "
                 f"rdma link add {device} type rxe netdev {netdev}; }}")
        self.wait_for_file(f"/sys/class/infiniband/{device}/ports/1/state",
                           "ACTIVE", 30)
        wanted = {address for nic in self.interfaces if nic.name == netdev
                  for address in (nic.ipv4, nic.ipv6)}
        self.wait_until(lambda: wanted <= self.gids(device).keys(),
                        f"GIDs for {' and '.join(sorted(wanted))}", 30)

    def add_siw(self, device: str = "siw0", netdev: str = "eth0") -> None:
        """Make sure of a software iWARP device in a stock guest, and take it as rdma_device."""
        self.run(f"[ -e /sys/class/infiniband/{device} ] || {{ "
                 "modprobe -a iw_cm ib_uverbs libcrc32c && "
                 f"insmod {shlex.quote(str(modules.build_stock_siw()))} && "
                 f"rdma link add {device} type siw netdev {netdev}; }}")
        self.wait_for_file(f"/sys/class/infiniband/{device}/ports/1/state", "ACTIVE", 30)
        self._software_device = device

    def add_rdma(self) -> None:
        """Make sure of rdma_device, with its Ethernet ports active and their GIDs."""
        if not self._hca:
            self.add_rxe()
            return
        self._hca.load_provider()
        for nic in self.interfaces:
            if nic.port:
                self.wait_for_file(f"/sys/class/infiniband/{self.rdma_device}/ports/"
                                   f"{nic.port}/state", "ACTIVE", 30)
            if nic.port and self._hca.kind.roce:
                self.wait_until(lambda: {nic.ipv4, nic.ipv6} <= self.gids(port=nic.port).keys(),
                                f"the GIDs of {nic.name}", 30)

    def enable_smc(self, eid: str = "VERBENA") -> None:
        """Add rdma_device and the EID that SMC-R version 2 needs at both ends."""
        self.add_rdma()
        self.run("modprobe -a smc smc_diag && "
                 + shlex.join([host.smcctl(), "eid", "add", eid]))

    def gids(self, device: str = "", port: int = 1, kind: str = "") -> dict[str, int]:
        """The IP addresses among a port's first 16 GIDs, with their index.

        The kind, "v1" or "v2", picks a version of RoCE where a port has both.
        """
        top = f"/sys/class/infiniband/{device or self.rdma_device}/ports/{port}"
        files = [self._request(Message.READ, f"{top}/gids/{index}")
                 for index in range(16)]
        found: dict[str, int] = {}
        for index, file in enumerate(files):
            if file.wait(check=False).status:
                continue
            gid = ipaddress.IPv6Address(file.stdout.strip())
            if not gid.is_unspecified and (not kind or kind in self._request(
                    Message.READ, f"{top}/gid_attrs/types/{index}").wait(check=False).stdout):
                found.setdefault(str(gid.ipv4_mapped or gid), index)
        return found
