/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The core's copies of each port's GID table, P_Key table and state. All of
 * these work in any context. A function that returns a GID entry returns a
 * reference or an ERR_PTR(); drop it with rdma_put_gid_attr().
 */
#ifndef _RDMA_IB_CACHE_H
#define _RDMA_IB_CACHE_H

#include <rdma/ib_verbs.h>

#define IB_NO_VLAN	0xffff

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 port, int index);
const struct ib_gid_attr *rdma_find_gid(struct ib_device *device, const union ib_gid *gid,
					enum ib_gid_type type, struct net_device *ndev);
const struct ib_gid_attr *rdma_find_gid_by_port(struct ib_device *device, const union ib_gid *gid,
						enum ib_gid_type type, u32 port,
						struct net_device *ndev);
const struct ib_gid_attr *
rdma_find_gid_by_filter(struct ib_device *device, const union ib_gid *gid, u32 port,
			bool (*filter)(const union ib_gid *, const struct ib_gid_attr *, void *),
			void *context);
void rdma_hold_gid_attr(const struct ib_gid_attr *attr);
void rdma_put_gid_attr(const struct ib_gid_attr *attr);
int rdma_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid);

struct net_device *rdma_read_gid_attr_ndev_rcu(const struct ib_gid_attr *attr);
int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan_id, u8 *smac);
bool rdma_gid_in_netns(const struct ib_gid_attr *attr, const struct net *net);

int ib_get_cached_pkey(struct ib_device *device, u32 port, int index, u16 *pkey);
int ib_find_cached_pkey(struct ib_device *device, u32 port, u16 pkey, u16 *index);
int ib_get_cached_lmc(struct ib_device *device, u32 port, u8 *lmc);
int ib_get_cached_port_state(struct ib_device *device, u32 port, enum ib_port_state *state);

#endif
