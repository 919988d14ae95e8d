# SPDX-License-Identifier: GPL-2.0
"""What our provider hands to the adapter, field by field, against what the stock one does.

Each step runs twice between the same two guests, which swap their parts. The adapter that is
traced is that of the first argument.
"""

from pathlib import Path

from ..differences import Explained, differences, title
from . import mpa, traces
from .base import (MOST_FOR_STOCK, TWINS, Cxgb4Test, Server, consume_in_kernel, endpoint, exercise,
                   new_port, parameters, tagged_network, wait_until_holding)
from .traces import CONNECTION, STREAMS


def calling(address=lambda guest: guest.ipv4, greeting="hello"):
    def step(guest, peer):
        server = Server(peer, address(peer))
        guest.run(["env", f"GREETING={greeting}", endpoint(), "connect", server.address,
                   server.port], 30)
        server.finish()

    return step


def serving(*arguments, **options):
    return lambda guest, peer: calling(*arguments, **options)(peer, guest)


def with_parameters(part, values):
    def step(guest, peer):
        with parameters(guest, **values), parameters(peer, p2p_type=values.get("p2p_type", 1)):
            part()(guest, peer)

    return step


def in_both_parts(name, make, streams=(CONNECTION,)):
    return {f"{name}-{part.__name__}": (make(part), streams) for part in (calling, serving)}


def listening_everywhere(guest, peer):
    for address in "0.0.0.0", "::":
        Server(guest, address, count=0).finish()


def rejecting(guest, peer):
    """This peer waits for the FIN. A provider would reset, and might get there first."""
    server = Server(guest, role="reject")
    mpa.Peer(peer, server.address, server.port, "connect", mpa.HELLO, "wait").finish()
    server.finish()


def calling_nobody(guest, peer):
    guest.run([endpoint(), "connect", peer.ipv4, new_port()], 30)


def answered_with(*steps):
    def step(guest, peer):
        port = new_port()
        script = mpa.Peer(peer, peer.ipv4, port, "listen", "accept", mpa.REQUEST_SIZE, *steps)
        guest.run([endpoint(), "connect", peer.ipv4, port], 30)
        script.finish()

    return step


def offended_by(make):
    def step(guest, peer):
        server = Server(guest)
        mpa.offend(server, peer, make)
        server.finish()

    return step


def killed(guest, peer):
    server = Server(peer)
    client = server.start_client(guest, "stream")
    client.wait_for_output("^streaming", 30)
    client.stop()
    server.finish()


TUNED = dict(enable_tcp_timestamps=1, enable_tcp_sack=1, enable_ecn=1, nocong=1, rcv_win=2 << 20,
             snd_win=1 << 16, dack_mode=1, p2p_type=0, crc_enabled=0)

# What a program posts while its connection fails is a matter of chance.
STEPS = {
    "process": (lambda guest, peer: exercise(peer, guest), STREAMS),
    "kernel": (lambda guest, peer: consume_in_kernel(peer, guest), STREAMS),
    "serving": (serving(), STREAMS),
    "listening-everywhere": (listening_everywhere, STREAMS),
    **in_both_parts("ipv6", lambda part: part(lambda guest: guest.ipv6),
                    [traces.LISTENER, CONNECTION]),
    **in_both_parts("vlan", lambda part: part(lambda guest: f"198.51.100.{guest.number}")),
    **in_both_parts("revision-1", lambda part: with_parameters(part, {"mpa_rev": 1})),
    **in_both_parts("tuned", lambda part: with_parameters(part, TUNED)),
    "long-private-data": (calling(greeting="x" * MOST_FOR_STOCK), [CONNECTION]),
    "rejecting": (rejecting, [CONNECTION]),
    "calling-nobody": (calling_nobody, [CONNECTION]),
    "wrong-reply": (answered_with(mpa.frame(mpa.REQUEST), "wait"), [CONNECTION]),
    "reset": (answered_with("reset", "accept", mpa.REQUEST_SIZE - 4, "reset"), [CONNECTION]),
    "bad-crc": (offended_by(mpa.bad_crc), [CONNECTION]),
    "terminated": (offended_by(lambda *_: mpa.untagged(mpa.TERMINATE, bytes(4))), [CONNECTION]),
    "killed": (killed, [CONNECTION]),
}


class Comparison(Explained, Cxgb4Test):
    layouts = TWINS,
    runs_on = "verbena",
    table = Path(__file__).with_name("differences.toml")
    found = None

    def record(self, step, guest, peer):
        with guest.hca.tracing(*traces.KINDS) as records:
            step(guest, peer)
            for each in self.guests:
                wait_until_holding(each, set())
        return traces.streams(guest, records)

    def prepare(self):
        super().prepare()
        if self.found is not None:
            return
        found, seen = [], set()
        with tagged_network(self.guests):
            for name, (step, streams) in STEPS.items():
                stock, ours = self.record(step, self.b, self.a), self.record(step, self.a, self.b)
                for stream in streams:
                    found += differences(f"{name}/{stream}", stock[stream], ours[stream])
                    seen.update(map(title, ours[stream]))
        type(self).found, type(self).seen = found, seen

    def test_every_kind_of_request_is_compared(self):
        self.assertEqual(self.seen, set("""
            PASS_OPEN_REQ PASS_OPEN_REQ6 CLOSE_LISTSRV_REQ ACT_OPEN_REQ ACT_OPEN_REQ6
            PASS_ACCEPT_RPL RX_DATA_ACK CLOSE_CON_REQ ABORT_REQ ABORT_RPL TID_RELEASE FLOWC
            OFLD_TX_DATA RI_INIT RI_FINI RI_TERMINATE RI_RES ULPTX TPTE RI_SEND RI_RECV
            RI_RDMA_WRITE RI_RDMA_WRITE_CMPL RI_RDMA_READ RI_FR_NSMR RI_FR_NSMR_TPTE RI_INV_LSTAG
            """.split()))
