# SPDX-License-Identifier: GPL-2.0
"""Debian's servers and their clients, unmodified, over SMC-R."""

import json
import random
import signal

from guests import host

from . import base
from .base import act, new_port, results, resume, serve, smcctl, sockets

NGINX_CONF = """
    daemon off;
    user root;
    worker_processes 2;
    pid /tmp/nginx.pid;
    events {{}}
    http {{
        access_log off;
        {temp_paths}
        sendfile on;
        tcp_nopush on;
        server {{
            listen {port} {reuseport} deferred;
            root /tmp;
        }}
    }}"""

# Counts the answers that are not the file, and stops after so many.
WRK_SCRIPT = """
    local page, threads = io.open("/share/page"):read("a"), {}
    good, bad = 0, 0
    function setup(thread) table.insert(threads, thread) end
    function response(status, headers, body)
        if status == 200 and body == page then good = good + 1 else bad = bad + 1 end
        if good + bad == 100 then io.stderr:write("enough\\n") end
    end
    function done() print("good", threads[1]:get("good"), "bad", threads[1]:get("bad")) end"""


def over_smc(*command):
    return [smcctl(), "run", *command]


class ProgramsWithStock(base.SmcTest):
    def start_server(self, server, port, *command):
        process = server.start(over_smc(*command))
        server.wait_for_port(port, process)
        return process

    def await_connections(self, port, count):
        """Both guests' smc_diag shows so many connections, all of them over SMC-R."""
        for guest in self.guests:
            modes = []

            def are_there():
                modes[:] = [row[3] for row in sockets(guest, port) if row[0] == "ACTIVE"]
                return len(modes) >= count

            guest.wait_until(are_there, f"{count} connections")
            self.assertEqual(set(modes), {"SMC-R"})

    def test_redis(self):
        value = random.Random(1).randbytes(300_000)
        (self.lab.share / "value").write_bytes(value)
        for server, client in self.each_as_server():
            port = new_port()
            # The package redis-server has no more than such a link, and a service.
            server.run("ln -sf /usr/bin/redis-check-rdb /tmp/redis-server")
            redis = self.start_server(server, port, "/tmp/redis-server", "--port", port,
                                      "--protected-mode", "no", "--save", "", "--dir", "/tmp")
            where = f"-h {server.ipv4} -p {port}"
            cli = f"{smcctl()} run redis-cli {where}"

            waiter = client.start(f"{cli} blpop queue 0")
            bench = client.start(f"{smcctl()} run redis-benchmark {where} -c 10 -P 4 -q -n 2000"
                                 f" -t incr && {smcctl()} run redis-benchmark {where} -c 10 -I")
            bench.wait_for_output("idle connections")
            self.await_connections(port, 11)
            self.assertEqual(client.run(f"{cli} get counter:__rand_int__").stdout, "2000\n")
            client.run(f"{cli} -x set big < /share/value && {cli} get big > /share/back")
            self.assertEqual((self.lab.share / "back").read_bytes(), value + b"\n")
            client.run(f"{cli} rpush queue item")
            self.assertEqual(results(waiter), ["queue", "item"])
            bench.stop()
            redis.signal()
            redis.wait()

    def test_nginx_and_wrk(self):
        nginx = host.run(host.ROOT / "tools/unpack-package", "nginx").strip() + "/usr/sbin/nginx"
        temp_paths = "".join(f"{kind}_temp_path /tmp/{kind};"
                             for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.lab.share / "page").write_bytes(random.Random(2).randbytes(70_000))
        for server, client in self.each_as_server():
            port = new_port()
            # Stock SMC refuses SO_REUSEPORT.
            (self.lab.share / "nginx.conf").write_text(NGINX_CONF.format(
                port=port, temp_paths=temp_paths, reuseport="reuseport" * (server is self.a)))
            (self.lab.share / "check.lua").write_text(WRK_SCRIPT)
            server.run("cp /share/page /tmp")
            web = self.start_server(server, port, nginx, "-e", "stderr", "-c", "/share/nginx.conf")

            # It reserves 8 bytes for each microsecond of the timeout.
            wrk = client.start(over_smc("wrk", "-t1", "-c10", "-d10m", "--timeout", "1m", "-s",
                                        "/share/check.lua", f"http://{server.ipv4}:{port}/page"))
            wrk.wait_for_output("^enough")
            self.await_connections(port, 10)
            wrk.signal(signal.SIGINT)
            self.assertRegex(wrk.wait().stdout, r"good\s+\d{3,}\s+bad\s+0\n")
            self.assertNotIn("Socket errors", wrk.stdout)
            web.signal()
            self.assertNotRegex(web.wait().stderr, r"\[(emerg|alert|crit|error)\]")

    def test_iperf3(self):
        for server, client in self.each_as_server():
            port = new_port()
            served = self.start_server(server, port, "iperf3", "-s", "-p", port)
            iperf3 = over_smc("iperf3", "-c", server.ipv4, "-p", port)

            for options in ["-Z", "-P", 2], ["-R"]:
                report = json.loads(client.run([*iperf3, "-J", "-n", "2M", *options]).stdout)
                self.assertNotIn("error", report)
                self.assertGreater(report["end"]["sum_received"]["bytes"], base.MIB)
            endless = client.start([*iperf3, "--bidir", "-t", 0, "-b", "1M"])
            self.await_connections(port, 3)
            endless.stop()
            served.stop()


class Crowd(base.SmcTest):
    stacks = base.BOTH_OURS
    order = base.LATE

    def test_two_thousand_connections(self):
        port, count = new_port(), 2000
        # Guest a sets the pace of closing. On the debug kernel, a burst of FINs can keep its
        # interface busy for longer than a link waits.
        served = serve(self.a, f"{port} {count}",
                       f"crowd {count}; pause; each echo 300; each close")
        called = act(self.b, f"""crowd {count} {self.a.ipv4} {port}; pause;
            each exchange 300 0; each exchange 0 300; sums; each recv?,close""")
        for end in served, called:
            end.wait_for_output("^paused$", timeout=600)
        for guest in self.guests:
            self.assertEqual([(row[0], row[3]) for row in sockets(guest, port)],
                             [("ACTIVE", "SMC-R")] * count)
        resume(served, called)
        sums, *ends = results(called)
        _, sent, echoed = sums.split()
        self.assertEqual(sent, echoed)
        self.assertEqual(ends, ["recv 0"] * count)
        served.wait()
