// SPDX-License-Identifier: GPL-2.0
/*
 * Turning a scatterlist into RDMA READs or WRITEs.
 *
 * Most transfers name their segments directly, as many to a request as the QP
 * takes. A READ has to go into an MR on iWARP, where the peer writes the data
 * with a key of ours, and is faster that way on a device that sets max_sgl_rd.
 */
#include <rdma/ib_refusal.h>

#include "core/frontend.h"
#include "core/verbs/rw.h"

/* Pages of each MR in a QP's pool: 1 MiB with the smallest pages. */
#define RDMA_RW_MR_PAGES	256U
/* Invalidate, register, read. */
#define RDMA_RW_WRS_PER_MR	3

/* How far a transfer has got, at both of its ends. */
struct rdma_rw_cursor {
	struct scatterlist *sg;
	unsigned int segments;	/* left, with @sg */
	unsigned int offset;	/* into @sg */
	u64 remote_addr;
	u32 rkey;
};

static void rdma_rw_skip(struct rdma_rw_cursor *at, u64 bytes)
{
	bytes += at->offset;
	while (at->segments && bytes >= sg_dma_len(at->sg)) {
		bytes -= sg_dma_len(at->sg);
		at->sg = sg_next(at->sg);
		at->segments--;
	}
	at->offset = bytes;
}

static void rdma_rw_advance(struct rdma_rw_cursor *at, u64 bytes)
{
	rdma_rw_skip(at, bytes);
	at->remote_addr += bytes;
}

static bool rdma_rw_has_mrs(struct ib_device *device, u32 port)
{
	return rdma_protocol_iwarp(device, port) || device->attrs.max_sgl_rd;
}

static bool rdma_rw_read_needs_mr(struct ib_device *device, u32 port, unsigned int segments)
{
	return rdma_protocol_iwarp(device, port) ||
	       (device->attrs.max_sgl_rd && segments > device->attrs.max_sgl_rd);
}

static unsigned int rdma_rw_mr_pages(struct ib_device *device)
{
	return min(device->attrs.max_fast_reg_page_list_len, RDMA_RW_MR_PAGES);
}

static void rdma_rw_append(struct rdma_rw_ctx *ctx, struct ib_send_wr *wr)
{
	if (ctx->last)
		ctx->last->next = wr;
	else
		ctx->first = wr;
	ctx->last = wr;
}

static void rdma_rw_append_rdma(struct rdma_rw_ctx *ctx, struct ib_rdma_wr *wr,
				enum ib_wr_opcode opcode, struct ib_sge *sges,
				const struct rdma_rw_cursor *at)
{
	*wr = (struct ib_rdma_wr) {
		.wr = { .opcode = opcode, .sg_list = sges },
		.remote_addr = at->remote_addr,
		.rkey = at->rkey,
	};
	rdma_rw_append(ctx, &wr->wr);
}

static int rdma_rw_plan_direct(struct rdma_rw_ctx *ctx, struct ib_qp *qp, struct rdma_rw_cursor *at,
			       enum ib_wr_opcode opcode)
{
	unsigned int max_sge = opcode == IB_WR_RDMA_READ ? qp->max_read_sge : qp->max_write_sge;
	struct ib_rdma_wr *wr = &ctx->wr;
	struct ib_sge *sge = &ctx->sge;
	int count;

	if (!max_sge)
		return ib_refuse(qp->device, "rw_ctx_init", -EINVAL, "the QP's max_send_sge is 0");

	if (at->segments > 1) {
		count = DIV_ROUND_UP(at->segments, max_sge);
		ctx->wrs = kmalloc(size_add(array_size(count, sizeof(*wr)),
					    array_size(at->segments, sizeof(*sge))), GFP_KERNEL);
		if (!ctx->wrs)
			return -ENOMEM;
		wr = ctx->wrs;
		sge = (struct ib_sge *)(wr + count);
	}

	for (count = 0; at->segments; count++, wr++) {
		rdma_rw_append_rdma(ctx, wr, opcode, sge, at);
		for (; at->segments && wr->wr.num_sge < max_sge; wr->wr.num_sge++, sge++) {
			*sge = (struct ib_sge) {
				.addr = sg_dma_address(at->sg) + at->offset,
				.length = sg_dma_len(at->sg) - at->offset,
				.lkey = qp->pd->local_dma_lkey,
			};
			rdma_rw_advance(at, sge->length);
		}
	}
	return count;
}

/* Reads as much as reg->mr can map. Returns how many requests that takes, or an error. */
static int rdma_rw_plan_one_mr(struct rdma_rw_ctx *ctx, struct rdma_rw_reg_ctx *reg,
			       struct rdma_rw_cursor *at, bool iwarp)
{
	struct ib_mr *mr = reg->mr;
	unsigned int offset = at->offset;
	u32 key = ib_inc_rkey(mr->lkey);
	int mapped;

	mapped = ib_map_mr_sg(mr, at->sg, at->segments, &offset, PAGE_SIZE);
	if (mapped < 0)
		return mapped;
	if (!mr->length)
		return ib_refuse(mr->device, "rw_ctx_init", -EINVAL, "a segment has no data");

	if (mr->need_inval) {
		reg->invalidate.opcode = IB_WR_LOCAL_INV;
		reg->invalidate.ex.invalidate_rkey = mr->lkey;
		rdma_rw_append(ctx, &reg->invalidate);
	}

	reg->reg = (struct ib_reg_wr) {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = key,
		.access = IB_ACCESS_LOCAL_WRITE | (iwarp ? IB_ACCESS_REMOTE_WRITE : 0),
	};
	rdma_rw_append(ctx, &reg->reg.wr);

	/* On iWARP the peer knows the key, so it must not outlast the READ. */
	reg->sge = (struct ib_sge) { .addr = mr->iova, .length = mr->length, .lkey = key };
	rdma_rw_append_rdma(ctx, &reg->read, iwarp ? IB_WR_RDMA_READ_WITH_INV : IB_WR_RDMA_READ,
			    &reg->sge, at);
	reg->read.wr.num_sge = 1;
	rdma_rw_advance(at, mr->length);
	return RDMA_RW_WRS_PER_MR - !mr->need_inval;
}

static int rdma_rw_plan_registered(struct rdma_rw_ctx *ctx, struct ib_qp *qp,
				   struct rdma_rw_cursor *at, bool iwarp)
{
	int count = 0;

	while (at->segments) {
		struct rdma_rw_reg_ctx *reg = kzalloc(sizeof(*reg), GFP_KERNEL);
		int wrs;

		if (!reg)
			return -ENOMEM;
		reg->mr = ib_mr_pool_get(qp, &qp->rdma_mrs);
		if (!reg->mr) {
			kfree(reg);
			return -EAGAIN;
		}
		reg->next = ctx->reg;
		ctx->reg = reg;

		wrs = rdma_rw_plan_one_mr(ctx, reg, at, iwarp);
		if (wrs < 0)
			return wrs;
		count += wrs;
	}
	return count;
}

/**
 * rdma_rw_ctx_init() - map a scatterlist and prepare its transfer
 * @ctx: filled in
 * @qp: an RC QP
 * @port_num: its port
 * @sg: our memory
 * @sg_cnt: entries in @sg
 * @sg_offset: bytes of @sg to leave out at its start
 * @remote_addr: the peer's memory
 * @rkey: the peer's key
 * @dir: %DMA_TO_DEVICE to WRITE, %DMA_FROM_DEVICE to READ
 *
 * Context: sleeps.
 * Return: how many send queue entries the transfer takes; or an error, which is
 * -EAGAIN if other transfers have the MRs that it needs.
 */
int rdma_rw_ctx_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
		     struct scatterlist *sg, u32 sg_cnt, u32 sg_offset, u64 remote_addr, u32 rkey,
		     enum dma_data_direction dir)
{
	struct rdma_rw_cursor at = { .sg = sg, .remote_addr = remote_addr, .rkey = rkey };
	struct ib_device *device = qp->device;
	int ret;

	ret = ib_check_port(device, "rw_ctx_init", port_num) ?:
	      ib_check_range(device, "rw_ctx_init", "sg_cnt", sg_cnt, 1, INT_MAX) ?:
	      ib_check_range(device, "rw_ctx_init", "dir", dir, DMA_TO_DEVICE, DMA_FROM_DEVICE);
	if (ret)
		return ret;

	memset(ctx, 0, sizeof(*ctx));
	at.segments = ib_dma_map_sg(device, sg, sg_cnt, dir);
	if (!at.segments)
		return -ENOMEM;
	rdma_rw_skip(&at, sg_offset);

	if (!at.segments)
		ret = ib_refuse(device, "rw_ctx_init", -EINVAL, "sg_offset %u leaves no data",
				sg_offset);
	else if (dir == DMA_TO_DEVICE)
		ret = rdma_rw_plan_direct(ctx, qp, &at, IB_WR_RDMA_WRITE);
	else if (rdma_rw_read_needs_mr(device, port_num, at.segments))
		ret = rdma_rw_plan_registered(ctx, qp, &at, rdma_protocol_iwarp(device, port_num));
	else
		ret = rdma_rw_plan_direct(ctx, qp, &at, IB_WR_RDMA_READ);

	if (ret < 0)
		rdma_rw_ctx_destroy(ctx, qp, port_num, sg, sg_cnt, dir);
	return ret;
}
EXPORT_SYMBOL_GPL(rdma_rw_ctx_init);

/**
 * rdma_rw_ctx_wrs() - get a transfer's work requests, in order to post them
 * @ctx: the transfer
 * @qp: as for rdma_rw_ctx_init()
 * @port_num: likewise
 * @cqe: without @chain_wr, the last request is signalled and completes here
 * @chain_wr: optional: what follows the transfer, which is then not signalled
 *
 * Context: any.
 * Return: the first request.
 */
struct ib_send_wr *rdma_rw_ctx_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
				   struct ib_cqe *cqe, struct ib_send_wr *chain_wr)
{
	struct rdma_rw_reg_ctx *reg;

	/* Only now, so that a transfer that is never posted leaves its MRs as they were. */
	for (reg = ctx->reg; reg; reg = reg->next) {
		ib_update_fast_reg_key(reg->mr, reg->reg.key);
		reg->mr->need_inval = reg->read.wr.opcode == IB_WR_RDMA_READ;
	}

	ctx->last->next = chain_wr;
	ctx->last->wr_cqe = chain_wr ? NULL : cqe;
	ctx->last->send_flags = chain_wr ? 0 : IB_SEND_SIGNALED;
	return ctx->first;
}
EXPORT_SYMBOL_GPL(rdma_rw_ctx_wrs);

/**
 * rdma_rw_ctx_destroy() - undo rdma_rw_ctx_init(), once the transfer is over or was never posted
 * @ctx: the transfer
 * @qp: as given there
 * @port_num: likewise
 * @sg: likewise
 * @sg_cnt: likewise
 * @dir: likewise
 *
 * Context: any.
 */
void rdma_rw_ctx_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port_num,
			 struct scatterlist *sg, u32 sg_cnt, enum dma_data_direction dir)
{
	while (ctx->reg) {
		struct rdma_rw_reg_ctx *reg = ctx->reg;

		ctx->reg = reg->next;
		ib_mr_pool_put(qp, &qp->rdma_mrs, reg->mr);
		kfree(reg);
	}
	kfree(ctx->wrs);
	ib_dma_unmap_sg(qp->device, sg, sg_cnt, dir);
}
EXPORT_SYMBOL_GPL(rdma_rw_ctx_destroy);

/**
 * rdma_rw_mr_factor() - what one transfer counts for in cap.max_rdma_ctxs
 * @device: the device
 * @port_num: a valid port
 * @max_pages: the size of the largest transfer
 *
 * Return: the factor.
 */
unsigned int rdma_rw_mr_factor(struct ib_device *device, u32 port_num, unsigned int max_pages)
{
	unsigned int pages = rdma_rw_has_mrs(device, port_num) ? rdma_rw_mr_pages(device)
							       : device->attrs.max_sge_rd;

	return DIV_ROUND_UP(max_pages, pages ?: 1);
}
EXPORT_SYMBOL_GPL(rdma_rw_mr_factor);

/**
 * rdma_rw_max_send_wr() - how many send queue entries cap.max_rdma_ctxs adds to a QP
 * @device: the device
 * @port_num: a valid port
 * @max_rdma_ctxs: the value
 * @create_flags: the QP's; none of those that a device takes makes a difference
 *
 * Return: the number, before the device's limit is applied.
 */
unsigned int rdma_rw_max_send_wr(struct ib_device *device, u32 port_num, unsigned int max_rdma_ctxs,
				 u32 create_flags)
{
	u64 each = rdma_rw_has_mrs(device, port_num) ? RDMA_RW_WRS_PER_MR : 1;

	return umin(each * max_rdma_ctxs, UINT_MAX);
}
EXPORT_SYMBOL_GPL(rdma_rw_max_send_wr);

int rdma_rw_size_qp(struct ib_device *device, struct ib_qp_init_attr *attr)
{
	/* A consumer that takes its contexts off a total within the limit may get below zero. */
	s64 entries = (s32)attr->cap.max_send_wr;
	int err;

	if (!attr->cap.max_rdma_ctxs)
		return 0;
	err = ib_check_port(device, "create_qp", attr->port_num);
	if (err)
		return err;
	if (entries > device->attrs.max_qp_wr || entries + attr->cap.max_rdma_ctxs < 0)
		return ib_check_max(device, "create_qp", &attr->cap, max_send_wr,
				    device->attrs.max_qp_wr);

	/* Consumers ask for the worst case, and then make do with the size that they get. */
	entries += rdma_rw_max_send_wr(device, attr->port_num, attr->cap.max_rdma_ctxs, 0);
	attr->cap.max_send_wr = min_t(s64, entries, device->attrs.max_qp_wr);
	return 0;
}

int rdma_rw_equip_qp(struct ib_qp *qp, const struct ib_qp_init_attr *attr)
{
	struct ib_device *device = qp->device;

	qp->max_write_sge = attr->cap.max_send_sge;
	qp->max_read_sge = umin(attr->cap.max_send_sge, device->attrs.max_sge_rd);
	if (!attr->cap.max_rdma_ctxs || !rdma_rw_has_mrs(device, attr->port_num))
		return 0;
	return ib_mr_pool_init(qp, &qp->rdma_mrs, attr->cap.max_rdma_ctxs, IB_MR_TYPE_MEM_REG,
			       rdma_rw_mr_pages(device), 0);
}

void rdma_rw_strip_qp(struct ib_qp *qp)
{
	ib_mr_pool_destroy(qp, &qp->rdma_mrs);
}
