// SPDX-License-Identifier: GPL-2.0
/* The life of a link: opening, connecting, stopping and closing it. */

#include <linux/ip.h>
#include <linux/random.h>

#include "group.h"

#define DRAIN_TIME		(2 * HZ)

#define ACK_TIMEOUT		17	/* 0.5 s, so a link outlasts an outage of 4 s */
#define RETRIES			6	/* Linux's software RoCE takes 7 for "without end" */
#define RNR_FOREVER		7
#define RNR_DELAY		5	/* 60 us */
#define PSN_MASK		GENMASK(23, 0)

/* The group's work item takes it from here. Any context. */
void smc_link_fail(struct smc_link *link, enum smc_fault fault)
{
	if (atomic_cmpxchg(&link->fault, SMC_FAULT_NONE, fault) == SMC_FAULT_NONE)
		smc_group_tend(link->group);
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
	strscpy(info->device, smc_link_device(link)->name);
}

void smc_link_init(struct smc_link *link, struct smc_group *group)
{
	link->group = group;
	link->place = link - group->links;
	spin_lock_init(&link->lock);
	init_completion(&link->drained);
	smc_slots_init(link);
}

/* Takes over @path. From here on the link needs smc_link_stop() and smc_link_close(). */
void smc_link_claim(struct smc_link *link, u8 id, struct smc_path *path)
{
	struct smc_group *group = link->group;

	link->heard_at = jiffies;
	link->notices_left = 0;
	reinit_completion(&link->drained);
	smc_slots_reset(link);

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
		.cap.max_send_wr = SMC_LINK_SEND_SLOTS * SMC_LINK_WRS_PER_SLOT,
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
	pd = ib_alloc_pd(smc_link_device(link), 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	link->pd = pd;

	cq = ib_alloc_cq_any(smc_link_device(link), link,
			     init.cap.max_send_wr + init.cap.max_recv_wr, IB_POLL_SOFTIRQ);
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

	ret = ib_query_port(smc_link_device(link), attr.port_num, &port) ?:
	      smc_slots_map(link) ?: create_queues(link);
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
	smc_slots_start(link);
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
	smc_slots_unmap(link);

	scoped_guard(spinlock_bh, &link->group->lock) {
		WRITE_ONCE(link->state, SMC_LINK_UNUSED);
		path = link->path;
		link->path.dev = NULL;
	}
	smc_path_put(&path);
}
