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

/*
 * Whatever exceeds a slot lands in one shared area. The flows with such messages
 * are exclusive, so a peer that overwrites one only garbles its own words.
 */
#define MSG_STRIDE		64
#define SPILL_LEN		(SMC_LLC_MAX_LEN - MSG_STRIDE)

#define DRAIN_TIME		(2 * HZ)

#define ACK_TIMEOUT		17	/* 0.5 s, so a link outlasts an outage of 4 s */
#define RETRIES			6	/* Linux's software RoCE takes 7 for "without end" */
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
	area->cpu = NULL;
}

static void area_read(struct smc_link *link, struct smc_dma_area *area, size_t at, u8 *to,
		      size_t len)
{
	ib_dma_sync_single_for_cpu(link_device(link), area->dma + at, len, area->dir);
	memcpy(to, area->cpu + at, len);
	ib_dma_sync_single_for_device(link_device(link), area->dma + at, len, area->dir);
}

static struct ib_sge area_write(struct smc_link *link, struct smc_dma_area *area, size_t at,
				const u8 *from, size_t len)
{
	ib_dma_sync_single_for_cpu(link_device(link), area->dma + at, len, area->dir);
	memcpy(area->cpu + at, from, len);
	ib_dma_sync_single_for_device(link_device(link), area->dma + at, len, area->dir);
	return (struct ib_sge) { area->dma + at, len, link->pd->local_dma_lkey };
}

/* The group's work item takes it from here. Any context. */
void smc_link_fail(struct smc_link *link, enum smc_fault fault)
{
	if (atomic_cmpxchg(&link->fault, SMC_FAULT_NONE, fault) == SMC_FAULT_NONE)
		smc_group_tend(link->group);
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

static void on_qp_event(struct ib_event *event, void *context)
{
	struct smc_link *link = context;

	if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
	    event->event == IB_EVENT_QP_ACCESS_ERR)
		smc_link_fail(link, SMC_FAULT_TRANSPORT);
}

u32 smc_link_uid(const struct smc_link *link)
{
	return link->group->id << BITS_PER_BYTE | link->id;
}

void smc_link_describe(const struct smc_link *link, struct smc_link_info *info)
{
	*info = (struct smc_link_info) {
		.id = link->id,
		.state = link->state,
		.uid = smc_link_uid(link),
		.peer_uid = link->peer_uid,
		.port = link->path.port,
		.ifindex = link->path.ifindex,
		.gid = link->local.gid,
		.peer_gid = link->peer.gid,
		.nr_conns = atomic_read(&link->nr_conns),
	};
	strscpy(info->device, link_device(link)->name);
}

void smc_link_init(struct smc_link *link, struct smc_group *group)
{
	link->group = group;
	link->place = link - group->links;
	spin_lock_init(&link->lock);
	init_completion(&link->drained);
	INIT_LIST_HEAD(&link->waiting);
	link->unsignaled_cqe.done = unsignaled_done;
	for (int i = 0; i < SMC_LINK_RECV_SLOTS; i++)
		link->recv_cqes[i].done = recv_done;
}

/* Takes over @path. From here on the link needs smc_link_stop() and smc_link_close(). */
void smc_link_claim(struct smc_link *link, u8 id, struct smc_path *path)
{
	struct smc_group *group = link->group;

	link->heard_at = jiffies;
	link->notices_left = 0;
	reinit_completion(&link->drained);
	scoped_guard(spinlock_bh, &link->lock) {
		link->posted = 0;
		link->completed = 0;
		link->awaited = 0;
		link->long_sent = 0;
		link->registering = 0;
	}

	guard(spinlock_bh)(&group->lock);
	smc_rkeys_forget_place(link);
	atomic_set(&link->fault, SMC_FAULT_NONE);
	WRITE_ONCE(link->state, SMC_LINK_ACTIVATING);
	link->id = id;
	link->peer_uid = 0;
	link->testing = false;
	link->peer = (struct smc_endpoint) {};
	link->local = (struct smc_endpoint) {
		.gid = path->gid->gid,
		.psn = get_random_u32() & PSN_MASK,
	};
	memcpy(link->local.mac, path->mac, ETH_ALEN);
	link->path = *path;
	path->dev = NULL;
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
		.port_num = link->path.port,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_port_attr port;
	int ret;

	lockdep_assert_held(&link->group->mutex);

	ret = ib_query_port(link_device(link), attr.port_num, &port) ?:
	      area_alloc(link, &link->outbox, SMC_LINK_SEND_SLOTS * MSG_STRIDE, DMA_TO_DEVICE) ?:
	      area_alloc(link, &link->long_outbox, SMC_LLC_ADD_LEN(SMC_LLC_MAX_PAIRS),
			 DMA_TO_DEVICE) ?:
	      area_alloc(link, &link->inbox, SMC_LINK_RECV_SLOTS * MSG_STRIDE, DMA_FROM_DEVICE) ?:
	      area_alloc(link, &link->spill, SPILL_LEN, DMA_FROM_DEVICE) ?:
	      create_queues(link);
	if (ret)
		return ret;

	scoped_guard(spinlock_bh, &link->group->lock) {
		link->local.mtu = port.active_mtu;
		link->local.qpn = link->qp->qp_num;
	}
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

	if (!smc_endpoint_is_possible(peer))
		return -EINVAL;
	scoped_guard(spinlock_bh, &link->group->lock) {
		link->peer = *peer;
		link->local.mtu = receive.path_mtu;
	}
	rdma_ah_set_port_num(&receive.ah_attr, link->path.port);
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

	link->connected = true;
	scoped_guard(spinlock_bh, &link->lock)
		link->running = true;
	for (int slot = 0; slot < SMC_LINK_RECV_SLOTS; slot++)
		post_recv(link, slot);
	return 0;
}

/*
 * The peer sends no message again that our device has acknowledged, so all that
 * have arrived must be read. They come before the first flushed receive. A
 * failed device may never deliver that, and no slot owns anything.
 */
static void drain(struct smc_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!ib_modify_qp(link->qp, &attr, IB_QP_STATE))
		wait_for_completion_timeout(&link->drained, DRAIN_TIME);
}

/* Afterwards no handler runs and the device touches no buffer. */
void smc_link_stop(struct smc_link *link)
{
	lockdep_assert_held(&link->group->mutex);

	atomic_cmpxchg(&link->fault, SMC_FAULT_NONE, SMC_FAULT_SHUTDOWN);
	scoped_guard(spinlock_bh, &link->lock)
		link->running = false;
	if (link->connected)
		drain(link);
	if (link->qp)
		ib_destroy_qp(link->qp);
	if (link->cq)
		ib_free_cq(link->cq);
	link->connected = false;
	link->qp = NULL;
	link->cq = NULL;
}

/* The link is stopped, and no connection is on it. */
void smc_link_close(struct smc_link *link)
{
	struct smc_path path;

	lockdep_assert_held(&link->group->mutex);

	if (link->state == SMC_LINK_UNUSED)
		return;
	smc_pool_unmap(link);
	if (link->pd)
		ib_dealloc_pd(link->pd);
	link->pd = NULL;
	area_free(link, &link->spill);
	area_free(link, &link->inbox);
	area_free(link, &link->long_outbox);
	area_free(link, &link->outbox);

	scoped_guard(spinlock_bh, &link->group->lock) {
		WRITE_ONCE(link->state, SMC_LINK_UNUSED);
		path = link->path;
		link->path.dev = NULL;
	}
	smc_path_put(&path);
}
