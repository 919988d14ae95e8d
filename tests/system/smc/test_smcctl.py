# SPDX-License-Identifier: GPL-2.0
"""smcctl."""

from . import base
from .base import EID, await_pause, new_port, serve, smcctl, sockets


class Smcctl(base.SmcTest):
    def test_unmodified_program(self):
        port = new_port()
        served = serve(self.b, port, "accept; mode; recv? 6 waitall; pause")
        self.a.start([smcctl(), "run", "bash", "-c",
                      f"exec 3<>/dev/tcp/{self.b.ipv4}/{port}; echo hello >&3; read -r <&3"])
        await_pause(served)
        self.assertEqual(served.stdout.splitlines(), ["mode SMC-R", "recv 6"])
        ((state, _, peer, mode, detail),) = sockets(self.a, port)
        self.assertEqual((state, peer, mode, detail),
                         ("ACTIVE", f"{self.b.ipv4}:{port}", "SMC-R", "client on rxe0/1"))

    def test_eids_as_people_type_them(self):
        for guest in self.guests:
            def eid(*words):
                done = guest.run([smcctl(), "eid", *words], check=False)
                return done.status, done.output.strip()

            self.assertEqual(eid("add", "  lab-1.a\t", "\ufeffLab-1.A\u00a0\r", "x" * 32), (0, ""))
            self.assertEqual(eid("list")[1].split(), [EID, "LAB-1.A", "X" * 32])
            self.assertIn("the table is full", eid("add", "four", "five")[1])
            self.assertEqual(eid("del", "lab-1.a ", "x" * 32, "four"), (0, ""))
            self.assertIn("no such EID", eid("del", "five")[1])
            self.assertEqual(eid("list"), (0, EID))
        for bad in "", "a b", "-a", "x" * 33:
            self.assertRegex(eid("add", "good", bad)[1], "is not an EID: ")
        self.assertEqual(eid("list"), (0, EID))
        self.assertEqual(self.a.run(["unshare", "-n", smcctl(), "eid", "list"]).stdout, "")
