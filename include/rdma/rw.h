/* SPDX-License-Identifier: GPL-2.0 */
/*
 * RDMA READ or WRITE of a whole scatterlist, however many work requests and
 * registrations that takes on the device. Make the QP with cap.max_rdma_ctxs
 * and port_num, so that it has the send queue entries and the MRs.
 */
#ifndef _RDMA_RW_H
#define _RDMA_RW_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>
#include <rdma/mr_pool.h>

/* A READ into memory that has to be registered first. */
struct rdma_rw_reg_ctx {
	struct rdma_rw_reg_ctx *next;
	struct ib_mr *mr;
	struct ib_send_wr invalidate;
	struct ib_reg_wr reg;
	struct ib_rdma_wr read;
	struct ib_sge sge;
};

/**
 * struct rdma_rw_ctx - one transfer; it must not move between init and destroy
 * @first: the head of its chain of work requests
 * @last: the tail
 * @reg: the registrations, or NULL if it needs none
 * @wrs: allocated requests, followed by their SGEs; or NULL
 * @wr: the request of a transfer that has one segment, which allocates nothing
 * @sge: that segment
 */
struct rdma_rw_ctx {
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	struct rdma_rw_reg_ctx *reg;
	struct ib_rdma_wr *wrs;
	struct ib_rdma_wr wr;
	struct ib_sge sge;
};

int rdma_rw_ctx_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
		     struct scatterlist *sg, u32 sg_cnt, u32 sg_offset, u64 remote_addr, u32 rkey,
		     enum dma_data_direction dir);
void rdma_rw_ctx_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			 struct scatterlist *sg, u32 sg_cnt, enum dma_data_direction dir);
struct ib_send_wr *rdma_rw_ctx_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct ib_cqe *cqe, struct ib_send_wr *chain_wr);

/* Posts what rdma_rw_ctx_wrs() returns. */
static inline int rdma_rw_ctx_post(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct ib_cqe *cqe, struct ib_send_wr *chain_wr)
{
	return ib_post_send(qp, rdma_rw_ctx_wrs(ctx, qp, port_num, cqe, chain_wr), NULL);
}

unsigned int rdma_rw_mr_factor(struct ib_device *device, u32 port_num, unsigned int max_pages);
unsigned int rdma_rw_max_send_wr(struct ib_device *device, u32 port_num, unsigned int max_rdma_ctxs,
				 u32 create_flags);

/* No device has integrity offload, so there is never such a transfer to destroy. */
static inline int rdma_rw_ctx_signature_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp,
					     u32 port_num, struct scatterlist *sg, u32 sg_cnt,
					     struct scatterlist *prot_sg, u32 prot_sg_cnt,
					     struct ib_sig_attrs *sig_attrs, u64 remote_addr,
					     u32 rkey, enum dma_data_direction dir)
{
	return -EOPNOTSUPP;
}

static inline void rdma_rw_ctx_destroy_signature(struct rdma_rw_ctx *ctx, struct ib_qp *qp,
						 u32 port_num, struct scatterlist *sg, u32 sg_cnt,
						 struct scatterlist *prot_sg, u32 prot_sg_cnt,
						 enum dma_data_direction dir)
{
}

#endif
