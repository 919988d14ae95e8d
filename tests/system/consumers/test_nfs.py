# SPDX-License-Identifier: GPL-2.0
"""NFS over RDMA, with Verbena as the client and as the server."""

import hashlib
import re

from .base import ConsumerTest, OnCxgb4, OnMlx4, load, unload

PORT = 20049
# Any port may ask, writes need no sync, no subtree check, and the fsid is given.
EXPORT_FLAGS = 0x2 | 0x10 | 0x400 | 0x2000
# Inline, in one chunk, and in many.
SIZES = 1, 3000, 70_001, 3_000_003


class Nfs:
    def serve(self, server, client):
        """The kernel's caches are filled by hand, which saves running mountd."""
        load(server, "rpcrdma")
        server.run(f"""set -e
            modprobe nfsd
            mkdir -p /tmp/export
            mount -t tmpfs export /tmp/export
            [ -e /proc/fs/nfsd/threads ] || mount -t nfsd nfsd /proc/fs/nfsd
            cd /proc/fs/nfsd
            echo -3 >versions
            echo 10 >nfsv4gracetime
            echo rdma {PORT} >portlist
            echo 4 >threads
            echo Y >v4_end_grace || :
            cd /proc/net/rpc
            never=$(($(date +%s) + 100000))
            echo nfsd {self.address(client)} $never test >auth.unix.ip/channel
            echo test /tmp/export $never {EXPORT_FLAGS} 65534 65534 0 >nfsd.export/channel
            printf 'test 1 \\\\x00000000 %s /tmp/export\\n' $never >nfsd.fh/channel""")

    def mount(self, server, client):
        load(client, "rpcrdma")
        client.run("modprobe nfsv4 && mkdir -p /tmp/mount && mount -i -t nfs4 -o "
                   f"vers=4.1,proto=rdma,port={PORT},addr={self.address(server)},"
                   f"clientaddr={self.address(client)} {self.address(server)}:/ /tmp/mount")
        self.assertRegex(client.read("/proc/self/mountstats"), r"xprt:\s+rdma ")

    def carry(self, server, client):
        sums = {f"file{size}": hashlib.md5(self.random_file(f"file{size}", size)[0]).hexdigest()
                for size in SIZES}

        def assert_whole(guest, directory):
            said = guest.run(f"cd {directory} && md5sum file*").stdout
            self.assertEqual({name: value for value, name in re.findall(r"(\w+)  (\w+)", said)},
                             sums)

        self.serve(server, client)
        self.mount(server, client)
        client.run("cp /share/file* /tmp/mount && umount /tmp/mount")
        assert_whole(server, "/tmp/export")
        # Its listing is too long to come inline.
        server.run("mkdir /tmp/export/many && cd /tmp/export/many && touch $(seq 300)")
        self.mount(server, client)
        assert_whole(client, "/tmp/mount")
        self.assertEqual(len(client.run("ls -f /tmp/mount/many").stdout.split()), 302)
        client.run("umount /tmp/mount")
        server.run("echo 0 >/proc/fs/nfsd/threads && umount -l /tmp/export")
        unload(self.a, "rpcrdma")

    def test_as_client(self):
        self.carry(self.b, self.a)

    def test_as_server(self):
        self.carry(self.a, self.b)


class NfsOnRxe(Nfs, ConsumerTest):
    pass


class NfsOnMlx4(OnMlx4, Nfs, ConsumerTest):
    pass


class NfsOnCxgb4(OnCxgb4, Nfs, ConsumerTest):
    pass
