// SPDX-License-Identifier: GPL-2.0
/* Wrapping a packet in UDP and IP, and finding its way. */

#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>

#include "engine.h"

/* Of a looped packet. */
struct rxe_skb_cb {
	u16 gid_index;
};

static struct rxe_skb_cb *cb_of(struct sk_buff *skb)
{
	return (struct rxe_skb_cb *)skb->cb;
}

int rxe_output_init(struct rxe_qp *qp)
{
	__skb_queue_head_init(&qp->output.looped);
	return rxe_transmit_init(qp);
}

/* The QP has stopped for good, but its peer may still wait for the last acknowledgment. */
void rxe_output_destroy(struct rxe_qp *qp)
{
	struct rxe_output *out = &qp->output;

	local_bh_disable();
	rxe_output_loop(rxe_of(qp), &out->looped);
	local_bh_enable();
	rxe_transmit_destroy(qp);
}

void rxe_output_drop_route(struct rxe_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	dst_release(qp->output.route);
	qp->output.route = NULL;
}

/* If there is no room for a packet, the QP is scheduled once there is. */
bool rxe_output_has_room(struct rxe_qp *qp)
{
	return skb_queue_len(&qp->output.looped) < RXE_BACKLOG_LIMIT && rxe_transmit_has_room(qp);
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

/*
 * A connection's MTU is fixed, and the interface's may shrink under it. A peer
 * in software sees the packet put together again; an adapter drops the pieces.
 */
static void allow_fragments(struct rxe_qp *qp, struct net *net, struct sk_buff *skb)
{
	skb->ignore_df = true;
	if (skb->protocol == htons(ETH_P_IP)) {
		ip_hdr(skb)->frag_off = 0;
		ip_select_ident(net, skb, NULL);
	}
	qp->output.trouble = "packets are above the route's MTU, and go in fragments";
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

/* This and the next return what rxe_output() does for such a packet. */
int rxe_output_lose(struct rxe_qp *qp, enum rxe_counter counter, const char *why)
{
	rxe_count(rxe_of(qp), counter);
	qp->output.trouble = why;
	return 0;
}

int rxe_output_later(struct rxe_qp *qp, const char *why)
{
	rxe_output_lose(qp, RXE_SEND_ERRORS, why);
	timer_reduce(&qp->timer, jiffies + 1);
	return -EAGAIN;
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

		/* Whatever is put in front of a train is copied to each of its packets. */
		headroom += NET_SKB_PAD + LL_RESERVED_SPACE(ndev) + route->header_len;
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
		return rxe_output_lose(qp, RXE_DROP_NO_ROUTE,
				       "our address or its interface is down");
	if (!rxe_local_peer(source, &path->destination)) {
		route = find_route(&qp->output, source->ndev, path, port);
		if (!route)
			return rxe_output_lose(qp, RXE_DROP_NO_ROUTE, "there is no route");
	}

	skb = alloc_packet(route, rxe_wire_len(h));
	if (!skb)
		return rxe_output_later(qp, "there is no memory for packets");
	h->pkey = IB_DEFAULT_PKEY_FULL;
	h->migrated = true;
	err = put_transport(qp, skb, h, payload);
	if (err) {
		kfree_skb(skb);
		return err;
	}
	push_udp_and_ip(skb, path, port);
	skb->priority = rt_tos2priority(path->traffic_class);

	qp->output.trouble = NULL;
	if (route && qp->service != RXE_UD && unlikely(skb->len > dst_mtu(route)))
		allow_fragments(qp, dev_net_rcu(source->ndev), skb);
	if (route)
		return rxe_transmit(qp, dev_net_rcu(source->ndev), skb);
	loop_back(qp, skb, path);
	rxe_count_sent(rxe_of(qp), 1, rxe_wire_len(h));
	return 0;
}
