// SPDX-License-Identifier: GPL-2.0
/* The headers of a packet from QP0 or QP1, which the adapter leaves to software. */
#include <linux/if_vlan.h>
#include <linux/udp.h>
#include <linux/unaligned.h>
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "ah.h"
#include "wqe.h"

#define LRH_NEXT_BTH		2
#define LRH_NEXT_GRH		3
#define LRH_PATH_BITS		GENMASK(6, 0)
#define GRH_VERSION		(6 << 28)
#define GRH_NEXT_BTH		0x1b
#define BTH_UD_SEND		0x64
#define BTH_UD_SEND_WITH_IMM	0x65
#define BTH_SOLICITED		BIT(7)
#define BTH_PAD_SHIFT		4

static u8 *put(u8 *at, const void *data, size_t size)
{
	memcpy(at, data, size);
	return at + size;
}

static u8 *put16(u8 *at, u16 value)
{
	put_unaligned_be16(value, at);
	return at + sizeof(value);
}

static u8 *put32(u8 *at, u32 value)
{
	put_unaligned_be32(value, at);
	return at + sizeof(value);
}

/* Here and below, @rest is all that follows the header, up to and with the ICRC. */
static u8 *put_lrh(u8 *at, const struct rdma_ah_attr *to, u8 lane, u32 rest)
{
	u16 permissive = be16_to_cpu(IB_LID_PERMISSIVE);

	*at++ = lane << 4;
	*at++ = to->sl << 4 | (to->ah_flags & IB_AH_GRH ? LRH_NEXT_GRH : LRH_NEXT_BTH);
	at = put16(at, to->ib.dlid);
	at = put16(at, (IB_LRH_BYTES + rest) / 4);
	return put16(at, to->ib.dlid == permissive ? permissive :
						     to->ib.src_path_bits & LRH_PATH_BITS);
}

static u8 *put_ethernet(u8 *at, const struct mlx4_eth_av *av, u16 protocol)
{
	at = put(at, av->mac, ETH_ALEN);
	at = put(at, av->s_mac, ETH_ALEN);
	if (av->vlan != cpu_to_be16(IB_NO_VLAN))
		at = put32(at, ETH_P_8021Q << 16 | be16_to_cpu(av->vlan));
	return put16(at, protocol);
}

/* Or an IPv6 header. */
static u8 *put_grh(u8 *at, const struct ib_global_route *route, u8 next, u32 rest)
{
	const struct ib_grh grh = {
		.version_tclass_flow = cpu_to_be32(GRH_VERSION | mlx4_ib_class_and_label(route)),
		.paylen = cpu_to_be16(rest),
		.next_hdr = next,
		.hop_limit = route->hop_limit,
		.sgid = route->sgid_attr->gid,
		.dgid = route->dgid,
	};

	return put(at, &grh, sizeof(grh));
}

static u8 *put_ipv4(u8 *at, const struct ib_global_route *route, u32 rest)
{
	struct iphdr ip = {
		.version = IPVERSION,
		.ihl = sizeof(ip) / 4,
		.tos = route->traffic_class,
		.tot_len = htons(sizeof(ip) + rest),
		.frag_off = htons(IP_DF),
		.ttl = route->hop_limit,
		.protocol = IPPROTO_UDP,
		.saddr = rdma_gid_in6(&route->sgid_attr->gid)->s6_addr32[3],
		.daddr = rdma_gid_in6(&route->dgid)->s6_addr32[3],
	};

	ip.check = ip_fast_csum(&ip, ip.ihl);
	return put(at, &ip, sizeof(ip));
}

static u8 *put_udp(u8 *at, u32 rest)
{
	const struct udphdr udp = {
		.source = htons(IB_ROCE_UDP_ENCAP_VALID_PORT_MIN),
		.dest = htons(ROCE_V2_UDP_DPORT),
		.len = htons(sizeof(udp) + rest),
	};

	return put(at, &udp, sizeof(udp));
}

/* All that comes before the BTH. */
static u8 *put_routing(u8 *at, const struct mlx4_ib_ah *ah, u8 lane, u32 rest)
{
	const struct rdma_ah_attr *to = &ah->ib.attr;
	const struct ib_global_route *route = &to->grh;
	u32 datagram = sizeof(struct udphdr) + rest;

	if (!(to->ah_flags & IB_AH_GRH))
		return put_lrh(at, to, lane, rest);

	switch (rdma_gid_attr_network_type(route->sgid_attr)) {
	case RDMA_NETWORK_IB:
		at = put_lrh(at, to, lane, IB_GRH_BYTES + rest);
		return put_grh(at, route, GRH_NEXT_BTH, rest);
	case RDMA_NETWORK_ROCE_V1:
		at = put_ethernet(at, &ah->av.eth, ETH_P_IBOE);
		return put_grh(at, route, GRH_NEXT_BTH, rest);
	case RDMA_NETWORK_IPV4:
		at = put_ethernet(at, &ah->av.eth, ETH_P_IP);
		return put_udp(put_ipv4(at, route, datagram), rest);
	default:
		at = put_ethernet(at, &ah->av.eth, ETH_P_IPV6);
		return put_udp(put_grh(at, route, IPPROTO_UDP, datagram), rest);
	}
}

/* Writes up to %MLX4_IB_MAX_HEADERS bytes, and returns how many. */
u32 mlx4_ib_build_headers(u8 *headers, const struct ib_ud_wr *wr,
			  const struct mlx4_ib_envelope *envelope)
{
	u32 immediate = wr->wr.opcode == IB_WR_SEND_WITH_IMM ? sizeof(wr->wr.ex.imm_data) : 0;
	u32 payload = mlx4_ib_payload(&wr->wr);
	u32 pad = -payload % 4;
	u8 *at;

	at = put_routing(headers, to_mlx4_ah(wr->ah), envelope->lane,
			 IB_BTH_BYTES + IB_DETH_BYTES + immediate + payload + pad + IB_ICRC_BYTES);

	*at++ = immediate ? BTH_UD_SEND_WITH_IMM : BTH_UD_SEND;
	*at++ = (wr->wr.send_flags & IB_SEND_SOLICITED ? BTH_SOLICITED : 0) | pad << BTH_PAD_SHIFT;
	at = put16(at, envelope->pkey);
	at = put32(at, wr->remote_qpn & IB_QPN_MASK);
	at = put32(at, envelope->psn & IB_PSN_MASK);

	at = put32(at, envelope->qkey);
	at = put32(at, envelope->source_qpn);
	return put(at, &wr->wr.ex.imm_data, immediate) - headers;
}
