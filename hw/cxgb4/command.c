// SPDX-License-Identifier: GPL-2.0
/* Commands go through cxgb4's control queue. One that is never answered kills the adapter. */
#include "command.h"
#include "settings.h"

#include <t4_msg.h>

/* The adapter's memory is written in units. A write brings its data, or has it fetched. */
#define MEMORY_UNIT		32
#define MAX_BROUGHT		96
#define WORTH_FETCHING		128
#define MAX_FETCHED		1024

struct sk_buff *rnic_message(size_t len)
{
	return alloc_skb(round_up(len, 16), GFP_KERNEL | __GFP_NOFAIL);
}

void rnic_send_locked(struct rnic *rnic, struct sk_buff *skb)
{
	lockdep_assert_held(&rnic->lock);
	if (rnic->dead)
		kfree_skb(skb);
	else
		cxgb4_ofld_send(rnic_netdev(rnic), skb);
}

void rnic_send_control(struct rnic *rnic, struct sk_buff *skb)
{
	set_wr_txq(skb, CPL_PRIORITY_CONTROL, 0);
	guard(mutex)(&rnic->lock);
	rnic_send_locked(rnic, skb);
}

void rnic_command_expect(struct rnic *rnic, struct rnic_command *command, u64 cookie)
{
	init_completion(&command->answered);
	command->status = -ETIMEDOUT;

	guard(spinlock_irqsave)(&rnic->commands_lock);
	command->cookie = cookie ?: ++rnic->last_cookie + 1ULL;
	list_add_tail(&command->node, &rnic->commands);
}

void rnic_command_cancel(struct rnic *rnic, struct rnic_command *command)
{
	guard(spinlock_irqsave)(&rnic->commands_lock);
	list_del(&command->node);
}

int rnic_command_wait(struct rnic *rnic, struct rnic_command *command)
{
	/* If it dies after this look, that answers the command. */
	if (!READ_ONCE(rnic->dead) &&
	    !wait_for_completion_timeout(&command->answered, RNIC_ANSWER_TIMEOUT))
		rnic_give_up(rnic, "it does not answer a command");
	rnic_command_cancel(rnic, command);
	return READ_ONCE(rnic->dead) ? -EIO : command->status;
}

void rnic_command_answer(struct rnic *rnic, u64 cookie, int status)
{
	struct rnic_command *command;

	guard(spinlock_irqsave)(&rnic->commands_lock);
	list_for_each_entry(command, &rnic->commands, node) {
		if (!cookie || command->cookie == cookie) {
			command->status = status;
			complete(&command->answered);
		}
	}
}

/* @cookie is the place for it in @skb. */
static int execute(struct rnic *rnic, const char *verb, struct sk_buff *skb, void *cookie)
{
	struct rnic_command command;
	int err;

	rnic_command_expect(rnic, &command, 0);
	memcpy(cookie, &command.cookie, sizeof(command.cookie));
	rnic_send_control(rnic, skb);
	err = rnic_command_wait(rnic, &command);

	/* That an adapter is dead has been said. */
	if (err && !READ_ONCE(rnic->dead))
		return ib_refuse(&rnic->ib, verb, err, "the firmware refuses");
	return err;
}

int rnic_configure_queues(struct rnic *rnic, const char *verb, const struct fw_ri_res *queues,
			  unsigned int count)
{
	size_t len = round_up(struct_size_t(struct fw_ri_res_wr, res, count), 16);
	struct sk_buff *skb = rnic_message(len);
	struct fw_ri_res_wr *request = skb_put_zero(skb, len);

	request->op_nres = cpu_to_be32(FW_WR_OP_V(FW_RI_RES_WR) | FW_WR_COMPL_F |
				       FW_RI_RES_WR_NRES_V(count));
	request->len16_pkd = cpu_to_be32(FW_WR_LEN16_V(len / 16));
	memcpy(request->res, queues, flex_array_size(request, res, count));
	return execute(rnic, verb, skb, &request->cookie);
}

/* What follows the header takes @tail bytes. */
static struct sk_buff *start_write(u32 address, size_t len, size_t tail, u32 manner)
{
	size_t whole = round_up(sizeof(struct ulp_mem_io) + tail, 16);
	struct sk_buff *skb = rnic_message(whole);
	struct ulp_mem_io *write = skb_put_zero(skb, whole);

	INIT_ULPTX_WR(write, whole, 0, 0);
	write->cmd = cpu_to_be32(ULPTX_CMD_V(ULP_TX_MEM_WRITE) | manner);
	write->len16 = cpu_to_be32((whole - sizeof(write->wr)) / 16);
	write->lock_addr = cpu_to_be32(ULP_MEMIO_ADDR_V(address / MEMORY_UNIT));
	write->dlen = cpu_to_be32(ULP_MEMIO_DATA_LEN_V(len / MEMORY_UNIT));
	return skb;
}

static struct sk_buff *write_bringing(struct rnic *rnic, u32 address, const void *data, size_t len)
{
	size_t padded = round_up(len, MEMORY_UNIT);
	struct ulptx_idata *tail;
	struct sk_buff *skb;

	skb = start_write(address, padded, sizeof(*tail) + padded,
			  is_t4(rnic_chip(rnic)) ? ULP_MEMIO_ORDER_F : T5_ULP_MEMIO_IMM_F);
	tail = (void *)skb->data + sizeof(struct ulp_mem_io);
	tail->cmd_more = cpu_to_be32(ULPTX_CMD_V(ULP_TX_SC_IMM));
	tail->len = cpu_to_be32(padded);
	memcpy(skb->data + sizeof(struct ulp_mem_io) + sizeof(*tail), data, len);
	return skb;
}

static struct sk_buff *write_fetching(struct rnic *rnic, u32 address, dma_addr_t data, size_t len)
{
	struct ulptx_sgl *tail;
	struct sk_buff *skb;

	skb = start_write(address, len, sizeof(*tail),
			  T5_ULP_MEMIO_FID_V(rnic->lld.rxq_ids[0]) | T5_ULP_MEMIO_ORDER_V(1));
	tail = (void *)skb->data + sizeof(struct ulp_mem_io);
	*tail = (struct ulptx_sgl) {
		.cmd_nsge = cpu_to_be32(ULPTX_NSGE_V(1) | ULPTX_CMD_V(ULP_TX_SC_DSGL)),
		.addr0 = cpu_to_be64(data),
		.len0 = cpu_to_be32(len),
	};
	return skb;
}

/* The adapter writes in order, so only the last piece asks for an answer. */
static int write_pieces(struct rnic *rnic, const char *verb, u32 address, const void *data,
			size_t len, const dma_addr_t *mapped)
{
	struct work_request_hdr *header;
	struct sk_buff *skb;

	for (size_t done = 0, piece;;) {
		if (mapped && len - done > WORTH_FETCHING) {
			piece = min(round_down(len - done, MEMORY_UNIT), MAX_FETCHED);
			skb = write_fetching(rnic, address + done, *mapped + done, piece);
		} else {
			piece = min(len - done, MAX_BROUGHT);
			skb = write_bringing(rnic, address + done, data + done, piece);
		}
		done += piece;
		if (done == len)
			break;
		rnic_send_control(rnic, skb);
	}

	header = (void *)skb->data;
	header->wr_hi |= cpu_to_be32(FW_WR_COMPL_F);
	return execute(rnic, verb, skb, &header->wr_lo);
}

int rnic_write_memory(struct rnic *rnic, const char *verb, u32 address, void *data, size_t len)
{
	struct device *device = &rnic->lld.pdev->dev;
	dma_addr_t mapped;
	int err;

	if (len <= WORTH_FETCHING || !rnic->lld.ulptx_memwrite_dsgl || !rnic_fetch_lists)
		return write_pieces(rnic, verb, address, data, len, NULL);

	mapped = dma_map_single(device, data, len, DMA_TO_DEVICE);
	if (dma_mapping_error(device, mapped))
		return write_pieces(rnic, verb, address, data, len, NULL);
	err = write_pieces(rnic, verb, address, data, len, &mapped);
	dma_unmap_single(device, mapped, len, DMA_TO_DEVICE);
	return err;
}
