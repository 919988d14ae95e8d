// SPDX-License-Identifier: GPL-2.0
/* The test plays the peer of one RC QP, packet by packet, on the dummy interface. */

#include <linux/udp.h>
#include <linux/unaligned.h>
#include <net/ip.h>

#include "bench.h"
#include "sw/rxe/engine.h"
#include "tests/kunit/mock/mutation.h"
#include "tests/kunit/mock/net.h"

#define PEER_ADDRESS	"192.0.2.2"
#define PEER_QPN	77
#define UDP_IP_LEN	(sizeof(struct iphdr) + sizeof(struct udphdr))

struct peer {
	struct kunit *test;
	struct end *end;
	struct packet_type tap;
	struct sk_buff_head heard;
};

static u32 psn(int n)
{
	return rxe_psn_add(BENCH_PSN, n);
}

static int hear(struct sk_buff *skb, struct net_device *ndev, struct packet_type *tap,
		struct net_device *origin)
{
	struct peer *peer = container_of(tap, struct peer, tap);

	if (skb->pkt_type == PACKET_OUTGOING && skb->protocol == htons(ETH_P_IP) &&
	    ip_hdr(skb)->protocol == IPPROTO_UDP) {
		struct sk_buff *copy = skb_copy(skb, GFP_ATOMIC);

		if (copy)
			skb_queue_tail(&peer->heard, copy);
	}
	consume_skb(skb);
	return 0;
}

static void stop_listening(void *context)
{
	struct peer *peer = context;

	dev_remove_pack(&peer->tap);
	skb_queue_purge(&peer->heard);
}

static struct peer *meet(struct kunit *test, u8 timeout, u8 retry_cnt)
{
	struct peer *peer = kunit_kzalloc(test, sizeof(*peer), GFP_KERNEL);
	struct bench *bench = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, peer);
	peer->test = test;
	peer->end = &bench->a;
	skb_queue_head_init(&peer->heard);
	peer->tap.type = htons(ETH_P_ALL);
	peer->tap.dev = bench->ndev;
	peer->tap.func = hear;
	dev_add_pack(&peer->tap);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_listening, peer), 0);

	bench_make(test, peer->end, IB_QPT_RC, NULL);
	peer->end->attr.ah_attr = bench_path(test, BENCH_ADDRESS, PEER_ADDRESS);
	peer->end->attr.dest_qp_num = PEER_QPN;
	peer->end->attr.timeout = timeout;
	peer->end->attr.retry_cnt = retry_cnt;
	bench_start(peer->end, IB_QPS_RTS);
	return peer;
}

/* Unless a test is about probes, one must not come just because the test is slow. */
static struct peer *meet_without_probes(struct kunit *test)
{
	struct peer *peer = meet(test, 20, 7);

	timer_shutdown_sync(&to_rxe_qp(peer->end->qp)->timer);
	return peer;
}

static void seal(struct sk_buff *skb)
{
	const u8 *rest = skb->data + UDP_IP_LEN + RXE_BTH_LEN;
	u8 *icrc = skb_tail_pointer(skb) - RXE_ICRC_LEN;
	u32 crc = rxe_icrc_start(skb->data, skb->data + sizeof(struct iphdr));

	put_unaligned(rxe_icrc_finish(rxe_icrc_add(crc, rest, icrc - rest)), (__le32 *)icrc);
}

/* Each byte of the payload is the low byte of the PSN. */
static struct sk_buff *build(struct peer *peer, const char *source, struct rxe_header h)
{
	unsigned int len = UDP_IP_LEN + rxe_wire_len(&h);
	struct sk_buff *skb = netdev_alloc_skb(peer->tap.dev, len);
	struct udphdr *udp;
	struct iphdr *ip;
	u8 *bth;

	KUNIT_ASSERT_NOT_NULL(peer->test, skb);
	ip = skb_put_zero(skb, len);
	udp = (struct udphdr *)(ip + 1);
	bth = (u8 *)(udp + 1);
	*ip = (struct iphdr) {
		.version = 4, .ihl = 5, .ttl = 64, .protocol = IPPROTO_UDP, .tot_len = htons(len),
	};
	ip->saddr = test_net_parse(peer->test, source).s6_addr32[3];
	ip->daddr = test_net_parse(peer->test, BENCH_ADDRESS).s6_addr32[3];
	ip_send_check(ip);
	udp->dest = htons(ROCE_V2_UDP_DPORT);
	udp->len = htons(len - sizeof(*ip));

	h.pkey = h.pkey ?: IB_DEFAULT_PKEY_FULL;
	h.dest_qpn = h.dest_qpn ?: peer->end->qp->qp_num;
	memset(rxe_build_header(bth, &h), h.psn, h.payload_len);
	seal(skb);
	skb->protocol = htons(ETH_P_IP);
	return skb;
}

static void deliver(struct sk_buff *skb)
{
	local_bh_disable();
	skb_reset_mac_header(skb);
	netif_receive_skb(skb);
	local_bh_enable();
}

#define SAY(peer, code, n, ...) deliver(build(peer, PEER_ADDRESS, (struct rxe_header) { \
	.opcode = RXE_RC | (code), .psn = psn(n), __VA_ARGS__ }))

static struct rxe_header listen_for(struct peer *peer, u8 code, int n)
{
	struct kunit *test = peer->test;
	struct sk_buff *skb;
	struct rxe_header h;
	int err;

	AWAIT(test, (skb = skb_dequeue(&peer->heard)));
	skb_pull(skb, skb_network_offset(skb) + UDP_IP_LEN);
	err = rxe_parse_header(skb->data, skb->len, &h);
	kfree_skb(skb);
	KUNIT_ASSERT_EQ(test, err, 0);
	KUNIT_ASSERT_EQ_MSG(test, h.opcode, code, "at packet %d", n);
	KUNIT_ASSERT_EQ(test, h.psn, psn(n));
	KUNIT_ASSERT_EQ(test, h.dest_qpn, PEER_QPN);
	return h;
}

static bool silent(struct peer *peer)
{
	return bench_idle(peer->end) && skb_queue_empty(&peer->heard);
}

static void unsound_packets_are_counted_and_dropped(struct kunit *test)
{
	struct rxe_header send = { .opcode = RXE_SEND_ONLY, .psn = psn(0), .payload_len = 8 };
	struct peer *peer = meet_without_probes(test);
	struct sk_buff *skb = build(peer, PEER_ADDRESS, send);

	bench_receive(peer->end, 100);
	skb->data[skb->len - RXE_ICRC_LEN - 1] ^= 1;
	deliver(skb);
	deliver(build(peer, "192.0.2.3", send));
	SAY(peer, RXE_UC | RXE_SEND_ONLY, 0);
	SAY(peer, RXE_SEND_ONLY, 0, .pkey = 0x8001);
	SAY(peer, RXE_SEND_ONLY, 0, .dest_qpn = 2);
	SAY(peer, RXE_READ_REQUEST, 0, .payload_len = 4);
	SAY(peer, RXE_ACKNOWLEDGE, 0, .syndrome = RXE_NAK_ACCESS);

	KUNIT_EXPECT_TRUE(test, silent(peer));
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_ICRC), 1);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_WRONG_PEER), 2);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_PKEY), 1);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_NO_QP), 1);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_MALFORMED), 1);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_STALE_RESPONSE), 1);

	SAY(peer, RXE_SEND_ONLY, 0, .pkey = IB_DEFAULT_PKEY_PARTIAL);
	EXPECT_WC(peer->end, IB_WC_SUCCESS);
}

static void a_packet_in_fragments(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	struct rxe_header send = { .opcode = RXE_SEND_ONLY, .psn = psn(0), .payload_len = 201 };
	struct sk_buff *skb = build(peer, PEER_ADDRESS, send);
	struct page *page = alloc_page(GFP_KERNEL);
	unsigned int rest = skb->len - UDP_IP_LEN;

	KUNIT_ASSERT_NOT_NULL(test, page);
	memcpy(page_address(page), skb->data + UDP_IP_LEN, rest);
	skb_trim(skb, UDP_IP_LEN);
	get_page(page);
	skb_add_rx_frag(skb, 0, page, 0, rest - 2, PAGE_SIZE);
	skb_add_rx_frag(skb, 1, page, rest - 2, 2, 2);

	bench_receive(peer->end, 300);
	deliver(skb);
	KUNIT_EXPECT_EQ(test, bench_poll(peer->end).byte_len, 201);
	KUNIT_EXPECT_NULL(test, memchr_inv(peer->end->memory, (u8)psn(0), 201));
}

static void one_ack_covers_a_batch(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	local_bh_disable();
	for (int n = 0; n < 5; n++)
		SAY(peer, RXE_WRITE_ONLY, n, .ack_request = true);
	local_bh_enable();
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_ACKNOWLEDGE, 4).msn, 5);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

static void a_gap_gets_one_nak_and_a_duplicate_an_ack(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	bench_receive(peer->end, 8);
	bench_receive(peer->end, 8);
	SAY(peer, RXE_SEND_ONLY, 3);
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_ACKNOWLEDGE, 0).syndrome, RXE_NAK_SEQUENCE);
	SAY(peer, RXE_SEND_ONLY, 4);
	KUNIT_EXPECT_TRUE(test, silent(peer));

	SAY(peer, RXE_SEND_ONLY, 0);
	EXPECT_WC(peer->end, IB_WC_SUCCESS);
	SAY(peer, RXE_SEND_ONLY, 0);
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_ACKNOWLEDGE, 0).syndrome, RXE_ACK_NO_CREDITS);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

/* Or the peer, which hears nothing, times out again and adds to the flood. */
static void a_flood_of_duplicates_does_not_put_off_the_ack(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	bench_receive(peer->end, 8);
	SAY(peer, RXE_SEND_ONLY, 0);
	/* The QP's worker gets no turn. */
	local_bh_disable();
	for (int i = 0; i < RXE_MAX_WINDOW / 2; i++)
		SAY(peer, RXE_SEND_ONLY, 0);
	local_bh_enable();
	listen_for(peer, RXE_ACKNOWLEDGE, 0);
	listen_for(peer, RXE_ACKNOWLEDGE, 0);
}

static void a_duplicate_atomic_happens_once(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	u32 rkey = bench_register(peer->end, 8, BENCH_ACCESS)->rkey;
	u64 *word = (u64 *)peer->end->memory, before = *word;

	for (int i = 0; i < 2; i++) {
		SAY(peer, RXE_FETCH_ADD, 0, .rkey = rkey, .swap_add = 5);
		KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_ATOMIC_ACKNOWLEDGE, 0).original, before);
	}
	KUNIT_EXPECT_EQ(test, *word, before + 5);
}

static void the_end_of_a_read_is_sent_again(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	u32 rkey = bench_register(peer->end, 1000, BENCH_ACCESS)->rkey;

	SAY(peer, RXE_READ_REQUEST, 0, .rkey = rkey, .length = 600);
	listen_for(peer, RXE_READ_FIRST, 0);
	listen_for(peer, RXE_READ_MIDDLE, 1);
	listen_for(peer, RXE_READ_LAST, 2);

	SAY(peer, RXE_READ_REQUEST, 1, .rkey = rkey, .va = 256, .length = 344);
	listen_for(peer, RXE_READ_FIRST, 1);
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_READ_LAST, 2).payload_len, 88);

	/* A repeat gets neither more PSNs nor more access than the original. */
	SAY(peer, RXE_READ_REQUEST, 1, .rkey = rkey, .length = 600);
	SAY(peer, RXE_READ_REQUEST, 1, .rkey = rkey, .va = 999, .length = 2);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

static void a_flush_needs_permission(struct kunit *test)
{
	struct ib_qp_attr attr = { .qp_access_flags = IB_ACCESS_FLUSH_GLOBAL };
	struct peer *peer = meet_without_probes(test);
	u32 allowed = bench_register(peer->end, 100, IB_ACCESS_FLUSH_GLOBAL)->rkey;
	u32 other = bench_register(peer->end, 100, BENCH_ACCESS)->rkey;

	KUNIT_ASSERT_EQ(test, ib_modify_qp(peer->end->qp, &attr, IB_QP_ACCESS_FLAGS), 0);
	SAY(peer, RXE_FLUSH, 0, .flush_type = RXE_FLUSH_GLOBAL, .rkey = allowed, .length = 100);
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_READ_ONLY, 0).payload_len, 0);
	SAY(peer, RXE_FLUSH, 1, .flush_type = RXE_FLUSH_GLOBAL, .rkey = other, .length = 100);
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_ACKNOWLEDGE, 1).syndrome, RXE_NAK_ACCESS);
}

static const struct invalid_request {
	const char *name;
	struct rxe_header h;
} invalid_requests[] = {
	{ "no first packet", { .opcode = RXE_SEND_LAST, .payload_len = 1 } },
	{ "short first packet", { .opcode = RXE_SEND_FIRST, .payload_len = BENCH_MTU - 4 } },
	{ "above the MTU", { .opcode = RXE_SEND_ONLY, .payload_len = BENCH_MTU + 1 } },
	{ "write with too much", { .opcode = RXE_WRITE_ONLY, .payload_len = 9, .length = 8 } },
	{ "write that cannot go on",
	  { .opcode = RXE_WRITE_FIRST, .payload_len = BENCH_MTU, .length = BENCH_MTU } },
	{ "read above 2 GiB", { .opcode = RXE_READ_REQUEST, .length = U32_MAX } },
	{ "short atomic write", { .opcode = RXE_ATOMIC_WRITE, .payload_len = 4, .length = 8 } },
};

KUNIT_ARRAY_PARAM_DESC(invalid_request, invalid_requests, name);

static void invalid_requests_fail_the_qp(struct kunit *test)
{
	struct rxe_header h = ((const struct invalid_request *)test->param_value)->h;
	struct peer *peer = meet_without_probes(test);

	h.psn = psn(0);
	h.rkey = bench_register(peer->end, 1000, BENCH_ACCESS)->rkey;
	bench_receive(peer->end, 1000);
	deliver(build(peer, PEER_ADDRESS, h));
	KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_ACKNOWLEDGE, 0).syndrome, RXE_NAK_INVALID);
	EXPECT_WC(peer->end, IB_WC_WR_FLUSH_ERR);
	AWAIT(test, test_bit(IB_EVENT_QP_REQ_ERR, &peer->end->events));
}

static void the_window_holds_and_a_nak_halves_it(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	int n;

	bench_send(peer->end, BENCH_MEMORY, 0);
	listen_for(peer, RXE_SEND_FIRST, 0);
	for (n = 1; n < RXE_MAX_WINDOW - 1; n++)
		listen_for(peer, RXE_SEND_MIDDLE, n);
	KUNIT_EXPECT_TRUE(test, listen_for(peer, RXE_SEND_MIDDLE, n).ack_request);
	KUNIT_EXPECT_TRUE(test, silent(peer));

	for (int i = 0; i < 2; i++)
		SAY(peer, RXE_ACKNOWLEDGE, 10, .syndrome = RXE_NAK_SEQUENCE);
	for (n = 10; n < 10 + RXE_MAX_WINDOW / 2; n++)
		listen_for(peer, RXE_SEND_MIDDLE, n);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

/* The stack numbers the packets of a train, and their ICRC covers that. */
static unsigned int place_in_train(struct peer *peer)
{
	struct sk_buff *skb;
	unsigned int place;
	u8 *rest, *icrc;
	u32 crc;

	AWAIT(peer->test, (skb = skb_dequeue(&peer->heard)));
	place = ntohs(ip_hdr(skb)->id);
	rest = skb_network_header(skb) + UDP_IP_LEN + RXE_BTH_LEN;
	icrc = skb_tail_pointer(skb) - RXE_ICRC_LEN;
	crc = rxe_icrc_start(skb_network_header(skb), (u8 *)(ip_hdr(skb) + 1));
	KUNIT_EXPECT_EQ(peer->test, get_unaligned_le32(icrc),
			~rxe_icrc_add(crc, rest, icrc - rest));
	kfree_skb(skb);
	return place;
}

static void seem_fast_and_near(struct peer *peer)
{
	struct rxe_qp *qp = to_rxe_qp(peer->end->qp);

	guard(rxe_qp)(qp);
	qp->transmit.pace = U32_MAX;
	qp->transmit.paced_at = jiffies;
	qp->transmit.refused_at = 0;
	qp->req.usual_wait = 0;
}

static void a_train_ends_with_its_first_shorter_packet(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	seem_fast_and_near(peer);
	/* The first packet of a write has a longer header. */
	bench_rdma(peer->end, IB_WR_RDMA_WRITE, 5 * 256 + 1, 1, 0);
	for (int n = 0; n < 2; n++)
		KUNIT_EXPECT_EQ(test, place_in_train(peer), n);
	for (int n = 0; n < 4; n++)
		KUNIT_EXPECT_EQ(test, place_in_train(peer), n);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

static void short_messages_wait_amid_a_burst(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	bench_send(peer->end, 8 * 256, 0);
	for (int n = 0; n < 8; n++)
		place_in_train(peer);
	/* Not for a peer that is far away, or not yet known to be near. */
	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_SEND_ONLY, 8);

	seem_fast_and_near(peer);
	for (int n = 0; n < 3; n++)
		bench_send(peer->end, 1, 0);
	KUNIT_EXPECT_TRUE(test, silent(peer));
	seem_fast_and_near(peer);
	SAY(peer, RXE_ACKNOWLEDGE, 8);
	for (int n = 0; n < 3; n++)
		KUNIT_EXPECT_EQ(test, place_in_train(peer), n);

	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_SEND_ONLY, 12);
}

static unsigned int trains_that_fit;
static bool queue_stays_full;

/* Stands in for a queue that fills up. */
static int output_until_full(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	if (trains_that_fit) {
		trains_that_fit--;
		return ip_output(net, sk, skb);
	}
	if (!READ_ONCE(queue_stays_full))
		WRITE_ONCE(skb_dst(skb)->output, ip_output);
	kfree_skb(skb);
	return NET_XMIT_DROP;
}

/* The QP has sent something, so it has a route. That belongs to the test's namespace. */
static void refuse_a_train(struct peer *peer, unsigned int after)
{
	struct rxe_qp *qp = to_rxe_qp(peer->end->qp);

	seem_fast_and_near(peer);
	guard(rxe_qp)(qp);
	trains_that_fit = after;
	WRITE_ONCE(queue_stays_full, false);
	WRITE_ONCE(qp->output.route->output, output_until_full);
}

/* Does the work of the QP's timer. */
static void go_on_after_refusal(struct peer *peer, u64 refusals)
{
	AWAIT(peer->test, bench_counter(peer->test, RXE_SEND_ERRORS) == refusals);
	rxe_qp_schedule(to_rxe_qp(peer->end->qp));
}

static void refused_requests_leave_no_gap(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	struct ib_sge sge = bench_sge(peer->end, 0, 256);
	struct ib_send_wr longer = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct ib_send_wr empty = { .opcode = IB_WR_SEND, .next = &longer };

	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_SEND_ONLY, 0);

	/* This train leaves as the QP is unlocked, */
	refuse_a_train(peer, 0);
	bench_send(peer->end, 2 * 256, 0);
	go_on_after_refusal(peer, 1);
	listen_for(peer, RXE_SEND_FIRST, 1);
	listen_for(peer, RXE_SEND_LAST, 2);

	/* this one with a shorter packet, */
	refuse_a_train(peer, 0);
	bench_send(peer->end, 256 + 1, 0);
	go_on_after_refusal(peer, 2);
	listen_for(peer, RXE_SEND_FIRST, 3);
	listen_for(peer, RXE_SEND_LAST, 4);

	/* and this one ahead of a longer one. */
	refuse_a_train(peer, 0);
	KUNIT_ASSERT_EQ(test, ib_post_send(peer->end->qp, &empty, NULL), 0);
	go_on_after_refusal(peer, 3);
	listen_for(peer, RXE_SEND_ONLY, 5);
	listen_for(peer, RXE_SEND_ONLY, 6);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

static void refused_replies_leave_no_gap(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	u32 rkey = bench_register(peer->end, 1000, BENCH_ACCESS)->rkey;

	SAY(peer, RXE_READ_REQUEST, 0, .rkey = rkey, .length = 1);
	listen_for(peer, RXE_READ_ONLY, 0);

	/* The first packet has a longer header, so the answer is two trains. */
	for (int train = 0, n = 1; train < 2; train++) {
		refuse_a_train(peer, train);
		SAY(peer, RXE_READ_REQUEST, n, .rkey = rkey, .length = 1000);
		go_on_after_refusal(peer, train + 1);
		listen_for(peer, RXE_READ_FIRST, n++);
		listen_for(peer, RXE_READ_MIDDLE, n++);
		listen_for(peer, RXE_READ_MIDDLE, n++);
		KUNIT_EXPECT_EQ(test, listen_for(peer, RXE_READ_LAST, n++).payload_len, 232);
	}

	refuse_a_train(peer, 0);
	SAY(peer, RXE_FETCH_ADD, 9, .rkey = rkey, .swap_add = 5);
	go_on_after_refusal(peer, 3);
	listen_for(peer, RXE_ATOMIC_ACKNOWLEDGE, 9);
	KUNIT_EXPECT_TRUE(test, silent(peer));
}

static void a_refusal_is_no_cue_to_try_again(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_SEND_ONLY, 0);

	refuse_a_train(peer, 0);
	WRITE_ONCE(queue_stays_full, true);
	bench_send(peer->end, 1, 0);
	go_on_after_refusal(peer, 1);
	KUNIT_EXPECT_TRUE(test, silent(peer));
	KUNIT_EXPECT_LE(test, bench_counter(test, RXE_SEND_ERRORS), 2);
}

static void a_lost_response_is_asked_for_again(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	struct rxe_header again;

	bench_rdma(peer->end, IB_WR_RDMA_READ, 600, 1, 5000);
	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_READ_REQUEST, 0);
	listen_for(peer, RXE_SEND_ONLY, 3);

	SAY(peer, RXE_READ_FIRST, 0, .payload_len = 256);
	SAY(peer, RXE_READ_LAST, 2, .payload_len = 88);
	SAY(peer, RXE_ACKNOWLEDGE, 3);
	again = listen_for(peer, RXE_READ_REQUEST, 1);
	KUNIT_EXPECT_EQ(test, again.va, 5256);
	KUNIT_EXPECT_EQ(test, again.length, 344);
	listen_for(peer, RXE_SEND_ONLY, 3);
	KUNIT_EXPECT_TRUE(test, silent(peer));

	SAY(peer, RXE_READ_FIRST, 1, .payload_len = 256);
	SAY(peer, RXE_READ_LAST, 2, .payload_len = 88);
	EXPECT_WC(peer->end, IB_WC_SUCCESS);
	for (int n = 0; n < 3; n++)
		KUNIT_EXPECT_EQ(test, peer->end->memory[n * BENCH_MTU], (u8)psn(n));
}

static void a_response_cannot_write_to_a_send(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);

	memset(peer->end->memory, 0, 8);
	bench_send(peer->end, 8, 0);
	SAY(peer, RXE_READ_ONLY, 0, .payload_len = 8);
	EXPECT_WC(peer->end, IB_WC_BAD_RESP_ERR);
	KUNIT_EXPECT_NULL(test, memchr_inv(peer->end->memory, 0, 8));
}

static void silence_brings_probes_and_then_failure(struct kunit *test)
{
	struct peer *peer = meet(test, 1, 1);
	unsigned long start = jiffies;

	bench_send(peer->end, 300, 0);
	listen_for(peer, RXE_SEND_FIRST, 0);
	listen_for(peer, RXE_SEND_LAST, 1);
	for (int i = 0; i < 2; i++)
		KUNIT_EXPECT_TRUE(test, listen_for(peer, RXE_SEND_FIRST, 0).ack_request);
	EXPECT_WC(peer->end, IB_WC_RETRY_EXC_ERR);
	KUNIT_EXPECT_GE(test, jiffies - start, HZ);
}

static void a_route_goes_with_its_source_address(struct kunit *test)
{
	struct peer *peer = meet_without_probes(test);
	struct rxe_output *output = &to_rxe_qp(peer->end->qp)->output;

	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_SEND_ONLY, 0);
	KUNIT_EXPECT_NOT_NULL(test, output->route);
	test_net_del_address(test, peer->tap.dev, BENCH_ADDRESS);
	KUNIT_EXPECT_NULL(test, output->route);

	test_net_add_address(test, peer->tap.dev, BENCH_ADDRESS);
	bench_send(peer->end, 1, 0);
	listen_for(peer, RXE_SEND_ONLY, 1);
}

#define OPEN_BYTES	1000

static void deliver_mutant(struct peer *peer, struct rnd_state *random, struct rxe_header h)
{
	struct sk_buff *skb = build(peer, PEER_ADDRESS, h);

	mutate(random, skb->data + UDP_IP_LEN, rxe_opcodes[h.opcode].header_len);
	seal(skb);
	deliver(skb);
}

/* The messages end where the region does, and a read of ours awaits its response. */
static void mutants_write_only_where_they_may(struct kunit *test)
{
	static const struct rxe_header valid[] = {
		{ .opcode = RXE_SEND_ONLY, .payload_len = 16 },
		{ .opcode = RXE_SEND_FIRST, .payload_len = BENCH_MTU },
		{ .opcode = RXE_WRITE_ONLY_IMM, .payload_len = 16, .length = 16 },
		{ .opcode = RXE_WRITE_FIRST, .payload_len = BENCH_MTU, .length = BENCH_MTU + 16 },
		{ .opcode = RXE_WRITE_LAST, .payload_len = 16, .psn = 1 },
		{ .opcode = RXE_READ_REQUEST, .length = 16 },
		{ .opcode = RXE_FETCH_ADD, .length = 8, .swap_add = 1 },
		{ .opcode = RXE_ATOMIC_WRITE, .payload_len = 8, .length = 8 },
		{ .opcode = RXE_READ_ONLY, .payload_len = 16, .syndrome = RXE_ACK_NO_CREDITS },
		{ .opcode = RXE_ACKNOWLEDGE, .syndrome = RXE_NAK_SEQUENCE },
	};
	struct peer *peer = meet_without_probes(test);
	struct end *end = peer->end;
	u32 rkey = bench_register(end, OPEN_BYTES, BENCH_ACCESS)->rkey;
	struct rnd_state random;
	int failed = 0;
	struct ib_wc wc;

	memset(end->memory, 0xa5, BENCH_MEMORY);
	prandom_seed_state(&random, 4791);
	for (int round = 0; round < 1000; round++) {
		int first = random_below(&random, ARRAY_SIZE(valid));

		bench_receive(end, OPEN_BYTES);
		bench_rdma(end, IB_WR_RDMA_READ, 16, 1, 0);
		for (int i = first; i < first + 2; i++) {
			struct rxe_header h = valid[i % ARRAY_SIZE(valid)];

			h.psn = psn(h.psn);
			h.rkey = rkey;
			h.va = OPEN_BYTES - h.length;
			deliver_mutant(peer, &random, h);
		}
		failed += bench_state(end) == IB_QPS_ERR;
		bench_move(end, IB_QPS_RESET);
		while (ib_poll_cq(end->cq, 1, &wc))
			;
		skb_queue_purge(&peer->heard);
		bench_start(end, IB_QPS_RTS);
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(end->memory + OPEN_BYTES, 0xa5,
					   BENCH_MEMORY - OPEN_BYTES));
	KUNIT_EXPECT_NOT_NULL(test, memchr_inv(end->memory + OPEN_BYTES - 16, 0xa5, 16));
	KUNIT_EXPECT_TRUE(test, failed && failed < 1000);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(unsound_packets_are_counted_and_dropped),
	KUNIT_CASE(a_packet_in_fragments),
	KUNIT_CASE(one_ack_covers_a_batch),
	KUNIT_CASE(a_gap_gets_one_nak_and_a_duplicate_an_ack),
	KUNIT_CASE(a_flood_of_duplicates_does_not_put_off_the_ack),
	KUNIT_CASE(a_duplicate_atomic_happens_once),
	KUNIT_CASE(the_end_of_a_read_is_sent_again),
	KUNIT_CASE(a_flush_needs_permission),
	KUNIT_CASE_PARAM(invalid_requests_fail_the_qp, invalid_request_gen_params),
	KUNIT_CASE(the_window_holds_and_a_nak_halves_it),
	KUNIT_CASE(a_train_ends_with_its_first_shorter_packet),
	KUNIT_CASE(short_messages_wait_amid_a_burst),
	KUNIT_CASE(refused_requests_leave_no_gap),
	KUNIT_CASE(refused_replies_leave_no_gap),
	KUNIT_CASE(a_refusal_is_no_cue_to_try_again),
	KUNIT_CASE(a_lost_response_is_asked_for_again),
	KUNIT_CASE(a_response_cannot_write_to_a_send),
	KUNIT_CASE_SLOW(silence_brings_probes_and_then_failure),
	KUNIT_CASE(a_route_goes_with_its_source_address),
	KUNIT_CASE(mutants_write_only_where_they_may),
	{}
};

static struct kunit_suite suite = {
	.name = "rxe_protocol",
	.init = bench_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
