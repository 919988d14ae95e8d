// SPDX-License-Identifier: GPL-2.0

#include <linux/random.h>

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
#define WRS_PER_SLOT		4	/* a registration, two writes, the message */

/* We read the fixed part of a message only, so all extensions land in one shared area. */
#define MSG_STRIDE		64
#define SPILL_OFFSET		(SMC_LINK_RECV_SLOTS * MSG_STRIDE)
#define SPILL_LEN		(SMC_LLC_MAX_LEN - MSG_STRIDE)

#define ACK_TIMEOUT		17	/* 0.5 s, so a link outlasts an outage of 4 s */
#define RETRIES			7
#define RNR_FOREVER		7
#define RNR_DELAY		5	/* 60 us */
#define PSN_MASK		GENMASK(23, 0)

static struct ib_device *link_device(const struct smc_link *link)
{
	return link->path.dev->ib;
}

static int area_alloc(struct smc_link *link, struct smc_dma_area *area, size_t len,
		      enum dma_data_direction dir)
{
	u8 *cpu = kzalloc(len, GFP_KERNEL);
	u64 dma;

	if (!cpu)
		return -ENOMEM;
	dma = ib_dma_map_single(link_device(link), cpu, len, dir);
	if (ib_dma_mapping_error(link_device(link), dma)) {
		kfree(cpu);
		return -ENOMEM;
	}
	*area = (struct smc_dma_area) { .cpu = cpu, .dma = dma, .len = len, .dir = dir };
	return 0;
}

static void area_free(struct smc_link *link, struct smc_dma_area *area)
{
	if (area->cpu)
		ib_dma_unmap_single(link_device(link), area->dma, area->len, area->dir);
	kfree(area->cpu);
}

static bool succeeded(struct smc_link *link, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		smc_group_fail(link->group, SMC_FAULT_TRANSPORT);
	return wc->status == IB_WC_SUCCESS;
}

static void post_recv(struct smc_link *link, unsigned int slot)
{
	u32 lkey = link->pd->local_dma_lkey;
	struct ib_sge sges[] = {
		{ .addr = link->inbox.dma + slot * MSG_STRIDE, .length = MSG_STRIDE, .lkey = lkey },
		{ .addr = link->inbox.dma + SPILL_OFFSET, .length = SPILL_LEN, .lkey = lkey },
	};
	struct ib_recv_wr wr = {
		.wr_cqe = &link->recv_cqes[slot],
		.sg_list = sges,
		.num_sge = ARRAY_SIZE(sges),
	};

	guard(spinlock_bh)(&link->lock);
	if (link->running && ib_post_recv(link->qp, &wr, NULL))
		smc_group_fail(link->group, SMC_FAULT_TRANSPORT);
}

static void recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smc_link *link = cq->cq_context;
	unsigned int slot = wc->wr_cqe - link->recv_cqes;
	u64 dma = link->inbox.dma + slot * MSG_STRIDE;
	u8 msg[SMC_MSG_LEN];

	if (!succeeded(link, wc))
		return;
	ib_dma_sync_single_for_cpu(link_device(link), dma, MSG_STRIDE, DMA_FROM_DEVICE);
	memcpy(msg, link->inbox.cpu + slot * MSG_STRIDE, sizeof(msg));
	ib_dma_sync_single_for_device(link_device(link), dma, MSG_STRIDE, DMA_FROM_DEVICE);
	post_recv(link, slot);

	WRITE_ONCE(link->heard_at, jiffies);
	/* A write with immediate data takes a receive too, and leaves stale bytes in it. */
	if (wc->opcode != IB_WC_RECV)
		smc_group_fail(link->group, SMC_FAULT_VIOLATION);
	else if (msg[0] == SMC_CDC_TYPE)
		smc_channel_receive(link, msg, wc->byte_len);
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
	struct smc_conn *conn;

	if (!succeeded(link, wc))
		return;

	guard(rcu)();
	while ((slot = retire_slot(link, &retired))) {
		if (retired.conn)
			smc_channel_delivered(retired.conn, retired.data_len);
		if (&slot->cqe == wc->wr_cqe)
			break;
	}
	while ((conn = next_waiting(link)))
		smc_channel_resume(conn);
}

static bool awaits_completion(const struct smc_link *link)
{
	lockdep_assert_held(&link->lock);
	return (s32)(link->awaited - link->completed) > 0;
}

static int post_send(struct smc_link *link, const struct smc_send *send)
{
	unsigned int index = link->posted % SMC_LINK_SEND_SLOTS;
	struct smc_send_slot *slot = &link->slots[index];
	struct ib_sge data[ARRAY_SIZE(send->writes)];
	struct ib_rdma_wr writes[ARRAY_SIZE(send->writes)];
	struct ib_sge text = {
		.addr = link->outbox.dma + index * MSG_STRIDE,
		.length = SMC_MSG_LEN,
		.lkey = link->pd->local_dma_lkey,
	};
	struct ib_send_wr message = {
		.wr_cqe = &slot->cqe,
		.sg_list = &text,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SOLICITED,
	};
	struct ib_send_wr *first = &message;
	struct ib_reg_wr reg;

	lockdep_assert_held(&link->lock);

	ib_dma_sync_single_for_cpu(link_device(link), text.addr, MSG_STRIDE, DMA_TO_DEVICE);
	memcpy(link->outbox.cpu + index * MSG_STRIDE, send->msg, SMC_MSG_LEN);
	ib_dma_sync_single_for_device(link_device(link), text.addr, MSG_STRIDE, DMA_TO_DEVICE);
	if (send->signaled || index % SIGNAL_INTERVAL == 0) {
		message.send_flags |= IB_SEND_SIGNALED;
		if (!awaits_completion(link))
			link->progress_at = jiffies;
		link->awaited = link->posted + 1;
	}
	slot->conn = send->signaled ? send->conn : NULL;
	slot->data_len = 0;

	/* The chain grows from its end. */
	for (int i = ARRAY_SIZE(writes) - 1; i >= 0; i--) {
		const struct smc_write *write = &send->writes[i];

		if (!write->len)
			continue;
		data[i] = (struct ib_sge) {
			.addr = SMC_BUF_ADDR + write->offset,
			.length = write->len,
			.lkey = send->buf->mr->lkey,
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
		slot->data_len += write->len;
	}
	if (send->buf && !send->buf->registered) {
		reg = (struct ib_reg_wr) {
			.wr.next = first,
			.wr.wr_cqe = &link->unsignaled_cqe,
			.wr.opcode = IB_WR_REG_MR,
			.mr = send->buf->mr,
			.key = send->buf->rkey,
			.access = smc_buf_access(send->buf),
		};
		first = &reg.wr;
		send->buf->registered = true;
	}
	return ib_post_send(link->qp, first, NULL);
}

/**
 * smc_link_send() - Post a message, behind the writes that it announces
 * @link: the link
 * @send: what to post
 *
 * Context: Any but a hard interrupt.
 * Return: 0; -EAGAIN if the connection must wait for smc_channel_resume(); or
 * -ENOLINK if the link is down, in which case its group has failed or soon will.
 */
int smc_link_send(struct smc_link *link, const struct smc_send *send)
{
	u32 in_use;

	guard(spinlock_bh)(&link->lock);
	if (!link->running)
		return -ENOLINK;

	in_use = link->posted - link->completed;
	if (send->conn && in_use >= CDC_SLOTS) {
		if (list_empty(&send->conn->chan.waiting))
			list_add_tail(&send->conn->chan.waiting, &link->waiting);
		return -EAGAIN;
	}
	/* Only a peer that floods us with requests can use up the rest. */
	if (in_use == SMC_LINK_SEND_SLOTS || post_send(link, send)) {
		link->running = false;
		smc_group_fail(link->group, SMC_FAULT_TRANSPORT);
		return -ENOLINK;
	}
	link->posted++;
	return 0;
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

static void on_qp_event(struct ib_event *event, void *context)
{
	struct smc_link *link = context;

	if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
	    event->event == IB_EVENT_QP_ACCESS_ERR)
		smc_group_fail(link->group, SMC_FAULT_TRANSPORT);
}

/* Takes over @path. From here on the link needs smc_link_stop() and smc_link_close(). */
void smc_link_init(struct smc_link *link, struct smc_group *group, struct smc_path *path)
{
	link->group = group;
	link->path = *path;
	path->dev = NULL;

	link->port = link->path.gid->port_num;
	link->local.gid = link->path.gid->gid;
	memcpy(link->local.mac, link->path.mac, ETH_ALEN);
	link->local.psn = get_random_u32() & PSN_MASK;
	link->heard_at = jiffies;

	spin_lock_init(&link->lock);
	INIT_LIST_HEAD(&link->waiting);
	link->unsignaled_cqe.done = unsignaled_done;
	for (int i = 0; i < SMC_LINK_SEND_SLOTS; i++)
		link->slots[i].cqe.done = send_done;
	for (int i = 0; i < SMC_LINK_RECV_SLOTS; i++)
		link->recv_cqes[i].done = recv_done;
}

static int create_queues(struct smc_link *link)
{
	struct ib_qp_init_attr init = {
		.event_handler = on_qp_event,
		.qp_context = link,
		.cap.max_send_wr = SMC_LINK_SEND_SLOTS * WRS_PER_SLOT,
		.cap.max_recv_wr = SMC_LINK_RECV_SLOTS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 2,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;

	/* A PD of its own keeps one peer's keys useless to another. */
	pd = ib_alloc_pd(link_device(link), 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	link->pd = pd;

	cq = ib_alloc_cq_any(link_device(link), link, init.cap.max_send_wr + init.cap.max_recv_wr,
			     IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;

	init.send_cq = cq;
	init.recv_cq = cq;
	qp = ib_create_qp(pd, &init);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	link->qp = qp;
	return 0;
}

/* Creates the verbs objects and completes link->local. */
int smc_link_open(struct smc_link *link)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = link->port,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_port_attr port;
	int ret;

	lockdep_assert_held(&link->group->mutex);

	ret = ib_query_port(link_device(link), attr.port_num, &port) ?:
	      area_alloc(link, &link->outbox, SMC_LINK_SEND_SLOTS * MSG_STRIDE, DMA_TO_DEVICE) ?:
	      area_alloc(link, &link->inbox, SPILL_OFFSET + SPILL_LEN, DMA_FROM_DEVICE) ?:
	      create_queues(link);
	if (ret)
		return ret;

	link->local.mtu = port.active_mtu;
	link->local.qpn = link->qp->qp_num;
	return ib_modify_qp(link->qp, &attr,
			    IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS);
}

/* The peer must send nothing until this has returned. */
int smc_link_connect(struct smc_link *link, const struct smc_endpoint *peer,
		     const struct smc_hop *hop)
{
	struct ib_qp_attr receive = {
		.qp_state = IB_QPS_RTR,
		.path_mtu = min(link->local.mtu, peer->mtu),
		.dest_qp_num = peer->qpn,
		.rq_psn = peer->psn,
		.min_rnr_timer = RNR_DELAY,
		.max_dest_rd_atomic = 1,
		.ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE,
	};
	struct ib_qp_attr send = {
		.qp_state = IB_QPS_RTS,
		.sq_psn = link->local.psn,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = RETRIES,
		.rnr_retry = RNR_FOREVER,
		.max_rd_atomic = 1,
	};
	int ret;

	lockdep_assert_held(&link->group->mutex);

	link->peer = *peer;
	link->local.mtu = receive.path_mtu;
	rdma_ah_set_port_num(&receive.ah_attr, link->port);
	rdma_ah_set_grh(&receive.ah_attr, &link->peer.gid, 0, link->path.gid->index,
			hop->routed ? IPDEFTTL : 1, 0);
	memcpy(receive.ah_attr.roce.dmac, hop->routed ? hop->gateway_mac : peer->mac, ETH_ALEN);

	ret = ib_modify_qp(link->qp, &receive,
			   IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
			   IB_QP_RQ_PSN | IB_QP_MIN_RNR_TIMER | IB_QP_MAX_DEST_RD_ATOMIC) ?:
	      ib_modify_qp(link->qp, &send,
			   IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			   IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC);
	if (ret)
		return ret;

	scoped_guard(spinlock_bh, &link->lock)
		link->running = true;
	for (int slot = 0; slot < SMC_LINK_RECV_SLOTS; slot++)
		post_recv(link, slot);
	return 0;
}

/*
 * Afterwards no handler runs and the device touches no buffer. Nothing waits
 * for a flush, which a failed device may never deliver: no slot owns anything.
 */
void smc_link_stop(struct smc_link *link)
{
	lockdep_assert_held(&link->group->mutex);

	scoped_guard(spinlock_bh, &link->lock)
		link->running = false;
	if (link->qp)
		ib_destroy_qp(link->qp);
	if (link->cq)
		ib_free_cq(link->cq);
}

/* The link is stopped, and its memory regions are gone. */
void smc_link_close(struct smc_link *link)
{
	lockdep_assert_held(&link->group->mutex);

	if (link->pd)
		ib_dealloc_pd(link->pd);
	area_free(link, &link->inbox);
	area_free(link, &link->outbox);
	smc_path_put(&link->path);
}
