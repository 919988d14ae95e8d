# SPDX-License-Identifier: GPL-2.0
"""An InfiniBand subnet: the ports of one number in two guests, and opensm in one of them."""

import functools
import shlex
import signal

from guests import host

# Only the manager's own port is in the second partition.
PARTITIONS = "Default=0x7fff: ALL=full; Own=0x0002: SELF=full;"


@functools.cache
def opensm():
    """Unpack Debian's. Installed, it would start on any real InfiniBand port of the host."""
    return host.run(host.ROOT / "tools/unpack-package", "opensm").strip() + "/usr/sbin/opensm"


class Subnet:
    def __init__(self, guests, manager, port):
        self.guests = guests
        self.manager = manager
        self.port = port
        self.opensm = None

    def path(self, name):
        return f"/sys/class/infiniband/mlx4_0/ports/{self.port}/{name}"

    def lid(self, guest):
        return int(guest.read(self.path("lid")), 0)

    def guid(self, guest):
        return "0x" + "".join(guest.read(self.path("gids/0")).strip().split(":")[4:])

    def ensure(self):
        if not self.opensm or self.opensm.status is not None:
            self.start()
        self.wait_until_active()

    def start(self, partitions=PARTITIONS, prefix="0xfe80000000000000", first_lid=0):
        """Replace the manager. It sweeps only when it is told to, or hears a trap."""
        self.stop()
        first_lid = first_lid or 10 * self.port
        files = {
            "partitions": partitions,
            "options": f"subnet_prefix {prefix}\nforce_log_flush TRUE\nsweep_interval 0\n"
                       "transaction_timeout 2000",
            "guid2lid": "\n\n".join(f"{self.guid(guest)} {lid:#06x} {lid:#06x}"
                                    for lid, guest in enumerate(self.guests, first_lid)),
        }
        directory = f"/tmp/opensm{self.port}"
        self.opensm = self.manager.start(" && ".join([
            f"mkdir -p {directory}", f"cd {directory}",
            *(f"echo {shlex.quote(text)} >{name}" for name, text in files.items()),
            f"OSM_CACHE_DIR=. OSM_TMP_DIR=. exec {shlex.quote(opensm())} -F options "
            f"-P partitions -f stdout -g {self.guid(self.manager)}"]))
        # It outlives the test that starts it.
        self.manager.keep(self.opensm)
        self.opensm.wait_for_output("SUBNET UP", 60)
        self.wait_until_active()

    def stop(self):
        if self.opensm:
            self.opensm.stop()

    def sweep(self):
        """Bring the ports up again, once they have a link."""
        for guest in self.guests:
            guest.wait_for_file(self.path("phys_state"), "LinkUp", 30)
        self.opensm.signal(signal.SIGHUP)
        self.wait_until_active()

    def wait_until_active(self):
        for guest in self.guests:
            guest.wait_for_file(self.path("state"), "ACTIVE", 30)

    def traps(self, number, guest):
        """How many traps of a number the manager has had from a guest's port."""
        return sum("Received Generic Notice" in line and f"num:{number} " in line and
                   f"from LID:{self.lid(guest)} " in line
                   for line in self.opensm.output.splitlines())
