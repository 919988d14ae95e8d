# SPDX-License-Identifier: GPL-2.0
"""Two guests and a cable, on which the stacks take turns."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from guests import Guest, GuestConfig, GuestError, Lab, Process, Timeout, scenarios, smcctl


class Setting(NamedTuple):
    title: str
    cpus: int = 1
    # Run in each guest.
    command: str = "true"
    # The names of works that are left out.
    unfit: tuple[str, ...] = ()


# On the way in: a queueing discipline on the way out would drop our trains whole.
LOSS = ("tc qdisc add dev eth0 ingress && "
        "tc filter add dev eth0 ingress matchall action pass random netrand drop 100")

# QEMU keeps its translation of an unloaded module's code until that is overwritten, and
# meanwhile is very slow to write to the rest of the page. A large pipe gets the same pages.
SCRUB = ["perl", "-e", "pipe R, W; fcntl W, 1031, 1 << 25 or die; syswrite W, 'x' x (1 << 25)"]

SETTINGS = {
    "base": Setting("One vCPU, MTU 1500"),
    "jumbo": Setting("MTU 9000", command="ip link set eth0 mtu 9000"),
    "smp": Setting("Two vCPUs", cpus=2),
    # ib_send_lat -e ends on neither stack there, and one device's packets meet no loss.
    "loss": Setting("1% loss each way", command=LOSS, unfit=("events", "local")),
}


class Contender(NamedTuple):
    title: str
    client: str
    server: str


STOCK = Contender("Stock", "stock", "stock")
VERBENA = Contender("Verbena", "verbena", "verbena")
SMC_ALONE = Contender("Our smc alone", "verbena-smc", "verbena-smc")
OUR_CLIENT = Contender("Our client", "verbena", "stock")
OUR_SERVER = Contender("Our server", "stock", "verbena")
TCP = Contender("TCP", "stock", "stock")


class Rig:
    def __init__(self, lab: Lab, command: str = "true") -> None:
        self.lab = lab
        self._command = command
        for guest in lab.guests:
            guest.run(command)
        self.client, self.server = lab.guests
        # After so many seconds a program counts as hung.
        self.patience = 120.0
        # Servers that last for a stack's turn, by port.
        self.servers: dict[int, Process] = {}

    def use(self, contender: Contender) -> None:
        """Start afresh with a contender's modules."""
        self.stop_programs()
        for guest, stack in (self.client, contender.client), (self.server, contender.server):
            if guest.stack == "stock":
                self._free_stock(guest)
            guest.switch_stack(stack)
            guest.run(SCRUB)
        for guest in self.lab.guests:
            guest.enable_smc()
            guest.run("modprobe rdma_ucm")

    def _free_stock(self, guest: Guest) -> None:
        """A stock SMC socket that has met loss may never close, and holds its module."""
        try:
            guest.unload_modules(timeout=5)
        except Timeout:
            guest.reboot()
            guest.run(self._command)

    def stop_programs(self) -> None:
        self.servers.clear()
        for guest in self.lab.guests:
            for process in guest.take_processes():
                if process.status is None:
                    process.stop()

    def check_data(self) -> None:
        """perftest and iperf3 ignore what they carry, so these check each kind of transfer."""
        scenarios.rping(self.server, self.client, rounds=3, size=65000)
        scenarios.rping(self.client, self.client, rounds=3, size=65000)
        scenarios.smc_transfer(self.server, self.client, self.lab.share, size=1 << 20)

    @contextlib.contextmanager
    def on_smc_r(self) -> Iterator[None]:
        """The client makes connections over SMC-R, and none that falls back."""
        before = _connections(self.client)
        yield
        on_rdma, on_tcp = (now - then for now, then in zip(_connections(self.client), before))
        if on_tcp or not on_rdma:
            raise GuestError(f"{self.client} made {on_rdma} connections over SMC-R, "
                             f"and {on_tcp} fell back to TCP")


def _connections(guest: Guest) -> list[int]:
    stats = guest.run([smcctl(), "stats"]).stdout
    return [int(count) for count in
            re.findall(r"(?m)^  (?:SMC-R version 2|fell back to TCP) +(\d+)", stats)]


@contextlib.contextmanager
def booted(setting: Setting) -> Iterator[Rig]:
    # The memory is for 5,000 SMC sockets.
    config = GuestConfig("stock", cpus=setting.cpus, memory_mib=2048)
    with Lab(config, config) as lab:
        yield Rig(lab, setting.command)
