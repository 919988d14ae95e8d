# SPDX-License-Identifier: GPL-2.0
"""A guest's adapter: the model's process, its control socket and its drivers."""

import contextlib
import functools
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from . import host
from .adapters import KINDS, HcaConfig
from .errors import GuestDied, GuestError, tail

if TYPE_CHECKING:
    from .guest import Guest


class Record(NamedTuple):
    """A line of a model's trace."""

    kind: str
    fields: dict[str, str]

    @classmethod
    def parse(cls, line: str) -> "Record":
        kind, *words = line.split()
        return cls(kind, {name: value for name, _, value in
                          (word.partition("=") for word in words)})


class Follower:
    """Gives the whole lines that a growing file has gained since the last call."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0

    def take(self) -> list[str]:
        with open(self._path, "rb") as file:
            file.seek(self._position)
            data = file.read()
        data = data[:data.rfind(b"\n") + 1]
        self._position += len(data)
        return data.decode(errors="replace").splitlines()


@functools.cache
def build_model(program: str) -> Path:
    """Bring a model up to date, once a run. CFLAGS can add a sanitizer."""
    directory = host.STORE / "models" / host.digest(str(host.ROOT), os.environ.get("CFLAGS", ""))
    with host.locked(directory / "lock"):
        host.run("make", "-s", f"-j{os.cpu_count()}", "-C", host.ROOT / "tests/models",
                 f"O={directory}", program)
    return directory / program


class Hca:
    def __init__(self, guest: "Guest", config: HcaConfig, directory: Path) -> None:
        self.config = config
        self.kind = KINDS[config.kind]
        self.port_types = (*config.port_types, *["eth"] * self.kind.ports)[:self.kind.ports]
        self.log = directory / "model.log"
        self.trace_file = directory / "trace"
        # The ends of the cables, from port 1 on.
        self.cable_ends: list[socket.socket] = []
        self._guest = guest
        self._directory = directory
        self._unjudged = Follower(self.log)
        self._process: subprocess.Popen[bytes] | None = None

    def __str__(self) -> str:
        return f"the {self.kind.program} model of {self._guest}"

    # Life

    def launch(self) -> tuple[socket.socket, socket.socket]:
        """Start the model, and return QEMU's sockets to it: the proxy's and qtest's."""
        (pci, proxy), (interrupts, qtest) = socket.socketpair(), socket.socketpair()
        argv = [build_model(self.kind.program), "--serial", self._guest.number,
                "--port-types", ",".join(self.port_types), "--control", "control",
                "--trace", self.trace_file, "--pci-fd", pci.fileno(),
                "--qtest-fd", interrupts.fileno(), *self.config.args]
        if self.config.variant:
            argv += ["--variant", self.config.variant]
        for port, end in enumerate(self.cable_ends, 1):
            argv += ["--cable", f"{port}=fd:{end.fileno()}"]
        self._process = host.spawn(argv, self.log, [pci, interrupts, *self.cable_ends])
        return proxy, qtest

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    @property
    def running(self) -> bool:
        return bool(self._process and self._process.returncode is None)

    def obituary(self) -> str | None:
        """If the model has crashed or refused its options, what it last said."""
        # It ends with 0 or 1 when QEMU has gone.
        if not self._process or self._process.returncode in (None, 0, 1):
            return None
        return (f"{self} ended with status {self._process.returncode}:\n"
                + tail(self.log.read_text(errors="replace")))

    # The control socket

    def control(self, *words: object) -> list[str]:
        """Run a command, and return the lines of its reply. "help" lists them."""
        request = " ".join(map(str, words))
        if "\n" in request:
            raise GuestError(f"a command for {self} is one line")
        # A socket's path has to be short.
        directory = os.open(self._directory, os.O_PATH)
        try:
            with socket.socket(socket.AF_UNIX) as line:
                line.settimeout(60)
                line.connect(f"/proc/self/fd/{directory}/control")
                line.sendall(request.encode() + b"\n")
                line.shutdown(socket.SHUT_WR)
                reply: list[str] = []
                for text in line.makefile(errors="replace"):
                    if text == "ok\n":
                        return reply
                    if not text.startswith(" "):
                        raise GuestError(f"{self} refused `{request}`: {text.strip()}")
                    reply.append(text[1:-1])
        except OSError:
            pass
        finally:
            os.close(directory)
        raise GuestDied(self.obituary() or f"{self} did not answer `{request}`")

    def take_violations(self) -> list[str]:
        """The violations, leaks among them, since the last call: "name: details"."""
        if self._guest.alive:
            self.control("violations clear")
        prefix = f"{self.kind.program}: violation "
        return [line.removeprefix(prefix) for line in self._unjudged.take()
                if line.startswith(prefix)]

    def check(self) -> None:
        if violations := self.take_violations():
            raise GuestError(f"{self} reported violations:\n" + tail("\n".join(violations[:40])))

    def resources(self) -> set[tuple[str, int]]:
        """What the driver holds, by kind and number."""
        return {(kind, int(number, 0))
                for kind, number in map(str.split, self.control("resources"))}

    def counters(self) -> dict[str, int]:
        return {name: int(value) for name, value in map(str.split, self.control("counters"))}

    @contextlib.contextmanager
    def tracing(self, *kinds: str) -> Iterator[list[Record]]:
        """Trace some kinds of record, or all. The list is filled at the end."""
        records: list[Record] = []
        trace = Follower(self.trace_file)
        self.control("trace", ",".join(kinds) or "all")
        trace.take()
        try:
            yield records
        finally:
            if self._guest.alive:
                self.control("trace off")
        records += map(Record.parse, trace.take())

    # The guest's drivers

    def load_net_driver(self) -> None:
        """Make sure of the Ethernet driver, and of its interfaces' addresses."""
        script = [f"modprobe {self.kind.net_driver}"]
        interfaces = [nic for nic in self._guest.interfaces if nic.port]
        for nic in interfaces:
            if self._guest.config.kernel == "debug" and self.kind.net_driver == "cxgb4":
                # By default each of its 8,000 queues gets a qdisc, and a class in lockdep.
                script += [f"tc qdisc replace dev {nic.name} root pfifo"]
            script += [f"ip link set {nic.name} up",
                       f"ip address replace {nic.ipv4}/24 dev {nic.name}",
                       f"ip address replace {nic.ipv6}/64 dev {nic.name}"]
        self._guest.run(" && ".join(script))
        for nic in interfaces:
            self._guest.wait_for_file(f"/sys/class/net/{nic.name}/operstate", "^up$", 30)

    def load_provider(self) -> None:
        """Make sure of the RDMA device, and of user access to it."""
        self._guest.run(["modprobe", "-a", self.kind.provider, "ib_uverbs"])
        self._guest.wait_for_file(f"/sys/class/infiniband/{self.kind.device}/node_guid", "", 30)
