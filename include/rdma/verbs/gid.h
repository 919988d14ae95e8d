/* SPDX-License-Identifier: GPL-2.0 */
/* Global identifiers and the headers that carry them. */
#ifndef _RDMA_VERBS_GID_H
#define _RDMA_VERBS_GID_H

#include <linux/ip.h>
#include <net/ipv6.h>
#include <uapi/rdma/ib_user_ioctl_verbs.h>

struct ib_device;

union ib_gid {
	u8 raw[16];
	struct {
		__be64 subnet_prefix;
		__be64 interface_id;
	} global;
};

enum ib_gid_type {
	IB_GID_TYPE_IB = IB_UVERBS_GID_TYPE_IB,
	IB_GID_TYPE_ROCE = IB_UVERBS_GID_TYPE_ROCE_V1,
	IB_GID_TYPE_ROCE_UDP_ENCAP = IB_UVERBS_GID_TYPE_ROCE_V2,
	IB_GID_TYPE_SIZE
};

/**
 * struct ib_gid_attr - an entry of a port's GID table
 * @ndev: the interface that has the address, or NULL: on InfiniBand, and for
 *	as long as the address is away. Read it with
 *	rdma_read_gid_attr_ndev_rcu().
 * @device: the table's device
 * @gid: the identifier
 * @gid_type: the encapsulation that it stands for
 * @index: its place in the table
 * @port_num: the table's port
 *
 * Only @ndev ever changes. An entry that somebody holds keeps its index while
 * its address is away, and works again when the address returns.
 */
struct ib_gid_attr {
	struct net_device __rcu *ndev;
	struct ib_device *device;
	union ib_gid gid;
	enum ib_gid_type gid_type;
	u16 index;
	u32 port_num;
};

enum rdma_network_type {
	RDMA_NETWORK_IB,
	RDMA_NETWORK_ROCE_V1,
	RDMA_NETWORK_IPV4,
	RDMA_NETWORK_IPV6,
};

struct ib_grh {
	__be32 version_tclass_flow;
	__be16 paylen;
	u8 next_hdr;
	u8 hop_limit;
	union ib_gid sgid;
	union ib_gid dgid;
};

/* The 40 bytes ahead of a received datagram. An IPv4 header ends where a GRH would. */
union rdma_network_hdr {
	struct ib_grh ibgrh;
	struct {
		u8 reserved[sizeof(struct ib_grh) - sizeof(struct iphdr)];
		struct iphdr roce4grh;
	};
};

#define IB_GRH_FLOWLABEL_MASK			0xfffff
#define ROCE_V2_UDP_DPORT			4791
#define IB_ROCE_UDP_ENCAP_VALID_PORT_MIN	0xc000
#define IB_ROCE_UDP_ENCAP_VALID_PORT_MAX	0xffff

static inline const struct in6_addr *rdma_gid_in6(const union ib_gid *gid)
{
	return (const struct in6_addr *)gid->raw;
}

static inline bool rdma_is_zero_gid(const union ib_gid *gid)
{
	return !gid->global.subnet_prefix && !gid->global.interface_id;
}

static inline bool rdma_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool rdma_gid_is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped(rdma_gid_in6(gid));
}

static inline bool rdma_gid_is_multicast(const union ib_gid *gid)
{
	if (rdma_gid_is_ipv4(gid))
		return ipv4_is_multicast(rdma_gid_in6(gid)->s6_addr32[3]);
	return gid->raw[0] == 0xff;
}

static inline enum ib_gid_type ib_network_to_gid_type(enum rdma_network_type network)
{
	switch (network) {
	case RDMA_NETWORK_IB:
		return IB_GID_TYPE_IB;
	case RDMA_NETWORK_ROCE_V1:
		return IB_GID_TYPE_ROCE;
	default:
		return IB_GID_TYPE_ROCE_UDP_ENCAP;
	}
}

static inline enum rdma_network_type rdma_gid_attr_network_type(const struct ib_gid_attr *attr)
{
	switch (attr->gid_type) {
	case IB_GID_TYPE_IB:
		return RDMA_NETWORK_IB;
	case IB_GID_TYPE_ROCE:
		return RDMA_NETWORK_ROCE_V1;
	default:
		return rdma_gid_is_ipv4(&attr->gid) ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	}
}

/* Folds a 20-bit flow label into the 14 free bits of a RoCE v2 source port. */
static inline u16 rdma_flow_label_to_udp_sport(u32 label)
{
	label &= IB_GRH_FLOWLABEL_MASK;
	return IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | ((label & 0x3fff) ^ (label >> 14));
}

/* Symmetric, so that both directions of a connection take the same path. */
static inline u32 rdma_calc_flow_label(u32 lqpn, u32 rqpn)
{
	u64 product = (u64)lqpn * rqpn;

	product ^= product >> 20;
	return (product ^ (product >> 40)) & IB_GRH_FLOWLABEL_MASK;
}

static inline u16 rdma_get_udp_sport(u32 label, u32 lqpn, u32 rqpn)
{
	return rdma_flow_label_to_udp_sport(label ?: rdma_calc_flow_label(lqpn, rqpn));
}

#endif
