# SPDX-License-Identifier: GPL-2.0
"""A peer that gets iWARP wrong ends its own connection, with the right event, and no more."""

from . import mpa
from .base import Cxgb4Test, Server, endpoint, new_port, parameters
from .mpa import HELLO, REPLY_SIZE, REQUEST_SIZE, Peer, bad_crc, enhanced, frame, offend

WINDOW_SIZE = 512 * 1024


def wrong_frames(key):
    return {
        "key": frame(key.replace(b"ID", b"id")),
        "the other key": frame(mpa.REPLY if key == mpa.REQUEST else mpa.REQUEST),
        "revision": frame(key, revision=3),
        "length beyond 512": frame(key, length=513),
        "more than its length": frame(key, b"surplus", length=2),
    }


class BadRequest(Cxgb4Test):
    def refused(self, server, *steps):
        outcome = Peer(self.b, server.address, server.port, "connect", *steps, "wait").finish()
        self.assertEqual(outcome, ([b""], "reset"))

    def assert_undisturbed(self, server):
        """Its only connection request is the one that follows."""
        server.start_client(self.b, "connect").wait(30)
        self.assertEqual([line for line in server.finish().splitlines() if "REQUEST" in line],
                         ["CONNECT_REQUEST status=0 data=hello depths=4,2"])

    def test_wrong_frame(self):
        server = Server(self.a)
        for name, wrong in wrong_frames(mpa.REQUEST).items():
            with self.subTest(name):
                self.refused(server, wrong)
        self.assert_undisturbed(server)

    def test_silence(self):
        server = Server(self.a)
        with parameters(self.a, ep_timeout_secs=1):
            self.refused(server)
            self.refused(server, HELLO[:22])
        self.assert_undisturbed(server)

    def test_peer_leaves_halfway(self):
        server = Server(self.a)
        for ending in [], ["reset"]:
            Peer(self.b, server.address, server.port, "connect", HELLO[:10], *ending).finish()
        self.assert_undisturbed(server)

    def test_request_in_pieces(self):
        server = Server(self.a)
        pieces = HELLO[:7], HELLO[7:21], HELLO[21:]
        outcome = Peer(self.b, server.address, server.port, "connect", *pieces, REPLY_SIZE).finish()
        self.assertEqual(outcome.got, [enhanced(mpa.REPLY, 4, 2, b"welcome")])
        self.assertIn("data=hello", server.finish())

    def test_rejection_carries_data(self):
        server = Server(self.a, role="reject")
        outcome = Peer(self.b, server.address, server.port, "connect", HELLO, "wait").finish()
        reply, = outcome.got
        self.assertEqual((reply[:16], reply[16] & mpa.REJECT, reply[24:]),
                         (mpa.REPLY, mpa.REJECT, b"go-away"))
        server.finish()


class BadReply(Cxgb4Test):
    def connect(self, *steps):
        """Return the client's event, and the outcome for the peer."""
        port = new_port()
        peer = steps and Peer(self.b, self.b.ipv4, port, "listen", "accept", REQUEST_SIZE, *steps)
        said = self.a.run([endpoint(), "connect", self.b.ipv4, port], 30).stdout
        return said.splitlines()[2], peer and peer.finish()

    def test_wrong_frame(self):
        for name, wrong in wrong_frames(mpa.REPLY).items():
            with self.subTest(name):
                event, outcome = self.connect(wrong, "wait")
                self.assertEqual((event, outcome.ending), ("CONNECT_ERROR status=-71", "reset"))

    def test_silence(self):
        with parameters(self.a, ep_timeout_secs=1):
            for steps in [], [frame(mpa.REPLY, length=10)]:
                event, outcome = self.connect(*steps, "wait")
                self.assertEqual((event, outcome.ending), ("UNREACHABLE status=-110", "reset"))

    def test_nobody_listens(self):
        self.assertRegex(self.connect()[0], "^REJECTED status=-1(04|11)$")

    def test_rejection_carries_data(self):
        event, outcome = self.connect(enhanced(mpa.REPLY, 4, 2, b"go-away", mpa.REJECT), "wait")
        self.assertEqual(event, "REJECTED status=-111 data=go-away")
        self.assertEqual(outcome.got[0], enhanced(mpa.REQUEST, mpa.PEER_TO_PEER | 2,
                                                  mpa.READ_FIRST | 4, b"hello"))

    def test_reset_of_both_revisions(self):
        event, outcome = self.connect("reset", "accept", REQUEST_SIZE - 4, "reset")
        self.assertEqual(event, "REJECTED status=-104")
        self.assertEqual(outcome.got[1], frame(mpa.REQUEST, b"hello"))

    def test_no_agreement_on_the_first_message(self):
        event, outcome = self.connect(
            enhanced(mpa.REPLY, mpa.PEER_TO_PEER | 4, mpa.WRITE_FIRST | 2), "wait")
        self.assertRegex(event, "^CONNECT_ERROR")
        # Stock logs that it sends a TERMINATE, but only closes.
        if self.a.stack == "stock":
            return
        self.assertEqual(mpa.opcodes(outcome.got[1]), [mpa.TERMINATE])
        # RFC 6581: layer LLP, MPA error, no matching RTR option.
        self.assertEqual(outcome.got[1][20:22], b"\x20\x07")


class BadFpdu(Cxgb4Test):
    FATAL = "local work queue catastrophic error"
    REQUEST = "invalid request local work queue error"
    ACCESS = "local access violation work queue error"

    def check(self, cases):
        """Each case is the asynchronous event, and the function for offend()."""
        server = Server(self.a, count=len(cases))
        for _, make in cases:
            self.assertEqual(mpa.opcodes(offend(server, self.b, make).got[2]), [mpa.TERMINATE])
        stories = server.finish().split("CONNECT_REQUEST")[1:]
        for (event, _), story in zip(cases, stories, strict=True):
            self.assertIn(f"async: {event}\n", story)
            self.assertRegex(story, r"(?s)DISCONNECTED.*done: flushed=[78] written=0\n")
        return stories

    def test_good_write_is_placed(self):
        """So that the others show more than that this peer cannot write at all."""
        server = Server(self.a)
        offend(server, self.b, lambda stag, address: (
            mpa.tagged(mpa.WRITE, stag, address + WINDOW_SIZE - 4, b"data") +
            mpa.untagged(mpa.TERMINATE, bytes(4))))
        # Stock never gives back the receives of a QP whose peer sent a TERMINATE.
        flushed = "0" if self.a.stack == "stock" else "[78]"
        self.assertRegex(server.finish(), rf"(?s)DISCONNECTED.*done: flushed={flushed} written=4\n")

    def test_framing(self):
        self.check([
            (self.FATAL, bad_crc),
            (self.FATAL, lambda *_: mpa.fpdu(b"\xc1\x40")),
            (self.FATAL, lambda *_: mpa.untagged(mpa.SEND, b"data", msn=5)),
            (self.FATAL, lambda *_: mpa.untagged(mpa.SEND, b"data", msn=2, offset=1)),
            (self.FATAL, lambda *_: mpa.untagged(mpa.SEND, b"data", msn=2, control=0x42)),
            (self.FATAL, lambda *_: mpa.untagged(12, b"data", msn=2)),
            (self.FATAL, lambda stag, at: mpa.tagged(mpa.READ_RESPONSE, stag, at, b"data")),
        ])

    def test_write_to_a_bad_stag_or_offset(self):
        def write(stag, address):
            return mpa.tagged(mpa.WRITE, stag, address, b"data")

        self.check([
            (self.REQUEST, lambda stag, at: write(stag ^ 1, at)),
            (self.REQUEST, lambda stag, at: write(0xffffff00, at)),
            (self.REQUEST, lambda stag, at: write(0, 0x100000)),
            (self.REQUEST, lambda stag, at: write(stag, at - 1)),
            (self.REQUEST, lambda stag, at: write(stag, at + WINDOW_SIZE - 3)),
            (self.REQUEST, lambda stag, at: write(stag, 2**64 - 2)),
        ])

    def test_read_from_a_bad_stag_or_offset(self):
        self.check([
            (self.ACCESS, lambda stag, at: mpa.read_request(stag ^ 1, at, 8)),
            (self.ACCESS, lambda stag, at: mpa.read_request(stag, at + 1, WINDOW_SIZE)),
        ])
