# SPDX-License-Identifier: GPL-2.0
"""Traffic between two guests that the demo and the tests share.

Each function raises GuestError unless the traffic did what it should.
"""

import hashlib
import os
import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import host
from .errors import CommandFailed, GuestError, tail
from .guest import Guest
from .process import TIMEOUT, Process

VERBS_PORT = 18515
TRANSFER_PORT = 18600


@dataclass(frozen=True)
class Route:
    """Which port and GID each end's RDMA device uses."""

    # "v1" or "v2" for RoCE, or "ib".
    kind: str = "v2"
    port: int = 1
    # With {} for the guest's number. By default, that of the port's cable.
    address_format: str = ""

    def address(self, guest: Guest, ipv6: bool = False) -> str:
        if self.address_format:
            return self.address_format.format(guest.number)
        nic = next((nic for nic in guest.interfaces if nic.port == self.port),
                   guest.interfaces[0])
        return nic.ipv6 if ipv6 else nic.ipv4

    def gid_index(self, guest: Guest, ipv6: bool = False) -> int:
        if self.kind == "ib":
            return 0
        address = self.address(guest, ipv6)
        gids = guest.gids(port=self.port, kind=self.kind)
        if address not in gids:
            raise GuestError(f"{guest} has no RoCE {self.kind} GID for {address}")
        return gids[address]


def verbs_pair(server: Guest, client: Guest, argv: Sequence[object],
               gid_option: str, ipv6: bool = False,
               route: Route = Route(), timeout: float = TIMEOUT) -> tuple[Process, Process]:
    """Run a program of rdma-core or perftest on the RDMA device at both ends.

    They swap addresses over TCP and IPv4; the GID decides what RoCE runs on.
    On InfiniBand, an empty option leaves them to LIDs alone.
    """
    def command(guest: Guest) -> list[object]:
        return [*argv, "-d", guest.rdma_device, "-i", route.port,
                *([gid_option, route.gid_index(guest, ipv6)] if gid_option else [])]

    serving = server.start(command(server))
    server.wait_for_port(VERBS_PORT, serving)
    calling = client.run([*command(client), server.ipv4], timeout)
    return serving.wait(timeout), calling


def pingpong(server: Guest, client: Guest, transport: str = "rc",
             rounds: int = 200, size: int = 4096, ipv6: bool = False,
             route: Route = Route()) -> float:
    """Run ibv_*_pingpong -c, and return the microseconds of a round."""
    # On a single CPU, a program that polls starves the kernel's workers.
    ends = verbs_pair(server, client, [f"ibv_{transport}_pingpong", "-c", "-e",
                                       "-n", rounds, "-s", size],
                      "" if route.kind == "ib" else "-g", ipv6, route)
    for end in ends:
        # The program reports wrong data, but still gives status 0.
        if "invalid data" in end.output:
            raise CommandFailed(end.report("received wrong data"))
    return float(ends[1].wait_for_output(
        rf"^{rounds} iters in .* = ([\d.]+) usec/iter")[1])


def perftest(server: Guest, client: Guest, program: str, rounds: int = 100,
             size: int = 65536, ipv6: bool = False, route: Route = Route()) -> float:
    """Run one of perftest's programs, and return its second figure: of
    ib_*_bw the average MiB/s, and of ib_*_lat the longest time.
    """
    # Linux's rxe can lose its place after two timeouts in a row, so they must not come early.
    argv = [program, "-F", "-n", rounds, "-s", size, "--qp-timeout", 18]
    _, calling = verbs_pair(server, client, argv, "" if route.kind == "ib" else "-x", ipv6, route)
    return float(calling.wait_for_output(
        rf"^ *{size} +{rounds} +[\d.]+ +([\d.]+)")[1])


def wait_for_cm_listener(guest: Guest, server: Process) -> None:
    guest.wait_until(lambda: server.status is not None or "state LISTEN" in guest.run(
        ["rdma", "resource", "show", "cm_id"]).stdout, "a listener")


def finish_rping(serving: Process, calling: Process, rounds: int) -> None:
    for end in calling, serving:
        # On its way out it closes the channel under its other thread, which may complain.
        if end.wait(check=False).status and "rdma_get_cm_event: Bad file" not in end.stderr:
            end.wait()
    if calling.stdout.count("ping data: rdma-ping-") < rounds or "mismatch" in calling.output:
        raise CommandFailed(calling.report(f"did not make {rounds} good rounds"))


def rping(server: Guest, client: Guest, address: str = "", rounds: int = 10,
          port: int = 7174, size: int = 3000) -> None:
    """Run rping -V, which checks what it sends, reads and writes. Needs rdma_ucm."""
    options = ["-a", address or server.ipv4, "-p", port, "-V", "-v", "-C", rounds, "-S", size]
    serving = server.start(["rping", "-s", *options])
    wait_for_cm_listener(server, serving)
    finish_rping(serving, client.start(["rping", "-c", *options]), rounds)


def require_smc_r(guest: Guest, port: int) -> None:
    """Have smc_diag confirm that the connections on a port use SMC-R."""
    listing = guest.run([host.smcctl(), "list"]).stdout
    modes = {row[3] for row in map(str.split, listing.splitlines())
             if row[0] == "ACTIVE" and
             any(re.search(f":{port}$", address) for address in row[1:3])}
    if modes != {"SMC-R"}:
        raise GuestError(f"the connection of {guest} on port {port} does not "
                         f"use SMC-R:\n{tail(listing)}")


def smc_transfer(server: Guest, client: Guest, share: Path,
                 size: int = 16 << 20) -> float:
    """Send random bytes to the server over SMC-R, and return the MiB/s."""
    program = [host.smcctl(), "run",
               host.compile_program("tools/guests/transfer.c")]
    sent, received = share / "sent", share / "received"
    sent.write_bytes(os.urandom(size))
    received.unlink(missing_ok=True)

    receiver = server.start([*program, "receive", TRANSFER_PORT, size,
                             "/share/received"])
    server.wait_for_port(TRANSFER_PORT, receiver)
    sender = client.start([*program, "send", TRANSFER_PORT, server.ipv4,
                           "/share/sent"])
    seconds = float(sender.wait_for_output(r"^delivered in ([\d.]+) s$")[1])
    for guest in server, client:
        require_smc_r(guest, TRANSFER_PORT)
    sender.stop(signal.SIGUSR1).wait()
    receiver.wait()

    sums = [hashlib.sha256(path.read_bytes()).hexdigest()
            for path in (sent, received)]
    if sums[0] != sums[1]:
        raise GuestError(f"{client} sent data with SHA-256 {sums[0]}, but "
                         f"{server} received data with {sums[1]}")
    return size / 2**20 / max(seconds, 0.001)
