/* SPDX-License-Identifier: GPL-2.0 */
/* A software RoCE device, its limits and its counters. engine.c has the overview. */
#ifndef _RXE_DEVICE_H
#define _RXE_DEVICE_H

#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/xarray.h>
#include <rdma/ib_provider.h>
#include <uapi/rdma/rdma_user_rxe.h>

struct rxe_qp;

#define RXE_PORT		1
#define RXE_MAX_OBJECTS		SZ_1M	/* of each kind */
#define RXE_MAX_WR		(SZ_64K - 1)
#define RXE_MAX_CQE		(SZ_256K - 1)
#define RXE_MAX_SGE		32
#define RXE_MAX_INLINE		512
#define RXE_MAX_MESSAGE		SZ_2G
#define RXE_MAX_RD_ATOMIC	128
#define RXE_MAX_FAST_REG_PAGES	512
#define RXE_MAX_GROUPS		1024
#define RXE_MAX_GROUP_MEMBERS	64

enum rxe_counter {
	RXE_SENT_PACKETS,
	RXE_RECEIVED_PACKETS,
	RXE_DUPLICATE_REQUESTS,
	RXE_EARLY_REQUESTS,
	RXE_RNR_NAKS_RECEIVED,
	RXE_RNR_NAKS_SENT,
	RXE_SEQUENCE_NAKS_RECEIVED,
	RXE_ACKS_DEFERRED,
	RXE_RETRIES_EXHAUSTED,
	RXE_RNR_RETRIES_EXHAUSTED,
	RXE_RETRANSMISSIONS,
	RXE_SEND_ERRORS,
	RXE_LINK_DOWNS,
	RXE_SENDS_COMPLETED,
	RXE_RECEIVES_COMPLETED,
	RXE_SENT_BYTES,
	RXE_RECEIVED_BYTES,

	RXE_DROP_MALFORMED,
	RXE_DROP_ICRC,
	RXE_DROP_PKEY,
	RXE_DROP_QKEY,
	RXE_DROP_NO_QP,
	RXE_DROP_QP_STATE,
	RXE_DROP_WRONG_PEER,
	RXE_DROP_NO_RECEIVE,
	RXE_DROP_TOO_LONG,
	RXE_DROP_UC_REQUEST,
	RXE_DROP_EXCESS_READ,
	RXE_DROP_STALE_RESPONSE,
	RXE_DROP_NO_ROUTE,
	RXE_COUNTERS
};

struct rxe_counters {
	u64 value[RXE_COUNTERS];
};

/**
 * struct rxe_device - a device, which has one port
 * @ibdev: the core's part
 * @counters: each CPU's share of the port's counters
 * @addresses: &struct rxe_address by GID index; changes under the RTNL
 * @regions: &struct rxe_region by the upper 24 bits of its key
 * @next_region: where the search for a free one starts; under the lock of @regions
 * @handles: users' &struct rxe_ah by number
 * @gsi: QP1
 * @mtu: the active MTU in bytes; written under the RTNL
 * @net: the sockets in the namespace of its interface
 * @ndev: its interface, or NULL once that has left. This and the rest: the RTNL.
 * @node: in the list of devices, while it has @ndev
 * @registered: the core knows it
 * @active: the port state that was reported last
 * @groups: its &struct rxe_group
 * @group_count: how many those are
 */
struct rxe_device {
	struct ib_device ibdev;
	struct rxe_counters __percpu *counters;
	struct xarray addresses;
	struct xarray regions;
	u32 next_region;
	struct xarray handles;
	struct rxe_qp __rcu *gsi;
	u32 mtu;
	struct rxe_net *net;

	struct net_device *ndev;
	struct list_head node;
	bool registered;
	bool active;
	struct list_head groups;
	unsigned int group_count;
};

static inline struct rxe_device *to_rxe(struct ib_device *ibdev)
{
	return container_of(ibdev, struct rxe_device, ibdev);
}

static inline void rxe_count(struct rxe_device *rxe, enum rxe_counter counter)
{
	this_cpu_inc(rxe->counters->value[counter]);
}

static inline void rxe_count_bytes(struct rxe_device *rxe, enum rxe_counter counter, u32 bytes)
{
	this_cpu_add(rxe->counters->value[counter], bytes);
}

static inline void rxe_count_sent(struct rxe_device *rxe, u32 packets, u32 bytes)
{
	this_cpu_add(rxe->counters->value[RXE_SENT_PACKETS], packets);
	rxe_count_bytes(rxe, RXE_SENT_BYTES, bytes);
}

struct rxe_device *rxe_device_alloc(const struct net_device *ndev);
void rxe_device_release(struct ib_device *ibdev);
void rxe_device_follow(struct rxe_device *rxe, const struct net_device *ndev);

/* In link.c. */
int rxe_newlink(const char *name, struct net_device *ndev, struct netlink_ext_ack *extack);
void rxe_link_forget(struct rxe_device *rxe);

#endif
