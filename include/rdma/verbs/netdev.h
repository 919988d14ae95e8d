/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What IPoIB asks of a device beyond the verbs. No provider runs a network
 * interface of its own or manages virtual functions, so each answer is
 * -EOPNOTSUPP, upon which IPoIB does the work itself over a datagram QP.
 */
#ifndef _RDMA_VERBS_NETDEV_H
#define _RDMA_VERBS_NETDEV_H

#include <linux/if_link.h>
#include <linux/netdevice.h>
#include <rdma/verbs/ah.h>

/* The private area of an IPoIB interface. */
struct rdma_netdev {
	struct ib_device *hca;
	void *clnt_priv;
	int mtu;
	int (*send)(struct net_device *ndev, struct sk_buff *skb, struct ib_ah *ah, u32 qpn);
	int (*attach_mcast)(struct net_device *ndev, struct ib_device *device, union ib_gid *mgid,
			    u16 mlid, int set_qkey, u32 qkey);
	int (*detach_mcast)(struct net_device *ndev, struct ib_device *device, union ib_gid *mgid,
			    u16 mlid);
	/* Optional. */
	void (*set_id)(struct net_device *ndev, int pkey_index);
	void (*tx_timeout)(struct net_device *ndev, unsigned int queue);
};

static inline struct net_device *rdma_alloc_netdev(struct ib_device *device, u32 port,
						   enum rdma_netdev_t type, const char *name,
						   unsigned char name_assign_type,
						   void (*setup)(struct net_device *))
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline int rdma_init_netdev(struct ib_device *device, u32 port, enum rdma_netdev_t type,
				   const char *name, unsigned char name_assign_type,
				   void (*setup)(struct net_device *), struct net_device *ndev)
{
	return -EOPNOTSUPP;
}

static inline int ib_get_vf_config(struct ib_device *device, int vf, u32 port,
				   struct ifla_vf_info *info)
{
	return -EOPNOTSUPP;
}

static inline int ib_get_vf_stats(struct ib_device *device, int vf, u32 port,
				  struct ifla_vf_stats *stats)
{
	return -EOPNOTSUPP;
}

static inline int ib_get_vf_guid(struct ib_device *device, int vf, u32 port,
				 struct ifla_vf_guid *node_guid, struct ifla_vf_guid *port_guid)
{
	return -EOPNOTSUPP;
}

static inline int ib_set_vf_guid(struct ib_device *device, int vf, u32 port, u64 guid, int type)
{
	return -EOPNOTSUPP;
}

static inline int ib_set_vf_link_state(struct ib_device *device, int vf, u32 port, int state)
{
	return -EOPNOTSUPP;
}

/* These three differ from the plain answer on Omni-Path only, which no port speaks. */

static inline bool rdma_cap_opa_ah(struct ib_device *device, u32 port)
{
	return false;
}

static inline int rdma_mtu_enum_to_int(struct ib_device *device, u32 port, int mtu)
{
	return ib_mtu_enum_to_int(mtu);
}

static inline int rdma_mtu_from_attr(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	return ib_mtu_enum_to_int(attr->max_mtu);
}

#endif
