/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of the queues, which the adapter, rdma-core's cxgb4 library and we share. */
#ifndef _CXGB4_QUEUES_H
#define _CXGB4_QUEUES_H

#include <linux/bitfield.h>
#include <linux/if_ether.h>
#include <linux/types.h>
#include <t4fw_ri_api.h>

/* A work queue is a ring of slots, and has room for each request at its largest. */
#define RNIC_SLOT		64
#define RNIC_SEND_SLOTS		5
#define RNIC_RECV_SLOTS		2
#define RNIC_MAX_SEND_WQE	(RNIC_SEND_SLOTS * RNIC_SLOT)
#define RNIC_MAX_RECV_WQE	(RNIC_RECV_SLOTS * RNIC_SLOT)

/* A SEND and a WRITE have equally long headers, and so do a list and inline data. */
#define RNIC_MAX_INLINE \
	(RNIC_MAX_SEND_WQE - sizeof(struct fw_ri_send_wr) - sizeof(struct fw_ri_immd))
#define RNIC_MAX_SEND_SGE	(RNIC_MAX_INLINE / sizeof(struct fw_ri_sge))
#define RNIC_MAX_RECV_SGE	FW_RI_SGL_DEPTH_MAX_RQ

/* The pages of a fast registration: within the request, or fetched by DMA from T5 on. */
#define RNIC_MAX_INLINE_PAGES	32
#define RNIC_MAX_FETCHED_PAGES	128

/* The adapter keeps posted receives in its own memory, in entries of this size. */
#define RNIC_RQ_TABLE_ENTRY	64

/* Follows the last entry of each queue. */
struct rnic_queue_status {
	u8 adapters_own[12];
	u8 failed;		/* tells the library to flush */
	u8 doorbell_off;	/* for a library that has no struct rnic_device_status */
	u16 unused;
	u16 producer;		/* the slot that the library will fill next */
	u16 librarys_own[3];
	u32 srq_buffer;		/* that a failed QP has taken and not completed */
};

/* A page that every context can read. */
struct rnic_device_status {
	u8 doorbell_off;
	u8 has_write_with_completion;
	u8 unused[6];
	u64 first_qp;
	u64 qp_count;
	u64 first_cq;
	u64 cq_count;
};

/* An older library has entries of half this size, which the kernel never reads. */
struct rnic_cqe {
	__be32 header;
	__be32 length;
	__be32 stag;
	union {
		__be32 msn;			/* of a receive */
		struct {
			u16 unused;
			u16 index;		/* of a send: its request's wrid */
		};
	};
	__be32 immediate;
	__be32 srq_buffer;
	u8 reserved[32];
	__be64 stamp;
};

#define CQE_QP			GENMASK(31, 12)
#define CQE_ERROR		GENMASK(9, 5)
#define CQE_OF_SEND_QUEUE	BIT(4)
#define CQE_OPERATION		GENMASK(3, 0)
#define CQE_STAMP_PHASE		BIT_ULL(63)

/* The empty READ that says "ready to receive" names this, which no MR has. */
#define RNIC_RTR_STAG		1

#endif
