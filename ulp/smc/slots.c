// SPDX-License-Identifier: GPL-2.0
/* What goes through a link: its slots for sending and receiving, and their completions. */

#include "buffer.h"
#include "cdc.h"
#include "conn.h"
#include "group.h"
#include "llc.h"

/*
 * Connections get this many of the slots, which keeps them within the 48
 * receives that a Linux peer posts. The rest are there so that an LLC message
 * never has to wait.
 */
#define CDC_SLOTS		32
#define SIGNAL_INTERVAL		8

/*
 * Whatever exceeds a slot lands in one shared area. The flows with such messages
 * are exclusive, so a peer that overwrites one only garbles its own words.
 */
#define MSG_STRIDE		64
#define SPILL_LEN		(SMC_LLC_MAX_LEN - MSG_STRIDE)

static int area_alloc(struct smc_link *link, struct smc_dma_area *area, size_t len,
		      enum dma_data_direction dir)
{
	u8 *cpu = kzalloc(len, GFP_KERNEL);
	u64 dma;

	if (!cpu)
		return -ENOMEM;
	dma = ib_dma_map_single(smc_link_device(link), cpu, len, dir);
	if (ib_dma_mapping_error(smc_link_device(link), dma)) {
		kfree(cpu);
		return -ENOMEM;
	}
	*area = (struct smc_dma_area) { .cpu = cpu, .dma = dma, .len = len, .dir = dir };
	return 0;
}

static void area_free(struct smc_link *link, struct smc_dma_area *area)
{
	if (area->cpu)
		ib_dma_unmap_single(smc_link_device(link), area->dma, area->len, area->dir);
	kfree(area->cpu);
	area->cpu = NULL;
}

static void area_read(struct smc_link *link, struct smc_dma_area *area, size_t at, u8 *to,
		      size_t len)
{
	ib_dma_sync_single_for_cpu(smc_link_device(link), area->dma + at, len, area->dir);
	memcpy(to, area->cpu + at, len);
	ib_dma_sync_single_for_device(smc_link_device(link), area->dma + at, len, area->dir);
}

static struct ib_sge area_write(struct smc_link *link, struct smc_dma_area *area, size_t at,
				const u8 *from, size_t len)
{
	ib_dma_sync_single_for_cpu(smc_link_device(link), area->dma + at, len, area->dir);
	memcpy(area->cpu + at, from, len);
	ib_dma_sync_single_for_device(smc_link_device(link), area->dma + at, len, area->dir);
	return (struct ib_sge) { area->dma + at, len, link->pd->local_dma_lkey };
}

static bool succeeded(struct smc_link *link, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		smc_link_fail(link, SMC_FAULT_TRANSPORT);
	return wc->status == IB_WC_SUCCESS;
}

static void post_recv(struct smc_link *link, unsigned int slot)
{
	u32 lkey = link->pd->local_dma_lkey;
	struct ib_sge sges[] = {
		{ .addr = link->inbox.dma + slot * MSG_STRIDE, .length = MSG_STRIDE, .lkey = lkey },
		{ .addr = link->spill.dma, .length = SPILL_LEN, .lkey = lkey },
	};
	struct ib_recv_wr wr = {
		.wr_cqe = &link->recv_cqes[slot],
		.sg_list = sges,
		.num_sge = ARRAY_SIZE(sges),
	};

	guard(spinlock_bh)(&link->lock);
	if (link->running && ib_post_recv(link->qp, &wr, NULL))
		smc_link_fail(link, SMC_FAULT_TRANSPORT);
}

static void take_long_llc(struct smc_link *link, const u8 *head, size_t len)
{
	u8 *msg __free(kfree) = kmalloc(len, GFP_ATOMIC | __GFP_NOWARN);

	if (!msg) {
		smc_link_fail(link, SMC_FAULT_TRANSPORT);
		return;
	}
	memcpy(msg, head, MSG_STRIDE);
	area_read(link, &link->spill, 0, msg + MSG_STRIDE, len - MSG_STRIDE);
	smc_flows_receive(link, msg, len);
}

static void recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smc_link *link = cq->cq_context;
	unsigned int slot = wc->wr_cqe - link->recv_cqes;
	u8 msg[MSG_STRIDE];

	if (!succeeded(link, wc)) {
		complete_all(&link->drained);
		return;
	}
	area_read(link, &link->inbox, slot * MSG_STRIDE, msg, MSG_STRIDE);
	post_recv(link, slot);

	WRITE_ONCE(link->heard_at, jiffies);
	/* A write with immediate data takes a receive too, and leaves stale bytes in it. */
	if (wc->opcode != IB_WC_RECV || !wc->byte_len || wc->byte_len > SMC_LLC_MAX_LEN)
		smc_flows_violation(link);
	else if (msg[0] == SMC_CDC_TYPE)
		smc_channel_receive(link, msg, wc->byte_len);
	else if (wc->byte_len > MSG_STRIDE)
		take_long_llc(link, msg, wc->byte_len);
	else
		smc_flows_receive(link, msg, wc->byte_len);
}

/* Only an error completes a request that asked for no completion. */
static void unsignaled_done(struct ib_cq *cq, struct ib_wc *wc)
{
	succeeded(cq->cq_context, wc);
}

static struct smc_send_slot *retire_slot(struct smc_link *link, struct smc_send_slot *copy)
{
	struct smc_send_slot *slot;

	guard(spinlock_bh)(&link->lock);
	if (link->completed == link->posted)
		return NULL;
	slot = &link->slots[link->completed++ % SMC_LINK_SEND_SLOTS];
	*copy = *slot;
	link->registering -= slot->registers;
	link->progress_at = jiffies;
	return slot;
}

static struct smc_conn *next_waiting(struct smc_link *link)
{
	struct smc_conn *conn;

	guard(spinlock_bh)(&link->lock);
	if (link->posted - link->completed >= CDC_SLOTS)
		return NULL;
	conn = list_first_entry_or_null(&link->waiting, struct smc_conn, chan.waiting);
	if (conn)
		list_del_init(&conn->chan.waiting);
	return conn;
}

/* One completion stands for every slot up to its own. */
static void send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smc_link *link = cq->cq_context;
	struct smc_send_slot *slot, retired;
	bool registered = false;
	struct smc_conn *conn;

	if (!succeeded(link, wc))
		return;

	guard(rcu)();
	while ((slot = retire_slot(link, &retired))) {
		if (retired.conn)
			smc_channel_delivered(retired.conn, retired.data_len, retired.seq);
		registered |= retired.registers;
		if (&slot->cqe == wc->wr_cqe)
			break;
	}
	if (registered)
		smc_flows_registered(link);
	while ((conn = next_waiting(link)))
		smc_channel_resume(conn);
}

static bool awaits_completion(const struct smc_link *link)
{
	lockdep_assert_held(&link->lock);
	return (s32)(link->awaited - link->completed) > 0;
}

static void break_down(struct smc_link *link)
{
	lockdep_assert_held(&link->lock);
	link->running = false;
	smc_link_fail(link, SMC_FAULT_TRANSPORT);
}

/* Returns the next slot if fewer than @limit are in use. Only a flood of requests uses up all. */
static struct smc_send_slot *next_slot(struct smc_link *link, unsigned int limit)
{
	struct smc_send_slot *slot = &link->slots[link->posted % SMC_LINK_SEND_SLOTS];
	u32 in_use = link->posted - link->completed;

	lockdep_assert_held(&link->lock);

	if (in_use >= limit && limit == SMC_LINK_SEND_SLOTS)
		break_down(link);
	if (!link->running)
		return ERR_PTR(-ENOLINK);
	if (in_use >= limit)
		return ERR_PTR(-EAGAIN);
	*slot = (struct smc_send_slot) { .cqe.done = send_done };
	return slot;
}

/* Posts the next slot's chain of requests, from @first to @last. */
static int post_slot(struct smc_link *link, struct ib_send_wr *first, struct ib_send_wr *last,
		     bool signaled)
{
	unsigned int index = link->posted % SMC_LINK_SEND_SLOTS;

	lockdep_assert_held(&link->lock);

	last->wr_cqe = &link->slots[index].cqe;
	if (signaled || index % SIGNAL_INTERVAL == 0) {
		last->send_flags |= IB_SEND_SIGNALED;
		if (!awaits_completion(link))
			link->progress_at = jiffies;
		link->awaited = link->posted + 1;
	}
	if (ib_post_send(link->qp, first, NULL)) {
		break_down(link);
		return -ENOLINK;
	}
	link->posted++;
	return 0;
}

static struct ib_sge stage(struct smc_link *link, const u8 *msg, size_t len)
{
	return area_write(link, &link->outbox, link->posted % SMC_LINK_SEND_SLOTS * MSG_STRIDE,
			  msg, len);
}

static struct ib_send_wr message_wr(struct ib_sge *text)
{
	return (struct ib_send_wr) {
		.sg_list = text,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SOLICITED,
	};
}

static struct ib_reg_wr registration_wr(struct smc_link *link, struct smc_buf *buf,
					struct ib_send_wr *next)
{
	struct smc_buf_map *map = &buf->maps[link->place];

	lockdep_assert_held(&link->lock);

	map->registered = true;
	return (struct ib_reg_wr) {
		.wr.next = next,
		.wr.wr_cqe = &link->unsignaled_cqe,
		.wr.opcode = IB_WR_REG_MR,
		.mr = map->mr,
		.key = map->rkey,
		.access = smc_buf_access(buf),
	};
}

/**
 * smc_link_send_cdc() - Post a CDC message, behind the writes that it announces
 * @link: the link
 * @send: what to post
 *
 * Context: Any but a hard interrupt.
 * Return: 0; -EAGAIN if the connection must wait for smc_channel_resume(); or
 * -ENOLINK if the link is down, in which case the connection will be taken off it.
 */
int smc_link_send_cdc(struct smc_link *link, const struct smc_send *send)
{
	struct smc_buf *sndbuf = send->conn->sndbuf;
	struct smc_buf_map *map = &sndbuf->maps[link->place];
	struct ib_sge text, data[ARRAY_SIZE(send->writes)];
	struct ib_rdma_wr writes[ARRAY_SIZE(send->writes)];
	struct ib_send_wr message = message_wr(&text);
	struct ib_send_wr *first = &message;
	struct smc_send_slot *slot;
	struct ib_reg_wr reg;

	guard(spinlock_bh)(&link->lock);
	slot = next_slot(link, CDC_SLOTS);
	if (slot == ERR_PTR(-EAGAIN) && list_empty(&send->conn->chan.waiting))
		list_add_tail(&send->conn->chan.waiting, &link->waiting);
	if (IS_ERR(slot))
		return PTR_ERR(slot);

	slot->conn = send->signaled ? send->conn : NULL;
	slot->data_len = send->data_len;
	slot->seq = send->seq;
	text = stage(link, send->msg, SMC_MSG_LEN);

	/* The chain grows from its end. */
	for (int i = ARRAY_SIZE(writes) - 1; i >= 0; i--) {
		const struct smc_write *write = &send->writes[i];

		if (!write->len)
			continue;
		data[i] = (struct ib_sge) {
			.addr = SMC_BUF_ADDR + write->offset,
			.length = write->len,
			.lkey = map->mr->lkey,
		};
		writes[i] = (struct ib_rdma_wr) {
			.wr.next = first,
			.wr.wr_cqe = &link->unsignaled_cqe,
			.wr.sg_list = &data[i],
			.wr.num_sge = 1,
			.wr.opcode = IB_WR_RDMA_WRITE,
			.remote_addr = write->remote_addr,
			.rkey = send->rkey,
		};
		first = &writes[i].wr;
	}
	if (first != &message && !map->registered) {
		reg = registration_wr(link, sndbuf, first);
		first = &reg.wr;
	}
	return post_slot(link, first, &message, send->signaled);
}

/* Returns 0, -ENOLINK, or -EBUSY for a long message while the last is still under way. */
int smc_link_send_llc(struct smc_link *link, const u8 *msg, size_t len)
{
	struct smc_send_slot *slot;
	struct ib_send_wr message;
	struct ib_sge text;

	guard(spinlock_bh)(&link->lock);
	slot = next_slot(link, SMC_LINK_SEND_SLOTS);
	if (IS_ERR(slot))
		return PTR_ERR(slot);

	if (len <= MSG_STRIDE) {
		text = stage(link, msg, len);
	} else {
		if (link->long_sent - link->completed - 1 < link->posted - link->completed)
			return -EBUSY;
		link->long_sent = link->posted + 1;
		text = area_write(link, &link->long_outbox, 0, msg, len);
	}
	message = message_wr(&text);
	return post_slot(link, &message, &message, true);
}

/*
 * Unless @buf is registered already. Its completion leads to smc_flows_registered().
 * @in_bulk leaves slots for messages, and so can give -EAGAIN.
 */
int smc_link_register(struct smc_link *link, struct smc_buf *buf, bool in_bulk)
{
	struct smc_send_slot *slot;
	struct ib_reg_wr reg;

	guard(spinlock_bh)(&link->lock);
	if (buf->maps[link->place].registered)
		return 0;
	if (!buf->maps[link->place].mr)
		return -ENOLINK;
	slot = next_slot(link, in_bulk ? CDC_SLOTS : SMC_LINK_SEND_SLOTS);
	if (IS_ERR(slot))
		return PTR_ERR(slot);

	slot->registers = true;
	link->registering++;
	reg = registration_wr(link, buf, NULL);
	return post_slot(link, &reg.wr, &reg.wr, true);
}

bool smc_link_is_registering(struct smc_link *link)
{
	guard(spinlock_bh)(&link->lock);
	return link->registering;
}

bool smc_link_is_idle(struct smc_link *link)
{
	guard(spinlock_bh)(&link->lock);
	return link->posted == link->completed;
}

/* A peer that posts no receives holds our sends up without an error, however long. */
bool smc_link_is_stuck(struct smc_link *link, unsigned long time)
{
	guard(spinlock_bh)(&link->lock);
	return awaits_completion(link) && time_is_before_jiffies(link->progress_at + time);
}

/* After this and an RCU grace period, the link does not resume @conn. */
void smc_link_forget(struct smc_link *link, struct smc_conn *conn)
{
	guard(spinlock_bh)(&link->lock);
	list_del_init(&conn->chan.waiting);
}

void smc_slots_init(struct smc_link *link)
{
	INIT_LIST_HEAD(&link->waiting);
	link->unsignaled_cqe.done = unsignaled_done;
	for (int i = 0; i < SMC_LINK_RECV_SLOTS; i++)
		link->recv_cqes[i].done = recv_done;
}

/* For a new link in the place of an old one. */
void smc_slots_reset(struct smc_link *link)
{
	guard(spinlock_bh)(&link->lock);
	link->posted = 0;
	link->completed = 0;
	link->awaited = 0;
	link->long_sent = 0;
	link->registering = 0;
}

/* smc_slots_unmap() must follow, even after a failure. */
int smc_slots_map(struct smc_link *link)
{
	return area_alloc(link, &link->outbox, SMC_LINK_SEND_SLOTS * MSG_STRIDE, DMA_TO_DEVICE) ?:
	       area_alloc(link, &link->long_outbox, SMC_LLC_ADD_LEN(SMC_LLC_MAX_PAIRS),
			  DMA_TO_DEVICE) ?:
	       area_alloc(link, &link->inbox, SMC_LINK_RECV_SLOTS * MSG_STRIDE, DMA_FROM_DEVICE) ?:
	       area_alloc(link, &link->spill, SPILL_LEN, DMA_FROM_DEVICE);
}

/* The queue pair is connected. */
void smc_slots_start(struct smc_link *link)
{
	scoped_guard(spinlock_bh, &link->lock)
		link->running = true;
	for (int slot = 0; slot < SMC_LINK_RECV_SLOTS; slot++)
		post_recv(link, slot);
}

void smc_slots_unmap(struct smc_link *link)
{
	area_free(link, &link->spill);
	area_free(link, &link->inbox);
	area_free(link, &link->long_outbox);
	area_free(link, &link->outbox);
}
