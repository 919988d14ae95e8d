/* SPDX-License-Identifier: GPL-2.0 */
/* Completions and their queues. */
#ifndef _RDMA_VERBS_CQ_H
#define _RDMA_VERBS_CQ_H

#include <linux/if_ether.h>
#include <rdma/verbs/device.h>
#include <rdma/verbs/event.h>
#include <rdma/verbs/resource.h>

enum ib_wc_status {
	IB_WC_SUCCESS,
	IB_WC_LOC_LEN_ERR,
	IB_WC_LOC_QP_OP_ERR,
	IB_WC_LOC_EEC_OP_ERR,
	IB_WC_LOC_PROT_ERR,
	IB_WC_WR_FLUSH_ERR,
	IB_WC_MW_BIND_ERR,
	IB_WC_BAD_RESP_ERR,
	IB_WC_LOC_ACCESS_ERR,
	IB_WC_REM_INV_REQ_ERR,
	IB_WC_REM_ACCESS_ERR,
	IB_WC_REM_OP_ERR,
	IB_WC_RETRY_EXC_ERR,
	IB_WC_RNR_RETRY_EXC_ERR,
	IB_WC_LOC_RDD_VIOL_ERR,
	IB_WC_REM_INV_RD_REQ_ERR,
	IB_WC_REM_ABORT_ERR,
	IB_WC_INV_EECN_ERR,
	IB_WC_INV_EEC_STATE_ERR,
	IB_WC_FATAL_ERR,
	IB_WC_RESP_TIMEOUT_ERR,
	IB_WC_GENERAL_ERR,
};

const char *ib_wc_status_msg(enum ib_wc_status status);

enum ib_wc_opcode {
	IB_WC_SEND = IB_UVERBS_WC_SEND,
	IB_WC_RDMA_WRITE = IB_UVERBS_WC_RDMA_WRITE,
	IB_WC_RDMA_READ = IB_UVERBS_WC_RDMA_READ,
	IB_WC_COMP_SWAP = IB_UVERBS_WC_COMP_SWAP,
	IB_WC_FETCH_ADD = IB_UVERBS_WC_FETCH_ADD,
	IB_WC_BIND_MW = IB_UVERBS_WC_BIND_MW,
	IB_WC_LOCAL_INV = IB_UVERBS_WC_LOCAL_INV,
	IB_WC_LSO = IB_UVERBS_WC_TSO,
	IB_WC_FLUSH = IB_UVERBS_WC_FLUSH,
	IB_WC_ATOMIC_WRITE = IB_UVERBS_WC_ATOMIC_WRITE,

	IB_WC_REG_MR = 0x20,
	IB_WC_MASKED_COMP_SWAP,
	IB_WC_MASKED_FETCH_ADD,

	/* Every receive has this bit. */
	IB_WC_RECV = 0x80,
	IB_WC_RECV_RDMA_WITH_IMM,
};

enum ib_wc_flags {
	IB_WC_GRH = 0x01,
	IB_WC_WITH_IMM = 0x02,
	IB_WC_WITH_INVALIDATE = 0x04,
	IB_WC_IP_CSUM_OK = 0x08,
	IB_WC_WITH_SMAC = 0x10,
	IB_WC_WITH_VLAN = 0x20,
	IB_WC_WITH_NETWORK_HDR_TYPE = 0x40,
	IB_WC_WITH_SGID_INDEX = 0x80,
};

/* Embedded in a request; a CQ from ib_alloc_cq() calls @done for its completion. */
struct ib_cqe {
	void (*done)(struct ib_cq *cq, struct ib_wc *wc);
};

struct ib_wc {
	union {
		u64 wr_id;
		struct ib_cqe *wr_cqe;
	};
	struct ib_qp *qp;
	enum ib_wc_status status;
	u32 vendor_err;

	/* The rest means something only on success. */
	enum ib_wc_opcode opcode;
	u32 byte_len;
	int wc_flags;
	union {
		__be32 imm_data;
		u32 invalidate_rkey;
	} ex;

	/* Where a datagram came from, and how it came in. */
	u32 src_qp;
	u32 slid;
	u32 port_num;
	u16 pkey_index;
	u8 sl;
	u8 dlid_path_bits;
	u8 smac[ETH_ALEN];
	u16 vlan_id;
	u16 sgid_index;		/* our GID; two namespaces may have the same address */
	u8 network_hdr_type;
};

enum ib_cq_notify_flags {
	IB_CQ_SOLICITED = 0x1,
	IB_CQ_NEXT_COMP = 0x2,
	IB_CQ_SOLICITED_MASK = IB_CQ_SOLICITED | IB_CQ_NEXT_COMP,
	IB_CQ_REPORT_MISSED_EVENTS = 0x4,
};

/* Where a CQ from ib_alloc_cq() runs its completions. */
enum ib_poll_context {
	IB_POLL_SOFTIRQ,
	IB_POLL_WORKQUEUE,
	IB_POLL_UNBOUND_WORKQUEUE,
	IB_POLL_DIRECT,		/* only in ib_process_cq_direct() */
};

struct ib_cq_init_attr {
	unsigned int cqe;
	u32 comp_vector;
	u32 flags;
};

typedef void (*ib_comp_handler)(struct ib_cq *cq, void *cq_context);

struct ib_cq {
	struct ib_device *device;
	ib_comp_handler comp_handler;
	void (*event_handler)(struct ib_event *event, void *cq_context);
	void *cq_context;
	int cqe;			/* written under @resize_lock */
	unsigned int comp_vector;
	atomic_t usecnt;		/* work queues that complete here */
	struct mutex resize_lock;	/* one resize at a time */
	struct ib_cq_poller *poller;	/* set by ib_alloc_cq() */
	struct ib_resource res;
};

struct ib_cq *__ib_create_cq(struct ib_device *device, ib_comp_handler comp_handler,
			     void (*event_handler)(struct ib_event *, void *), void *cq_context,
			     const struct ib_cq_init_attr *attr, const char *module);
#define ib_create_cq(device, comp_handler, event_handler, cq_context, attr) \
	__ib_create_cq(device, comp_handler, event_handler, cq_context, attr, KBUILD_MODNAME)
int ib_destroy_cq(struct ib_cq *cq);
int ib_resize_cq(struct ib_cq *cq, int cqe);
int rdma_set_cq_moderation(struct ib_cq *cq, u16 count, u16 period_us);

#define IB_CQ_ANY_VECTOR	(-1)

struct ib_cq *__ib_alloc_cq(struct ib_device *device, void *cq_context, int cqe, int comp_vector,
			    enum ib_poll_context poll_ctx, const char *module);
#define ib_alloc_cq(device, cq_context, cqe, comp_vector, poll_ctx) \
	__ib_alloc_cq(device, cq_context, cqe, comp_vector, poll_ctx, KBUILD_MODNAME)
#define ib_alloc_cq_any(device, cq_context, cqe, poll_ctx) \
	ib_alloc_cq(device, cq_context, cqe, IB_CQ_ANY_VECTOR, poll_ctx)
void ib_free_cq(struct ib_cq *cq);
int ib_process_cq_direct(struct ib_cq *cq, int budget);

struct ib_cq *ib_cq_pool_get(struct ib_device *device, unsigned int entries, int vector_hint,
			     enum ib_poll_context poll_ctx);
void ib_cq_pool_put(struct ib_cq *cq, unsigned int entries);

static inline int ib_poll_cq(struct ib_cq *cq, int num_entries, struct ib_wc *wc)
{
	return cq->device->ops.poll_cq(cq, num_entries, wc);
}

/* With %IB_CQ_REPORT_MISSED_EVENTS, a positive result means "poll again". */
static inline int ib_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return cq->device->ops.req_notify_cq(cq, flags);
}

#endif
