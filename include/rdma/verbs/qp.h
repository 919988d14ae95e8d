/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs. User space sees the same numbers. */
#ifndef _RDMA_VERBS_QP_H
#define _RDMA_VERBS_QP_H

#include <linux/completion.h>
#include <rdma/verbs/ah.h>
#include <rdma/verbs/event.h>

#define IB_QPN_MASK		0xffffff
#define IB_PSN_MASK		0xffffff
#define IB_MULTICAST_QPN	0xffffff
#define IB_QP1_QKEY		0x80010000
/* In a send request: use the QP's own Q_Key. In a QP: a Q_Key for privileged users. */
#define IB_QP_SET_QKEY		0x80000000

enum ib_qp_type {
	IB_QPT_SMI,
	IB_QPT_GSI,
	IB_QPT_RC = IB_UVERBS_QPT_RC,
	IB_QPT_UC = IB_UVERBS_QPT_UC,
	IB_QPT_UD = IB_UVERBS_QPT_UD,
	IB_QPT_MAX
};

enum ib_sig_type {
	IB_SIGNAL_ALL_WR,
	IB_SIGNAL_REQ_WR,
};

enum ib_qp_create_flags {
	IB_QP_CREATE_IPOIB_UD_LSO = 0x01,
	IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK = IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK,
	IB_QP_CREATE_NETIF_QP = 0x20,
	IB_QP_CREATE_INTEGRITY_EN = 0x40,
	IB_QP_CREATE_NETDEV_USE = 0x80,
};

struct ib_qp_cap {
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_inline_data;
	u32 max_rdma_ctxs;
};

struct ib_qp_init_attr {
	void (*event_handler)(struct ib_event *event, void *qp_context);
	void *qp_context;
	struct ib_cq *send_cq;
	struct ib_cq *recv_cq;
	struct ib_srq *srq;
	struct ib_qp_cap cap;
	enum ib_sig_type sq_sig_type;
	enum ib_qp_type qp_type;
	u32 create_flags;
	u32 port_num;		/* for QP0 and QP1, and with cap.max_rdma_ctxs */
};

enum ib_qp_state {
	IB_QPS_RESET,
	IB_QPS_INIT,
	IB_QPS_RTR,
	IB_QPS_RTS,
	IB_QPS_SQD,
	IB_QPS_SQE,
	IB_QPS_ERR,
};

enum ib_mig_state {
	IB_MIG_MIGRATED,
	IB_MIG_REARM,
	IB_MIG_ARMED,
};

/* Milliseconds and hundredths. */
enum ib_rnr_timeout {
	IB_RNR_TIMER_655_36, IB_RNR_TIMER_000_01, IB_RNR_TIMER_000_02, IB_RNR_TIMER_000_03,
	IB_RNR_TIMER_000_04, IB_RNR_TIMER_000_06, IB_RNR_TIMER_000_08, IB_RNR_TIMER_000_12,
	IB_RNR_TIMER_000_16, IB_RNR_TIMER_000_24, IB_RNR_TIMER_000_32, IB_RNR_TIMER_000_48,
	IB_RNR_TIMER_000_64, IB_RNR_TIMER_000_96, IB_RNR_TIMER_001_28, IB_RNR_TIMER_001_92,
	IB_RNR_TIMER_002_56, IB_RNR_TIMER_003_84, IB_RNR_TIMER_005_12, IB_RNR_TIMER_007_68,
	IB_RNR_TIMER_010_24, IB_RNR_TIMER_015_36, IB_RNR_TIMER_020_48, IB_RNR_TIMER_030_72,
	IB_RNR_TIMER_040_96, IB_RNR_TIMER_061_44, IB_RNR_TIMER_081_92, IB_RNR_TIMER_122_88,
	IB_RNR_TIMER_163_84, IB_RNR_TIMER_245_76, IB_RNR_TIMER_327_68, IB_RNR_TIMER_491_52,
};

enum ib_qp_attr_mask {
	IB_QP_STATE = 1 << 0,
	IB_QP_CUR_STATE = 1 << 1,
	IB_QP_EN_SQD_ASYNC_NOTIFY = 1 << 2,
	IB_QP_ACCESS_FLAGS = 1 << 3,
	IB_QP_PKEY_INDEX = 1 << 4,
	IB_QP_PORT = 1 << 5,
	IB_QP_QKEY = 1 << 6,
	IB_QP_AV = 1 << 7,
	IB_QP_PATH_MTU = 1 << 8,
	IB_QP_TIMEOUT = 1 << 9,
	IB_QP_RETRY_CNT = 1 << 10,
	IB_QP_RNR_RETRY = 1 << 11,
	IB_QP_RQ_PSN = 1 << 12,
	IB_QP_MAX_QP_RD_ATOMIC = 1 << 13,
	IB_QP_ALT_PATH = 1 << 14,
	IB_QP_MIN_RNR_TIMER = 1 << 15,
	IB_QP_SQ_PSN = 1 << 16,
	IB_QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	IB_QP_PATH_MIG_STATE = 1 << 18,
	IB_QP_CAP = 1 << 19,
	IB_QP_DEST_QPN = 1 << 20,
	IB_QP_ATTR_STANDARD_BITS = (1 << 21) - 1,
};

struct ib_qp_attr {
	enum ib_qp_state qp_state;
	enum ib_qp_state cur_qp_state;
	u8 en_sqd_async_notify;
	u8 sq_draining;
	struct ib_qp_cap cap;
	int qp_access_flags;
	u32 qkey;

	u32 dest_qp_num;
	u32 rq_psn;
	u32 sq_psn;
	enum ib_mtu path_mtu;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	u8 min_rnr_timer;
	u8 retry_cnt;
	u8 rnr_retry;

	struct rdma_ah_attr ah_attr;
	u32 port_num;
	u16 pkey_index;
	u8 timeout;

	struct rdma_ah_attr alt_ah_attr;
	u32 alt_port_num;
	u16 alt_pkey_index;
	u8 alt_timeout;
	enum ib_mig_state path_mig_state;
};

/**
 * struct ib_qp - a queue pair
 * @device: its device
 * @pd: its protection domain
 * @send_cq: where sends complete
 * @recv_cq: where receives complete
 * @srq: its shared receive queue, or NULL
 * @event_handler: optional; runs in any context
 * @qp_context: the consumer's
 * @qp_num: its number on the wire
 * @qp_type: its transport service
 * @sq_sig_type: which sends make a completion
 * @create_flags: mask of &enum ib_qp_create_flags
 * @state: the last state known. Changes under @lock, and by ib_qp_failed().
 * @lock: serialises modify, query, attach and detach; guards the four below
 * @port: its port, once it has one
 * @sgid: the source GID of its path
 * @alt_sgid: the source GID of its alternate path
 * @groups: the multicast groups that it is attached to
 * @last_wqe: done once a failed QP will take nothing more from @srq
 * @max_write_sge: how many SGEs a WRITE may have
 * @max_read_sge: the same for a READ
 * @mr_pool_lock: guards the two pools
 * @rdma_mrs: a pool for rdma/mr_pool.h, and for rdma/rw.h with cap.max_rdma_ctxs
 * @sig_mrs: one for integrity MRs, and so always empty
 * @res: its owner
 */
struct ib_qp {
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *send_cq;
	struct ib_cq *recv_cq;
	struct ib_srq *srq;
	void (*event_handler)(struct ib_event *event, void *qp_context);
	void *qp_context;
	u32 qp_num;
	enum ib_qp_type qp_type;
	enum ib_sig_type sq_sig_type;
	u32 create_flags;
	enum ib_qp_state state;
	struct mutex lock;	/* see above */
	u32 port;
	const struct ib_gid_attr *sgid;
	const struct ib_gid_attr *alt_sgid;
	struct list_head groups;
	struct completion last_wqe;
	u32 max_write_sge;
	u32 max_read_sge;
	spinlock_t mr_pool_lock;	/* see above */
	struct list_head rdma_mrs;
	struct list_head sig_mrs;
	struct ib_resource res;
};

struct ib_qp *ib_create_qp_kernel(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				  const char *module);
#define ib_create_qp(pd, attr) ib_create_qp_kernel(pd, attr, KBUILD_MODNAME)
int ib_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask);
int ib_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		struct ib_qp_init_attr *init_attr);
int ib_destroy_qp(struct ib_qp *qp);

int ib_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid);
int ib_detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid);

void ib_drain_sq(struct ib_qp *qp);
void ib_drain_rq(struct ib_qp *qp);
void ib_drain_qp(struct ib_qp *qp);

/* On an error the requests before *@bad_wr are posted, and the others are not. */
static inline int ib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			       const struct ib_send_wr **bad_wr)
{
	const struct ib_send_wr *unwanted;

	return qp->device->ops.post_send(qp, wr, bad_wr ?: &unwanted);
}

static inline int ib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			       const struct ib_recv_wr **bad_wr)
{
	const struct ib_recv_wr *unwanted;

	return qp->device->ops.post_recv(qp, wr, bad_wr ?: &unwanted);
}

#endif
