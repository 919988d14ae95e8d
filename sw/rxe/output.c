// SPDX-License-Identifier: GPL-2.0
/* Wrapping a packet in UDP and IP and sending it, without flooding the host's queues. */

#include <linux/unaligned.h>
#include <linux/wait_bit.h>
#include <net/ip6_route.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>

#include "engine.h"

/* A QP stops with this many packets in the host's queues, and goes on at half of it. */
#define RXE_BACKLOG_LIMIT	64
#define RXE_BACKLOG_RESUME	(RXE_BACKLOG_LIMIT / 2)

/**
 * struct rxe_backlog - the packets of a QP that have not left the host; may outlive the QP
 * @count: how many they are, and one for the QP
 * @stopped: the QP waits for @count to fall
 * @qp: NULL once that is destroyed
 * @rcu: for freeing it
 */
struct rxe_backlog {
	atomic_t count;
	bool stopped;
	struct rxe_qp __rcu *qp;
	struct rcu_head rcu;
};

/* Of a looped packet. */
struct rxe_skb_cb {
	u16 gid_index;
};

static atomic_t backlogs;

static struct rxe_skb_cb *cb_of(struct sk_buff *skb)
{
	return (struct rxe_skb_cb *)skb->cb;
}

int rxe_output_init(struct rxe_qp *qp)
{
	struct rxe_backlog *backlog = kzalloc(sizeof(*backlog), GFP_KERNEL_ACCOUNT);

	if (!backlog)
		return -ENOMEM;
	atomic_set(&backlog->count, 1);
	RCU_INIT_POINTER(backlog->qp, qp);
	atomic_inc(&backlogs);
	qp->output.backlog = backlog;
	__skb_queue_head_init(&qp->output.looped);
	return 0;
}

static void backlog_put(struct rxe_backlog *backlog)
{
	struct rxe_qp *qp;
	int left;

	guard(rcu)();
	/* Fully ordered, against the barrier in rxe_output_has_room(). */
	left = atomic_dec_return(&backlog->count);
	if (!left) {
		kfree_rcu(backlog, rcu);
		if (atomic_dec_and_test(&backlogs))
			wake_up_var(&backlogs);
	} else if (left <= RXE_BACKLOG_RESUME && READ_ONCE(backlog->stopped)) {
		WRITE_ONCE(backlog->stopped, false);
		qp = rcu_dereference(backlog->qp);
		if (qp)
			rxe_qp_schedule(qp);
	}
}

static void packet_left(struct sk_buff *skb)
{
	backlog_put(skb_shinfo(skb)->destructor_arg);
}

/* The QP has stopped for good, but its peer may still wait for the last acknowledgment. */
void rxe_output_destroy(struct rxe_qp *qp)
{
	struct rxe_output *out = &qp->output;

	local_bh_disable();
	rxe_output_loop(rxe_of(qp), &out->looped);
	local_bh_enable();

	RCU_INIT_POINTER(out->backlog->qp, NULL);
	backlog_put(out->backlog);
}

void rxe_output_drop_route(struct rxe_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	dst_release(qp->output.route);
	qp->output.route = NULL;
}

/* Packets that are still queued call back into the module. */
void rxe_output_exit(void)
{
	wait_var_event(&backlogs, !atomic_read(&backlogs));
	synchronize_rcu();
}

/* If there is no room for a packet, the QP is scheduled once there is. */
bool rxe_output_has_room(struct rxe_qp *qp)
{
	struct rxe_backlog *backlog = qp->output.backlog;

	lockdep_assert_held(&qp->lock);
	if (skb_queue_len(&qp->output.looped) >= RXE_BACKLOG_LIMIT)
		return false;
	if (atomic_read(&backlog->count) <= RXE_BACKLOG_LIMIT)
		return true;

	WRITE_ONCE(backlog->stopped, true);
	/* Either backlog_put() sees the flag, or we see its count. */
	smp_mb();
	return atomic_read(&backlog->count) <= RXE_BACKLOG_RESUME;
}

static struct dst_entry *route_ipv4(const struct net_device *ndev, const struct rxe_path *path,
				    __be16 port)
{
	struct flowi4 flow = {
		.flowi4_oif = ndev->ifindex,
		.flowi4_proto = IPPROTO_UDP,
		.flowi4_tos = path->traffic_class & INET_DSCP_MASK,
		.saddr = path->source.s6_addr32[3],
		.daddr = path->destination.s6_addr32[3],
		.fl4_sport = port,
		.fl4_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct rtable *route = ip_route_output_key(dev_net_rcu(ndev), &flow);

	return IS_ERR(route) ? NULL : &route->dst;
}

static struct dst_entry *route_ipv6(const struct net_device *ndev, const struct rxe_path *path,
				    __be16 port, u32 *cookie)
{
	struct flowi6 flow = {
		.flowi6_oif = ndev->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.flowlabel = ip6_make_flowinfo(path->traffic_class, htonl(path->flow_label)),
		.saddr = path->source,
		.daddr = path->destination,
		.fl6_sport = port,
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *route;

	if (!IS_ENABLED(CONFIG_IPV6))
		return NULL;
	route = ipv6_stub->ipv6_dst_lookup_flow(dev_net_rcu(ndev), NULL, &flow, NULL);
	if (IS_ERR(route))
		return NULL;
	*cookie = rt6_get_cookie(dst_rt6_info(route));
	return route;
}

/* The QP's lock serialises its packets, so one cached route does where dst_cache has one a CPU. */
static struct dst_entry *find_route(struct rxe_output *out, const struct net_device *ndev,
				    const struct rxe_path *path, __be16 port)
{
	struct dst_entry *route = out->route;

	if (route && out->route_ifindex == ndev->ifindex &&
	    !memcmp(&out->route_path, path, sizeof(*path)) &&
	    (!READ_ONCE(route->obsolete) || route->ops->check(route, out->route_cookie)))
		return route;

	dst_release(route);
	if (ipv6_addr_v4mapped(&path->source))
		out->route = route_ipv4(ndev, path, port);
	else
		out->route = route_ipv6(ndev, path, port, &out->route_cookie);
	out->route_path = *path;
	out->route_ifindex = ndev->ifindex;
	return out->route;
}

static void push_ipv4(struct sk_buff *skb, const struct rxe_path *path)
{
	struct iphdr *ip = __skb_push(skb, sizeof(*ip));

	/* A datagram that may not be fragmented needs no identification (RFC 6864). */
	*ip = (struct iphdr) {
		.version = IPVERSION,
		.ihl = sizeof(*ip) / 4,
		.tos = path->traffic_class,
		.tot_len = htons(skb->len),
		.frag_off = htons(IP_DF),
		.ttl = path->hop_limit,
		.protocol = IPPROTO_UDP,
	};
	ip->saddr = path->source.s6_addr32[3];
	ip->daddr = path->destination.s6_addr32[3];
	skb->protocol = htons(ETH_P_IP);
}

static void push_ipv6(struct sk_buff *skb, const struct rxe_path *path)
{
	struct ipv6hdr *ip = __skb_push(skb, sizeof(*ip));

	ip6_flow_hdr(ip, path->traffic_class, htonl(path->flow_label));
	ip->payload_len = htons(skb->len - sizeof(*ip));
	ip->nexthdr = IPPROTO_UDP;
	ip->hop_limit = path->hop_limit;
	ip->saddr = path->source;
	ip->daddr = path->destination;
	skb->protocol = htons(ETH_P_IPV6);
}

static void push_udp_and_ip(struct sk_buff *skb, const struct rxe_path *path, __be16 port)
{
	struct udphdr *udp = __skb_push(skb, sizeof(*udp));

	*udp = (struct udphdr) {
		.source = port,
		.dest = htons(ROCE_V2_UDP_DPORT),
		.len = htons(skb->len),
	};
	skb_reset_transport_header(skb);

	if (ipv6_addr_v4mapped(&path->source))
		push_ipv4(skb, path);
	else
		push_ipv6(skb, path);
	skb_reset_network_header(skb);
}

/* Everything from the BTH on, with zeros for the ICRC. */
static int put_transport(struct rxe_qp *qp, struct sk_buff *skb, const struct rxe_header *h,
			 const struct rxe_payload *payload)
{
	struct rxe_copy copy = {
		.to = rxe_build_header(__skb_put(skb, rxe_wire_len(h)), h),
	};

	memset(copy.to + h->payload_len, 0, rxe_pad_len(h->payload_len) + RXE_ICRC_LEN);
	if (!h->payload_len)
		return 0;
	if (payload->data) {
		memcpy(copy.to, payload->data + payload->offset, h->payload_len);
		return 0;
	}
	return rxe_copy_sges(qp, payload->sge, payload->num_sge, payload->offset, h->payload_len,
			     payload->access, &copy);
}

/* Sums the copy, which is still in the cache: the source may change at any time. */
static void set_icrc(struct sk_buff *skb)
{
	u8 *rest = skb_transport_header(skb) + sizeof(struct udphdr) + RXE_BTH_LEN;
	u8 *end = skb_tail_pointer(skb) - RXE_ICRC_LEN;
	u32 crc = rxe_icrc_start(skb_network_header(skb), skb_transport_header(skb));

	put_unaligned(rxe_icrc_finish(rxe_icrc_add(crc, rest, end - rest)), (__le32 *)end);
}

static int lose(struct rxe_qp *qp, enum rxe_counter counter, const char *why)
{
	rxe_count(rxe_of(qp), counter);
	qp->output.trouble = why;
	return 0;
}

static int try_later(struct rxe_qp *qp, const char *why)
{
	lose(qp, RXE_SEND_ERRORS, why);
	timer_reduce(&qp->timer, jiffies + 1);
	return -EAGAIN;
}

static int transmit(struct rxe_qp *qp, struct sk_buff *skb, const struct rxe_address *source,
		    const struct rxe_path *path)
{
	struct rxe_backlog *backlog = qp->output.backlog;
	struct net *net = dev_net_rcu(source->ndev);
	int result;

	set_icrc(skb);
	skb_dst_set(skb, dst_clone(qp->output.route));
	skb->priority = rt_tos2priority(path->traffic_class);

	/* QP1 serves every peer, and must not wait behind packets for one that has gone. */
	if (qp->ibqp.qp_type != IB_QPT_GSI) {
		atomic_inc(&backlog->count);
		skb_shinfo(skb)->destructor_arg = backlog;
		skb->destructor = packet_left;
	}

	if (skb->protocol == htons(ETH_P_IP))
		result = ip_local_out(net, NULL, skb);
	else
		result = ip6_local_out(net, NULL, skb);
	if (likely(!net_xmit_eval(result)))
		return 0;
	if (result != NET_XMIT_DROP && result != -ENOBUFS)
		return lose(qp, RXE_SEND_ERRORS,
			    result == -EMSGSIZE ? "packets are too big for the route" :
						  "the IP stack refuses our packets");

	/* Without a retry limit to end it, we only wait for a queue that is seen to move. */
	if (qp->service != RXE_RC && atomic_read(&backlog->count) == 1)
		return lose(qp, RXE_SEND_ERRORS, "the interface drops our packets");
	WRITE_ONCE(backlog->stopped, true);
	return try_later(qp, "the interface drops our packets");
}

static void loop_back(struct rxe_qp *qp, struct sk_buff *skb, const struct rxe_path *path)
{
	/* The receiver of a datagram sees the IP header. */
	if (qp->service == RXE_UD && skb->protocol == htons(ETH_P_IP))
		ip_send_check(ip_hdr(skb));
	__skb_pull(skb, skb_transport_offset(skb));
	cb_of(skb)->gid_index = path->gid_index;
	if (skb_queue_empty(&qp->output.looped))
		rxe_qp_schedule(qp);
	__skb_queue_tail(&qp->output.looped, skb);
}

/* Delivers looped packets. The caller holds no QP's lock, since this takes the receiver's. */
void rxe_output_loop(struct rxe_device *rxe, struct sk_buff_head *packets)
{
	const struct rxe_address *source;
	struct sk_buff *skb;

	guard(rcu)();
	while ((skb = __skb_dequeue(packets))) {
		source = xa_load(&rxe->addresses, cb_of(skb)->gid_index);
		if (source)
			rxe_input_looped(source, skb);
		consume_skb(skb);
	}
}

static const struct rxe_address *source_of(struct rxe_device *rxe, const struct rxe_path *path)
{
	const struct rxe_address *source = xa_load(&rxe->addresses, path->gid_index);

	/* The table may lag behind an interface that has moved. */
	if (source && ipv6_addr_equal(&source->ip, &path->source) && netif_running(source->ndev) &&
	    net_eq(dev_net_rcu(source->ndev), READ_ONCE(source->net->net)))
		return source;
	return NULL;
}

static struct sk_buff *alloc_packet(const struct dst_entry *route, unsigned int len)
{
	unsigned int headroom = sizeof(struct ipv6hdr) + sizeof(struct udphdr);
	struct sk_buff *skb;

	if (route) {
		const struct net_device *ndev = READ_ONCE(route->dev);

		headroom += LL_RESERVED_SPACE(ndev) + route->header_len;
		len += ndev->needed_tailroom;
	}
	skb = alloc_skb(headroom + len, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		skb_reserve(skb, headroom);
	return skb;
}

/**
 * rxe_output() - send one packet
 * @qp: the sender
 * @path: where to
 * @h: its headers, but for what is the same in every packet
 * @payload: where its data is, if it has any
 *
 * Return: 0 if it is gone, be it sent or lost; -EAGAIN if the host has no room
 * for it now, and the QP will run again soon; -EACCES, with qp->fault set, if
 * its data cannot be read.
 */
int rxe_output(struct rxe_qp *qp, const struct rxe_path *path, struct rxe_header *h,
	       const struct rxe_payload *payload)
{
	__be16 port = htons(rdma_get_udp_sport(path->flow_label, qp->ibqp.qp_num, h->dest_qpn));
	const struct rxe_address *source = source_of(rxe_of(qp), path);
	struct dst_entry *route = NULL;
	struct sk_buff *skb;
	int err;

	lockdep_assert_held(&qp->lock);
	if (!source)
		return lose(qp, RXE_DROP_NO_ROUTE, "our address or its interface is down");
	if (!rxe_local_peer(source, &path->destination)) {
		route = find_route(&qp->output, source->ndev, path, port);
		if (!route)
			return lose(qp, RXE_DROP_NO_ROUTE, "there is no route");
	}

	skb = alloc_packet(route, rxe_wire_len(h));
	if (!skb)
		return try_later(qp, "there is no memory for packets");
	h->pkey = IB_DEFAULT_PKEY_FULL;
	h->migrated = true;
	err = put_transport(qp, skb, h, payload);
	if (err) {
		kfree_skb(skb);
		return err;
	}
	push_udp_and_ip(skb, path, port);

	qp->output.trouble = NULL;
	if (route)
		err = transmit(qp, skb, source, path);
	else
		loop_back(qp, skb, path);
	if (!qp->output.trouble) {
		rxe_count(rxe_of(qp), RXE_SENT_PACKETS);
		rxe_count_bytes(rxe_of(qp), RXE_SENT_BYTES, rxe_wire_len(h));
	}
	return err;
}
