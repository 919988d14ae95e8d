/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses of remote ports, and handles on them for datagram QPs. */
#ifndef _RDMA_VERBS_AH_H
#define _RDMA_VERBS_AH_H

#include <linux/if_ether.h>
#include <rdma/verbs/pd.h>

#define IB_LID_PERMISSIVE	cpu_to_be16(0xffff)
#define IB_MULTICAST_LID_BASE	cpu_to_be16(0xc000)

enum ib_rate {
	IB_RATE_PORT_CURRENT = 0,
	IB_RATE_2_5_GBPS = 2,
	IB_RATE_10_GBPS,
	IB_RATE_30_GBPS,
	IB_RATE_5_GBPS,
	IB_RATE_20_GBPS,
	IB_RATE_40_GBPS,
	IB_RATE_60_GBPS,
	IB_RATE_80_GBPS,
	IB_RATE_120_GBPS,
	IB_RATE_14_GBPS,
	IB_RATE_56_GBPS,
	IB_RATE_112_GBPS,
	IB_RATE_168_GBPS,
	IB_RATE_25_GBPS,
	IB_RATE_100_GBPS,
	IB_RATE_200_GBPS,
	IB_RATE_300_GBPS,
	IB_RATE_28_GBPS,
	IB_RATE_50_GBPS,
	IB_RATE_400_GBPS,
	IB_RATE_600_GBPS,
	IB_RATE_800_GBPS,
};

/* Returns -1 if @rate names no fixed rate. */
int ib_rate_to_mbps(enum ib_rate rate);

enum ib_ah_flags {
	IB_AH_GRH = BIT(0),
};

enum rdma_ah_attr_type {
	RDMA_AH_ATTR_TYPE_UNDEFINED,
	RDMA_AH_ATTR_TYPE_IB,
	RDMA_AH_ATTR_TYPE_ROCE,
};

struct ib_global_route {
	/* A reference, or NULL to have the core look up @sgid_index. */
	const struct ib_gid_attr *sgid_attr;
	union ib_gid dgid;
	u32 flow_label;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
};

struct ib_ah_attr {
	u16 dlid;
	u8 src_path_bits;
};

struct roce_ah_attr {
	u8 dmac[ETH_ALEN];
};

struct rdma_ah_attr {
	struct ib_global_route grh;
	enum rdma_ah_attr_type type;
	u32 port_num;
	u8 ah_flags;
	u8 sl;
	u8 static_rate;
	union {
		struct ib_ah_attr ib;
		struct roce_ah_attr roce;
	};
};

struct ib_ah {
	struct ib_device *device;
	struct ib_pd *pd;
	struct rdma_ah_attr attr;	/* constant; holds its source GID */
	struct ib_resource res;
};

#define RDMA_CREATE_AH_SLEEPABLE	BIT(0)
#define RDMA_DESTROY_AH_SLEEPABLE	BIT(0)

struct ib_ah *rdma_create_ah(struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags);
int rdma_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr);
void rdma_destroy_ah(struct ib_ah *ah, u32 flags);
int ib_init_ah_attr_from_wc(struct ib_device *device, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, struct rdma_ah_attr *attr);
struct ib_ah *ib_create_ah_from_wc(struct ib_pd *pd, const struct ib_wc *wc,
				   const struct ib_grh *grh, u32 port);

/* These keep count of the reference in grh.sgid_attr. */
void rdma_copy_ah_attr(struct rdma_ah_attr *dest, const struct rdma_ah_attr *src);
void rdma_destroy_ah_attr(struct rdma_ah_attr *attr);

static inline void rdma_move_ah_attr(struct rdma_ah_attr *dest, struct rdma_ah_attr *src)
{
	rdma_destroy_ah_attr(dest);
	*dest = *src;
	src->grh.sgid_attr = NULL;
}

static inline enum rdma_ah_attr_type rdma_ah_find_type(struct ib_device *device, u32 port)
{
	if (rdma_protocol_iwarp(device, port))
		return RDMA_AH_ATTR_TYPE_UNDEFINED;
	return rdma_protocol_ib(device, port) ? RDMA_AH_ATTR_TYPE_IB : RDMA_AH_ATTR_TYPE_ROCE;
}

/* The LID and path bits share their place with the MAC: set @attr->type first. */
static inline void rdma_ah_set_dlid(struct rdma_ah_attr *attr, u32 dlid)
{
	if (attr->type == RDMA_AH_ATTR_TYPE_IB)
		attr->ib.dlid = dlid;
}

static inline u32 rdma_ah_get_dlid(const struct rdma_ah_attr *attr)
{
	return attr->type == RDMA_AH_ATTR_TYPE_IB ? attr->ib.dlid : 0;
}

static inline void rdma_ah_set_path_bits(struct rdma_ah_attr *attr, u8 path_bits)
{
	if (attr->type == RDMA_AH_ATTR_TYPE_IB)
		attr->ib.src_path_bits = path_bits;
}

static inline u8 rdma_ah_get_path_bits(const struct rdma_ah_attr *attr)
{
	return attr->type == RDMA_AH_ATTR_TYPE_IB ? attr->ib.src_path_bits : 0;
}

static inline void rdma_ah_set_sl(struct rdma_ah_attr *attr, u8 sl)
{
	attr->sl = sl;
}

static inline u8 rdma_ah_get_sl(const struct rdma_ah_attr *attr)
{
	return attr->sl;
}

static inline void rdma_ah_set_port_num(struct rdma_ah_attr *attr, u32 port)
{
	attr->port_num = port;
}

static inline u32 rdma_ah_get_port_num(const struct rdma_ah_attr *attr)
{
	return attr->port_num;
}

static inline void rdma_ah_set_static_rate(struct rdma_ah_attr *attr, u8 rate)
{
	attr->static_rate = rate;
}

static inline u8 rdma_ah_get_static_rate(const struct rdma_ah_attr *attr)
{
	return attr->static_rate;
}

static inline void rdma_ah_set_ah_flags(struct rdma_ah_attr *attr, enum ib_ah_flags flags)
{
	attr->ah_flags = flags;
}

static inline enum ib_ah_flags rdma_ah_get_ah_flags(const struct rdma_ah_attr *attr)
{
	return attr->ah_flags;
}

static inline const struct ib_global_route *rdma_ah_read_grh(const struct rdma_ah_attr *attr)
{
	return &attr->grh;
}

static inline struct ib_global_route *rdma_ah_retrieve_grh(struct rdma_ah_attr *attr)
{
	return &attr->grh;
}

static inline void rdma_ah_set_dgid_raw(struct rdma_ah_attr *attr, const void *dgid)
{
	memcpy(&attr->grh.dgid, dgid, sizeof(attr->grh.dgid));
}

/* A NULL @dgid leaves the destination as it is. @attr must hold no source GID. */
static inline void rdma_ah_set_grh(struct rdma_ah_attr *attr, const union ib_gid *dgid,
				   u32 flow_label, u8 sgid_index, u8 hop_limit, u8 traffic_class)
{
	attr->grh = (struct ib_global_route) {
		.dgid = dgid ? *dgid : attr->grh.dgid,
		.flow_label = flow_label,
		.sgid_index = sgid_index,
		.hop_limit = hop_limit,
		.traffic_class = traffic_class,
	};
	attr->ah_flags = IB_AH_GRH;
}

/* As rdma_ah_set_grh(), and @attr takes over the caller's reference on @sgid. */
static inline void rdma_move_grh_sgid_attr(struct rdma_ah_attr *attr, const union ib_gid *dgid,
					   u32 flow_label, u8 hop_limit, u8 traffic_class,
					   const struct ib_gid_attr *sgid)
{
	rdma_ah_set_grh(attr, dgid, flow_label, sgid->index, hop_limit, traffic_class);
	attr->grh.sgid_attr = sgid;
}

#endif
