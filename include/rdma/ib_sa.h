/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Asking the subnet administrator for paths and for membership of multicast
 * groups (IBA volume 1, chapter 15). Names and signatures are Linux 6.12's.
 */
#ifndef _RDMA_IB_SA_H
#define _RDMA_IB_SA_H

#include <linux/completion.h>
#include <linux/etherdevice.h>
#include <linux/refcount.h>
#include <rdma/ib_mad.h>

#define IB_SA_CLASS_VERSION	2

enum {
	IB_SA_METHOD_GET_TABLE = 0x12,
	IB_SA_METHOD_DELETE = 0x15,
	IB_SA_METHOD_GET_TABLE_RESP = IB_MGMT_METHOD_RESP | IB_SA_METHOD_GET_TABLE,
	IB_SA_METHOD_DELETE_RESP = IB_MGMT_METHOD_RESP | IB_SA_METHOD_DELETE,
};

enum {
	IB_SA_ATTR_PATH_REC = 0x35,
	IB_SA_ATTR_MC_MEMBER_REC = 0x38,
};

/* How the MTU, rate or lifetime in a request is meant. */
enum ib_sa_selector {
	IB_SA_GT,
	IB_SA_LT,
	IB_SA_EQ,
	IB_SA_BEST,
};

/* A user of the SA. Unregistering waits until its queries have ended and its groups are left. */
struct ib_sa_client {
	refcount_t users;
	struct completion gone;
};

void ib_sa_register_client(struct ib_sa_client *client);
void ib_sa_unregister_client(struct ib_sa_client *client);

/* Paths */

enum sa_path_rec_type {
	SA_PATH_REC_TYPE_IB,
	SA_PATH_REC_TYPE_ROCE_V1,
	SA_PATH_REC_TYPE_ROCE_V2,
	SA_PATH_REC_TYPE_OPA,		/* IPoIB names it; no port has such paths */
};

struct sa_path_rec_ib {
	__be16 dlid;
	__be16 slid;
	u8 raw_traffic;
};

struct sa_path_rec_roce {
	bool route_resolved;
	u8 dmac[ETH_ALEN];
};

/* A PathRecord. Set @rec_type first: it says which of @ib and @roce there is. */
struct sa_path_rec {
	enum sa_path_rec_type rec_type;
	u32 flags;			/* IB_PATH_PRIMARY and the like; not on the wire */
	__be64 service_id;
	union ib_gid dgid;
	union ib_gid sgid;
	union {
		struct sa_path_rec_ib ib;
		struct sa_path_rec_roce roce;
	};
	__be32 flow_label;
	u8 hop_limit;
	u8 traffic_class;
	u8 reversible;
	u8 numb_path;
	__be16 pkey;
	__be16 qos_class;
	u8 sl;
	u8 mtu_selector;
	u8 mtu;
	u8 rate_selector;
	u8 rate;
	u8 packet_life_time_selector;
	u8 packet_life_time;
	u8 preference;
};

#define IB_SA_PATH_REC_SERVICE_ID			(IB_SA_COMP_MASK(0) | IB_SA_COMP_MASK(1))
#define IB_SA_PATH_REC_DGID				IB_SA_COMP_MASK(2)
#define IB_SA_PATH_REC_SGID				IB_SA_COMP_MASK(3)
#define IB_SA_PATH_REC_DLID				IB_SA_COMP_MASK(4)
#define IB_SA_PATH_REC_SLID				IB_SA_COMP_MASK(5)
#define IB_SA_PATH_REC_RAW_TRAFFIC			IB_SA_COMP_MASK(6)
#define IB_SA_PATH_REC_FLOW_LABEL			IB_SA_COMP_MASK(8)
#define IB_SA_PATH_REC_HOP_LIMIT			IB_SA_COMP_MASK(9)
#define IB_SA_PATH_REC_TRAFFIC_CLASS			IB_SA_COMP_MASK(10)
#define IB_SA_PATH_REC_REVERSIBLE			IB_SA_COMP_MASK(11)
#define IB_SA_PATH_REC_NUMB_PATH			IB_SA_COMP_MASK(12)
#define IB_SA_PATH_REC_PKEY				IB_SA_COMP_MASK(13)
#define IB_SA_PATH_REC_QOS_CLASS			IB_SA_COMP_MASK(14)
#define IB_SA_PATH_REC_SL				IB_SA_COMP_MASK(15)
#define IB_SA_PATH_REC_MTU_SELECTOR			IB_SA_COMP_MASK(16)
#define IB_SA_PATH_REC_MTU				IB_SA_COMP_MASK(17)
#define IB_SA_PATH_REC_RATE_SELECTOR			IB_SA_COMP_MASK(18)
#define IB_SA_PATH_REC_RATE				IB_SA_COMP_MASK(19)
#define IB_SA_PATH_REC_PACKET_LIFE_TIME_SELECTOR	IB_SA_COMP_MASK(20)
#define IB_SA_PATH_REC_PACKET_LIFE_TIME			IB_SA_COMP_MASK(21)
#define IB_SA_PATH_REC_PREFERENCE			IB_SA_COMP_MASK(22)

static inline bool sa_path_is_roce(const struct sa_path_rec *rec)
{
	return rec->rec_type == SA_PATH_REC_TYPE_ROCE_V2 ||
	       rec->rec_type == SA_PATH_REC_TYPE_ROCE_V1;
}

static inline enum ib_gid_type sa_conv_pathrec_to_gid_type(const struct sa_path_rec *rec)
{
	if (rec->rec_type == SA_PATH_REC_TYPE_ROCE_V2)
		return IB_GID_TYPE_ROCE_UDP_ENCAP;
	return sa_path_is_roce(rec) ? IB_GID_TYPE_ROCE : IB_GID_TYPE_IB;
}

static inline enum sa_path_rec_type sa_conv_gid_to_pathrec_type(enum ib_gid_type type)
{
	if (type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		return SA_PATH_REC_TYPE_ROCE_V2;
	return type == IB_GID_TYPE_ROCE ? SA_PATH_REC_TYPE_ROCE_V1 : SA_PATH_REC_TYPE_IB;
}

/* A field that a path's type lacks reads as zero, and setting it does nothing. */

static inline __be32 sa_path_get_dlid(const struct sa_path_rec *rec)
{
	return cpu_to_be32(sa_path_is_roce(rec) ? 0 : be16_to_cpu(rec->ib.dlid));
}

static inline void sa_path_set_dlid(struct sa_path_rec *rec, u32 dlid)
{
	if (!sa_path_is_roce(rec))
		rec->ib.dlid = cpu_to_be16(dlid);
}

static inline __be32 sa_path_get_slid(const struct sa_path_rec *rec)
{
	return cpu_to_be32(sa_path_is_roce(rec) ? 0 : be16_to_cpu(rec->ib.slid));
}

static inline void sa_path_set_slid(struct sa_path_rec *rec, u32 slid)
{
	if (!sa_path_is_roce(rec))
		rec->ib.slid = cpu_to_be16(slid);
}

static inline u8 sa_path_get_raw_traffic(const struct sa_path_rec *rec)
{
	return sa_path_is_roce(rec) ? 0 : rec->ib.raw_traffic;
}

static inline void sa_path_set_raw_traffic(struct sa_path_rec *rec, u8 raw_traffic)
{
	if (!sa_path_is_roce(rec))
		rec->ib.raw_traffic = raw_traffic;
}

static inline u8 *sa_path_get_dmac(struct sa_path_rec *rec)
{
	return sa_path_is_roce(rec) ? rec->roce.dmac : NULL;
}

static inline void sa_path_set_dmac(struct sa_path_rec *rec, const u8 *dmac)
{
	if (sa_path_is_roce(rec))
		memcpy(rec->roce.dmac, dmac, sizeof(rec->roce.dmac));
}

static inline void sa_path_set_dmac_zero(struct sa_path_rec *rec)
{
	if (sa_path_is_roce(rec))
		memset(rec->roce.dmac, 0, sizeof(rec->roce.dmac));
}

/* To and from the 64 bytes on the wire. Unpacking makes an InfiniBand path. */
void ib_sa_pack_path(const struct sa_path_rec *rec, void *attribute);
void ib_sa_unpack_path(const void *attribute, struct sa_path_rec *rec);

/* Any context. Release @attr with rdma_destroy_ah_attr(). A RoCE path needs its @sgid. */
int ib_init_ah_attr_from_path(struct ib_device *device, u32 port_num,
			      const struct sa_path_rec *rec, struct rdma_ah_attr *attr,
			      const struct ib_gid_attr *sgid);

struct ib_sa_query;

/* Returns an id for ib_sa_cancel_query(), or an error. @callback runs as a MAD handler does. */
int ib_sa_path_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
		       struct sa_path_rec *rec, ib_sa_comp_mask comp_mask,
		       unsigned long timeout_ms, gfp_t gfp,
		       void (*callback)(int status, struct sa_path_rec *resp,
					unsigned int num_paths, void *context),
		       void *context, struct ib_sa_query **query);

/* The callback still runs, with -EINTR. Harmless if the query has ended. */
void ib_sa_cancel_query(int id, struct ib_sa_query *query);

/* Multicast groups */

/* The numbers of the bits in a join state. */
enum ib_sa_mc_join_states {
	FULLMEMBER_JOIN,
	NONMEMBER_JOIN,
	SENDONLY_NONMEBER_JOIN,
	SENDONLY_FULLMEMBER_JOIN,
	NUM_JOIN_MEMBERSHIP_TYPES,
};

/* An MCMemberRecord. */
struct ib_sa_mcmember_rec {
	union ib_gid mgid;
	union ib_gid port_gid;
	__be32 qkey;
	__be16 mlid;
	u8 mtu_selector;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate_selector;
	u8 rate;
	u8 packet_life_time_selector;
	u8 packet_life_time;
	u8 sl;
	__be32 flow_label;
	u8 hop_limit;
	u8 scope;
	u8 join_state;
	u8 proxy_join;
};

#define IB_SA_MCMEMBER_REC_MGID				IB_SA_COMP_MASK(0)
#define IB_SA_MCMEMBER_REC_PORT_GID			IB_SA_COMP_MASK(1)
#define IB_SA_MCMEMBER_REC_QKEY				IB_SA_COMP_MASK(2)
#define IB_SA_MCMEMBER_REC_MLID				IB_SA_COMP_MASK(3)
#define IB_SA_MCMEMBER_REC_MTU_SELECTOR			IB_SA_COMP_MASK(4)
#define IB_SA_MCMEMBER_REC_MTU				IB_SA_COMP_MASK(5)
#define IB_SA_MCMEMBER_REC_TRAFFIC_CLASS		IB_SA_COMP_MASK(6)
#define IB_SA_MCMEMBER_REC_PKEY				IB_SA_COMP_MASK(7)
#define IB_SA_MCMEMBER_REC_RATE_SELECTOR		IB_SA_COMP_MASK(8)
#define IB_SA_MCMEMBER_REC_RATE				IB_SA_COMP_MASK(9)
#define IB_SA_MCMEMBER_REC_PACKET_LIFE_TIME_SELECTOR	IB_SA_COMP_MASK(10)
#define IB_SA_MCMEMBER_REC_PACKET_LIFE_TIME		IB_SA_COMP_MASK(11)
#define IB_SA_MCMEMBER_REC_SL				IB_SA_COMP_MASK(12)
#define IB_SA_MCMEMBER_REC_FLOW_LABEL			IB_SA_COMP_MASK(13)
#define IB_SA_MCMEMBER_REC_HOP_LIMIT			IB_SA_COMP_MASK(14)
#define IB_SA_MCMEMBER_REC_SCOPE			IB_SA_COMP_MASK(15)
#define IB_SA_MCMEMBER_REC_JOIN_STATE			IB_SA_COMP_MASK(16)
#define IB_SA_MCMEMBER_REC_PROXY_JOIN			IB_SA_COMP_MASK(17)

/**
 * struct ib_sa_multicast - one user's membership of a group
 * @rec: what was asked for; after a successful join, what the SA answered
 * @comp_mask: which fields of the request count
 * @callback: reports the outcome of the join and, with -ENETRESET, that the
 *	subnet has forgotten the member, who then has to join anew. It may sleep.
 *	It must not call ib_sa_free_multicast(); returning non-zero does that.
 * @context: the user's
 */
struct ib_sa_multicast {
	struct ib_sa_mcmember_rec rec;
	ib_sa_comp_mask comp_mask;
	int (*callback)(int status, struct ib_sa_multicast *multicast);
	void *context;
};

/* Returns a membership or an ERR_PTR(). @callback may run before this returns. */
struct ib_sa_multicast *
ib_sa_join_multicast(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
		     struct ib_sa_mcmember_rec *rec, ib_sa_comp_mask comp_mask, gfp_t gfp,
		     int (*callback)(int status, struct ib_sa_multicast *multicast),
		     void *context);

/* Sleeps until the callback is not running, and will not run again. */
void ib_sa_free_multicast(struct ib_sa_multicast *multicast);

/* The record of a group that the port has joined, or -EADDRNOTAVAIL. */
int ib_sa_get_mcmember_rec(struct ib_device *device, u32 port_num, union ib_gid *mgid,
			   struct ib_sa_mcmember_rec *rec);

/* Release @attr with rdma_destroy_ah_attr(). @ndev and @gid_type count on RoCE only. */
int ib_init_ah_from_mcmember(struct ib_device *device, u32 port_num,
			     struct ib_sa_mcmember_rec *rec, struct net_device *ndev,
			     enum ib_gid_type gid_type, struct rdma_ah_attr *attr);

#endif
