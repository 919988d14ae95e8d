# SPDX-License-Identifier: GPL-2.0
"""What is measured. Each work carries so many messages, and gives their number a second."""

import contextlib
import json
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from guests import CommandFailed, scenarios, smcctl

from .rig import Rig

IPERF_PORT = 5201
REDIS_PORT = 6379
BULK = 65536

Carry = Callable[[Rig, int], float]


class Work(NamedTuple):
    title: str
    unit: str
    # How many times as fast as stock Verbena is meant to be.
    target: float
    carry: Carry
    over_tcp: Carry | None = None
    # The same for our smc on the stock core, where that is measured.
    smc_target: float = 0
    least: int = 10

    def figure(self, rate: float) -> float:
        return {"MiB/s": rate * BULK / 2**20, "/s": rate, "µs": 1e6 / rate}[self.unit]


def _perftest(rig: Rig, argv: list[object], local: bool = False) -> list[float]:
    """The client's line of results."""
    _, calling = scenarios.verbs_pair(rig.client if local else rig.server, rig.client,
                                      [*argv, "-F"], "-x", timeout=rig.patience)
    figures = list(map(float, calling.wait_for_output(r"^ *\d+ +\d+ +[\d.]+ .*")[0].split()))
    if not figures[4]:
        raise CommandFailed(calling.report("could not tell the time"))
    return figures


def _bandwidth(program: str, size: int, local: bool, rig: Rig, count: int) -> float:
    # perftest wants whole batches of completions for small messages.
    count = count if size == BULK else -(-count // 100) * 100
    figures = _perftest(rig, [program, "-s", size, "-n", count, "--noPeak"], local)
    return figures[3] * 2**20 / BULK if size == BULK else figures[4] * 1e6


def _latency(options: list[str], rig: Rig, count: int) -> float:
    """A message is half a round. The figure is the mean."""
    return 1e6 / _perftest(rig, ["ib_send_lat", "-n", count // 2, *options])[5]


def _wrapper(smc: bool) -> list[str]:
    return [smcctl(), "run"] if smc else []


def _iperf(smc: bool, local: bool, rig: Rig, count: int) -> float:
    server = rig.client if local else rig.server
    iperf = [*_wrapper(smc), "iperf3", "-p", IPERF_PORT]
    serving = server.start([*iperf, "-s", "-1"])
    server.wait_for_port(IPERF_PORT, serving)
    with rig.on_smc_r() if smc else contextlib.nullcontext():
        report = rig.client.run([*iperf, "-c", server.ipv4, "-J", "-n", count * BULK],
                                rig.patience).stdout
    serving.wait()
    return float(json.loads(report)["end"]["sum_received"]["bits_per_second"]) / 8 / BULK


def _redis_server(rig: Rig, smc: bool) -> list[object]:
    """Makes sure of a server that has the key, and gives the options that reach it."""
    port = REDIS_PORT + smc
    where: list[object] = ["-h", rig.server.ipv4, "-p", port]
    if port not in rig.servers:
        # The package redis-server has no more than such a link, and a service.
        rig.server.run("ln -sf /usr/bin/redis-check-rdb /tmp/redis-server")
        rig.servers[port] = rig.server.start([
            *_wrapper(smc), "/tmp/redis-server", "--port", port, "--protected-mode", "no",
            "--save", "", "--dir", "/tmp"])
        rig.server.wait_for_port(port, rig.servers[port])
        done = rig.client.run([*_wrapper(smc), "redis-cli", *where, "set", "key:__rand_int__",
                               "xxx"])
        if done.stdout != "OK\n":
            raise CommandFailed(done.report("did not set the key"))
    return where


def _redis(smc: bool, clients: int, keep_alive: bool, rig: Rig, count: int) -> float:
    def seconds(requests: int) -> float:
        report = rig.client.run([*_wrapper(smc), "redis-benchmark", *where, "-t", "get", "--csv",
                                 "-c", clients, "-k", int(keep_alive), "-n", requests],
                                rig.patience).stdout
        return requests / float(re.findall(r'"GET","([^"]+)"', report)[0])

    where = _redis_server(rig, smc)
    with rig.on_smc_r() if smc else contextlib.nullcontext():
        if clients == 1 or count <= clients:
            return count / max(seconds(count), 0.001)
        # The time includes connecting, which has a row of its own.
        connecting = seconds(clients)
        whole = seconds(clients + count)
        return count / max(whole - connecting, whole / 2)


def _redis_work(title: str, target: float, clients: int, keep_alive: bool = True,
                smc_target: float = 0) -> Work:
    return Work(f"redis GET, {title}", "/s", target, partial(_redis, True, clients, keep_alive),
                partial(_redis, False, clients, keep_alive), smc_target, max(clients, 10))


WORKS = {
    "write": Work("ib_write_bw, 64 KiB", "MiB/s", 2,
                  partial(_bandwidth, "ib_write_bw", BULK, False), partial(_iperf, False, False)),
    "read": Work("ib_read_bw, 64 KiB", "MiB/s", 1.5,
                 partial(_bandwidth, "ib_read_bw", BULK, False), partial(_iperf, False, False)),
    "local": Work("ib_write_bw, one device", "MiB/s", 5,
                  partial(_bandwidth, "ib_write_bw", BULK, True), partial(_iperf, False, True)),
    "small": Work("ib_write_bw, 64 B", "/s", 3, partial(_bandwidth, "ib_write_bw", 64, False),
                  least=200),
    "polling": Work("ib_send_lat", "µs", 2, partial(_latency, [])),
    "events": Work("ib_send_lat -e", "µs", 1 / 0.6, partial(_latency, ["-e"])),
    "iperf": Work("iperf3 over SMC-R", "MiB/s", 3, partial(_iperf, True, False),
                  partial(_iperf, False, False)),
    "redis": _redis_work("1 client", 2, 1),
    "crowd": _redis_work("50 clients", 2, 50, smc_target=1.3),
    "connect": _redis_work("reconnecting", 3, 1, keep_alive=False, smc_target=1.3),
}
