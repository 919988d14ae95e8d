// SPDX-License-Identifier: GPL-2.0
/*
 * Handing packets to the IP stack, without flooding the host's queues.
 *
 * What an RC QP sends while it is locked goes as a train: the first packet has
 * the others as its frag_list, in the form that GRO gives to datagrams which it
 * forwards. The stack routes, filters and queues a train once, and the driver
 * gets its packets in one batch, for one doorbell. They are whole packets from
 * the start, and are taken apart in software. Segmentation by the interface would
 * add a UDP checksum, and leave the IP identification, which the ICRC covers, to
 * the hardware.
 */

#include <linux/unaligned.h>
#include <linux/wait_bit.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "engine.h"

#define RXE_BACKLOG_RESUME	(RXE_BACKLOG_LIMIT / 2)
#define RXE_TRAIN_PACKETS	32U
/* Two packets up to this size go together at any pace. */
#define RXE_SHORT_PACKET	256
/* A full queue drops a train whole, so for this long after a drop packets go one by one. */
#define RXE_SOLO_TIME		HZ

/**
 * struct rxe_backlog - the packets of a QP that have not left the host; may outlive the QP
 * @count: how many they are, and one for the QP
 * @stopped: the QP waits for @count to fall
 * @refused: the QP waits for the same, or for its timer, because the host's queue was full
 * @qp: NULL once that is destroyed
 * @rcu: for freeing it
 */
struct rxe_backlog {
	atomic_t count;
	bool stopped;
	bool refused;
	struct rxe_qp __rcu *qp;
	struct rcu_head rcu;
} __aligned(RXE_TRAIN_PACKETS);

static atomic_t backlogs;

int rxe_transmit_init(struct rxe_qp *qp)
{
	struct rxe_backlog *backlog = kzalloc(sizeof(*backlog), GFP_KERNEL_ACCOUNT);

	if (!backlog)
		return -ENOMEM;
	atomic_set(&backlog->count, 1);
	RCU_INIT_POINTER(backlog->qp, qp);
	atomic_inc(&backlogs);
	qp->transmit.backlog = backlog;
	return 0;
}

static void backlog_put(struct rxe_backlog *backlog, int packets)
{
	struct rxe_qp *qp;
	int left;

	guard(rcu)();
	/* Fully ordered, against the barrier in rxe_transmit_has_room(). */
	left = atomic_sub_return(packets, &backlog->count);
	if (!left) {
		kfree_rcu(backlog, rcu);
		if (atomic_dec_and_test(&backlogs))
			wake_up_var(&backlogs);
	} else if (left <= RXE_BACKLOG_RESUME &&
		   (READ_ONCE(backlog->stopped) || READ_ONCE(backlog->refused))) {
		WRITE_ONCE(backlog->stopped, false);
		WRITE_ONCE(backlog->refused, false);
		qp = rcu_dereference(backlog->qp);
		if (qp)
			rxe_qp_schedule(qp);
	}
}

/* The low bits of the argument say how many packets follow this one. */
static void train_left(struct sk_buff *skb)
{
	void *arg = skb_shinfo(skb)->destructor_arg;
	void *backlog = PTR_ALIGN_DOWN(arg, RXE_TRAIN_PACKETS);

	backlog_put(backlog, arg - backlog + 1);
}

void rxe_transmit_destroy(struct rxe_qp *qp)
{
	RCU_INIT_POINTER(qp->transmit.backlog->qp, NULL);
	backlog_put(qp->transmit.backlog, 1);
}

/* Packets that are still queued call back into the module. */
void rxe_transmit_exit(void)
{
	wait_var_event(&backlogs, !atomic_read(&backlogs));
	synchronize_rcu();
}

/* If there is no room for a packet, the QP is scheduled once there is. */
bool rxe_transmit_has_room(struct rxe_qp *qp)
{
	struct rxe_backlog *backlog = qp->transmit.backlog;

	lockdep_assert_held(&qp->lock);
	if (atomic_read(&backlog->count) <= RXE_BACKLOG_LIMIT)
		return true;

	WRITE_ONCE(backlog->stopped, true);
	/* Either backlog_put() sees the flag, or we see its count. */
	smp_mb();
	return atomic_read(&backlog->count) <= RXE_BACKLOG_RESUME;
}

/* Sums the copy, which is still in the cache: the source may change at any time. */
static void set_icrc(struct sk_buff *skb)
{
	u8 *rest = skb_transport_header(skb) + sizeof(struct udphdr) + RXE_BTH_LEN;
	u8 *end = skb_tail_pointer(skb) - RXE_ICRC_LEN;
	u32 crc = rxe_icrc_start(skb_network_header(skb), skb_transport_header(skb));

	put_unaligned(rxe_icrc_finish(rxe_icrc_add(crc, rest, end - rest)), (__le32 *)end);
}

static unsigned int headers_len(const struct sk_buff *skb)
{
	return skb_transport_offset(skb) + sizeof(struct udphdr);
}

/* The stack sets the length in the IP header. */
static void describe_train(const struct rxe_transmit *tx)
{
	struct sk_buff *skb = tx->train;
	struct skb_shared_info *info = skb_shinfo(skb);

	info->gso_type = SKB_GSO_UDP_L4 | SKB_GSO_FRAGLIST;
	info->gso_size = tx->size - headers_len(skb);
	info->gso_segs = tx->count;
	udp_hdr(skb)->len = htons(skb->len - skb_transport_offset(skb));
}

static int note_refusal(struct rxe_qp *qp, int result)
{
	struct rxe_backlog *backlog = qp->transmit.backlog;

	if (result != NET_XMIT_DROP && result != -ENOBUFS)
		return rxe_output_lose(qp, RXE_SEND_ERRORS,
				       result == -EMSGSIZE ? "packets are too big for the route" :
							     "the IP stack refuses our packets");

	qp->transmit.refused_at = jiffies ?: 1;
	/* Without a retry limit to end it, we only wait for a queue that is seen to move. */
	if (qp->service != RXE_RC && atomic_read(&backlog->count) == 1)
		return rxe_output_lose(qp, RXE_SEND_ERRORS, "the interface drops our packets");
	rxe_take_back_requests(qp);
	rxe_take_back_replies(qp);
	WRITE_ONCE(backlog->refused, true);
	return rxe_output_later(qp, "the interface drops our packets");
}

/* Sends the train, which must not be empty. Returns -EAGAIN if the host had no room for it. */
int rxe_transmit_flush(struct rxe_qp *qp)
{
	struct rxe_transmit *tx = &qp->transmit;
	struct sk_buff *skb = tx->train;
	u32 bytes = skb->len - headers_len(skb);
	int result;

	lockdep_assert_held(&qp->lock);
	if (tx->count > 1)
		describe_train(tx);
	tx->train = NULL;
	/* A train that is dropped leaves the backlog too, which must not wake us to try again. */
	WRITE_ONCE(tx->backlog->refused, false);

	/* QP1 serves every peer, and must not wait behind packets for one that has gone. */
	if (qp->ibqp.qp_type != IB_QPT_GSI) {
		tx->submitted += tx->count;
		atomic_add(tx->count, &tx->backlog->count);
		skb_shinfo(skb)->destructor_arg = (void *)tx->backlog + tx->count - 1;
		skb->destructor = train_left;
	}

	if (skb->protocol == htons(ETH_P_IP))
		result = ip_local_out(tx->net, NULL, skb);
	else
		result = ip6_local_out(tx->net, NULL, skb);
	if (unlikely(net_xmit_eval(result)))
		return note_refusal(qp, result);
	rxe_count_sent(rxe_of(qp), tx->count, bytes);
	return 0;
}

static bool may_gather(struct rxe_qp *qp)
{
	const struct dst_entry *route = qp->output.route;
	struct rxe_transmit *tx = &qp->transmit;

	if (tx->refused_at && (long)(jiffies - tx->refused_at) > RXE_SOLO_TIME)
		tx->refused_at = 0;
	/* A tunnel would make room for its headers in the first packet alone. */
	return qp->service == RXE_RC && !tx->refused_at && !route->lwtstate && !dst_xfrm(route);
}

/* Half of what leaves the host in a jiffy, so that a slow interface gets no bursts. */
static unsigned int train_limit(struct rxe_transmit *tx)
{
	u32 gone = tx->submitted - (atomic_read(&tx->backlog->count) - 1);
	unsigned long elapsed = jiffies - tx->paced_at;

	if (elapsed) {
		tx->pace = umax((gone - tx->gone) / elapsed, tx->pace >> umin(elapsed, 31));
		tx->gone = gone;
		tx->paced_at += elapsed;
	}
	return clamp(max(tx->pace, gone - tx->gone) / 2, tx->size <= RXE_SHORT_PACKET ? 2U : 1U,
		     RXE_TRAIN_PACKETS);
}

static void start_train(struct rxe_qp *qp, struct net *net, struct sk_buff *skb)
{
	struct rxe_transmit *tx = &qp->transmit;

	set_icrc(skb);
	skb_dst_set(skb, dst_clone(qp->output.route));
	tx->train = skb;
	tx->number++;
	tx->tail = &skb_shinfo(skb)->frag_list;
	tx->count = 1;
	tx->size = skb->len;
	tx->net = net;
	tx->limit = may_gather(qp) && !skb->ignore_df ? train_limit(tx) : 1;
}

static void attach(struct rxe_transmit *tx, struct sk_buff *skb)
{
	/* This is how the stack will number it. */
	if (skb->protocol == htons(ETH_P_IP))
		ip_hdr(skb)->id = htons(tx->count);
	set_icrc(skb);
	__skb_pull(skb, headers_len(skb));

	*tx->tail = skb;
	tx->tail = &skb->next;
	tx->count++;
	tx->train->len += skb->len;
	tx->train->data_len += skb->len;
	tx->train->truesize += skb->truesize;
}

/**
 * rxe_transmit() - send a packet, by the time that the QP is unlocked
 * @qp: the sender, whose route it takes
 * @net: the namespace of its source address
 * @skb: the packet from its IP header on, with room for the ICRC
 *
 * Return: 0 if it is gone, be it sent or lost, or -EAGAIN if the host has no room
 * for it now, and the QP will run again soon. If its train is refused later on, the
 * requester and the responder go back to their first packets in that.
 */
int rxe_transmit(struct rxe_qp *qp, struct net *net, struct sk_buff *skb)
{
	struct rxe_transmit *tx = &qp->transmit;
	bool is_short;

	lockdep_assert_held(&qp->lock);
	if (tx->train && (skb->len > tx->size || skb_dst(tx->train) != qp->output.route) &&
	    rxe_transmit_flush(qp)) {
		consume_skb(skb);
		return -EAGAIN;
	}
	if (!tx->train) {
		start_train(qp, net, skb);
		return tx->limit > 1 ? 0 : rxe_transmit_flush(qp);
	}

	is_short = skb->len < tx->size;
	attach(tx, skb);
	if (is_short || tx->count == tx->limit || tx->train->len + tx->size > U16_MAX)
		return rxe_transmit_flush(qp);
	return 0;
}
