// SPDX-License-Identifier: GPL-2.0
/* Where each port's subnet administrator is, and one question to it with its answer. */
#include <linux/xarray.h>

#include "core/mad/sa.h"

/* Queries under way, by id. While its lock is held, their buffers stay allocated. */
static DEFINE_XARRAY_FLAGS(sa_queries, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
static u32 sa_next_query_id;

static struct ib_client sa_client;

void ib_sa_register_client(struct ib_sa_client *client)
{
	refcount_set(&client->users, 1);
	init_completion(&client->gone);
}
EXPORT_SYMBOL_GPL(ib_sa_register_client);

void sa_client_get(struct ib_sa_client *client)
{
	refcount_inc(&client->users);
}

void sa_client_put(struct ib_sa_client *client)
{
	if (refcount_dec_and_test(&client->users))
		complete(&client->gone);
}

void ib_sa_unregister_client(struct ib_sa_client *client)
{
	sa_client_put(client);
	wait_for_completion(&client->gone);
}
EXPORT_SYMBOL_GPL(ib_sa_unregister_client);

struct sa_port *sa_port_find(struct ib_device *device, u32 num, const char *verb)
{
	struct sa_port *ports;

	if (ib_check_port(device, verb, num))
		return ERR_PTR(-EINVAL);
	if (!rdma_cap_ib_sa(device, num))
		return ERR_PTR(ib_refuse(device, verb, -EOPNOTSUPP,
					 "port %u is not InfiniBand, so it has no SA", num));

	ports = ib_get_client_data(device, &sa_client);
	if (!ports)
		return ERR_PTR(ib_refuse(device, verb, -ENODEV, "port %u is not open for MADs",
					 num));
	return &ports[num];
}

/* Ids are not reused soon, so that a late cancel hits no other query at the same address. */
static int sa_query_publish(struct ib_sa_query *query, gfp_t gfp)
{
	unsigned long flags;
	int err;

	xa_lock_irqsave(&sa_queries, flags);
	err = __xa_alloc_cyclic(&sa_queries, &query->id, query, xa_limit_31b, &sa_next_query_id,
				gfp);
	xa_unlock_irqrestore(&sa_queries, flags);
	return min(err, 0);
}

static void sa_query_unpublish(struct ib_sa_query *query)
{
	unsigned long flags;

	xa_lock_irqsave(&sa_queries, flags);
	__xa_erase(&sa_queries, query->id);
	xa_unlock_irqrestore(&sa_queries, flags);
}

void ib_sa_cancel_query(int id, struct ib_sa_query *query)
{
	unsigned long flags;

	xa_lock_irqsave(&sa_queries, flags);
	if (query && xa_load(&sa_queries, id) == query)
		ib_cancel_mad(query->buf);
	xa_unlock_irqrestore(&sa_queries, flags);
}
EXPORT_SYMBOL_GPL(ib_sa_cancel_query);

static void sa_query_finish(struct ib_mad_send_buf *buf, int status, const struct ib_sa_mad *answer)
{
	struct ib_sa_query *query = buf->context[0];

	if (!query)
		return;
	buf->context[0] = NULL;
	sa_query_unpublish(query);
	query->done(query, status, answer);
}

static void sa_answer_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			       struct ib_mad_recv_wc *wc)
{
	const struct ib_sa_mad *answer = (const struct ib_sa_mad *)wc->recv_buf.mad;
	const struct ib_mad_hdr *asked;

	if (request) {
		asked = request->mad;
		if (answer->mad_hdr.status)
			sa_query_finish(request, -EINVAL, answer);
		else if (answer->mad_hdr.attr_id != asked->attr_id)
			sa_query_finish(request, -EPROTO, NULL);
		else
			sa_query_finish(request, 0, answer);
	}
	ib_free_recv_mad(wc);
}

static void sa_buf_free(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, 0);
	ib_free_send_mad(buf);
}

static void sa_request_ended(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	int status = -EIO;

	if (wc->status == IB_WC_RESP_TIMEOUT_ERR)
		status = -ETIMEDOUT;
	else if (wc->status == IB_WC_WR_FLUSH_ERR)
		status = -EINTR;
	sa_query_finish(wc->send_buf, status, NULL);
	sa_buf_free(wc->send_buf);
}

/* Makes an empty MAD that is addressed to the SA. */
static struct ib_mad_send_buf *sa_buf_alloc(struct sa_port *port, gfp_t gfp)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = port->num };
	struct ib_mad_send_buf *buf;
	struct ib_ah *ah;
	u16 pkey_index;

	scoped_guard(spinlock_irqsave, &port->lock) {
		attr.ib.dlid = port->sm_lid;
		attr.sl = port->sm_sl;
		pkey_index = port->pkey_index;
	}
	if (!attr.ib.dlid)
		return ERR_PTR(ib_refuse(port->device, "query_sa", -EAGAIN,
					 "port %u has no subnet manager", port->num));

	buf = ib_create_send_mad(port->agent, 1, pkey_index, false, IB_MGMT_SA_HDR, IB_MGMT_SA_DATA,
				 gfp, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return buf;

	ah = rdma_create_ah(port->agent->qp->pd, &attr,
			    gfpflags_allow_blocking(gfp) ? RDMA_CREATE_AH_SLEEPABLE : 0);
	if (IS_ERR(ah)) {
		ib_free_send_mad(buf);
		return ERR_CAST(ah);
	}
	buf->ah = ah;
	return buf;
}

static void sa_buf_fill(struct sa_port *port, struct ib_mad_send_buf *buf,
			const struct sa_request *request)
{
	u32 tid = atomic_inc_return(&port->last_tid);
	struct ib_sa_mad *mad = buf->mad;

	mad->mad_hdr = (struct ib_mad_hdr) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_ADM,
		.class_version = IB_SA_CLASS_VERSION,
		.method = request->method,
		.tid = cpu_to_be64((u64)port->agent->hi_tid << 32 | tid),
		.attr_id = cpu_to_be16(request->attribute),
	};
	mad->sa_hdr.comp_mask = request->comp_mask;
	memcpy(mad->data, request->record, sizeof(mad->data));

	buf->timeout_ms = clamp(request->timeout_ms / SA_TRIES, 1UL, (unsigned long)INT_MAX);
	buf->retries = SA_TRIES - 1;
}

/* Returns the query's id, by when it may be done, or an error, in which case it never will be. */
int sa_query_send(struct sa_port *port, struct ib_sa_query *query, const struct sa_request *request,
		  gfp_t gfp)
{
	struct ib_mad_send_buf *buf = sa_buf_alloc(port, gfp);
	int err, id;

	if (IS_ERR(buf))
		return PTR_ERR(buf);
	sa_buf_fill(port, buf, request);
	buf->context[0] = query;
	query->buf = buf;

	err = sa_query_publish(query, gfp);
	if (!err) {
		id = query->id;
		err = ib_post_send_mad(buf, NULL);
		if (!err)
			return id;
		sa_query_unpublish(query);
	}
	sa_buf_free(buf);
	return err;
}

static void sa_port_refresh(struct sa_port *port)
{
	struct ib_port_attr attr;
	u16 pkey_index;

	guard(mutex)(&port->refresh_lock);

	/* What we knew before is a better guess than none. */
	if (ib_query_port(port->device, port->num, &attr))
		return;
	if (ib_find_cached_pkey(port->device, port->num, IB_DEFAULT_PKEY_FULL, &pkey_index))
		pkey_index = 0;

	guard(spinlock_irq)(&port->lock);
	port->sm_lid = attr.sm_lid;
	port->sm_sl = attr.sm_sl;
	port->pkey_index = pkey_index;
}

static void sa_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct sa_port *port = container_of(handler, struct sa_port, events);

	if (event->event == IB_EVENT_DEVICE_FATAL || event->element.port_num != port->num)
		return;
	sa_port_refresh(port);
	sa_groups_event(port, event->event);
}

static int sa_port_open(struct sa_port *port, struct ib_device *device, u32 num)
{
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(device, num, IB_QPT_GSI, NULL, 0, sa_request_ended,
				      sa_answer_received, port, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);

	port->agent = agent;
	port->device = device;
	port->num = num;
	mutex_init(&port->refresh_lock);
	spin_lock_init(&port->lock);
	sa_groups_init(&port->groups);
	INIT_IB_EVENT_HANDLER(&port->events, device, sa_port_event);
	ib_register_event_handler(&port->events);
	sa_port_refresh(port);
	return 0;
}

static void sa_port_close(struct sa_port *port)
{
	if (!port->agent)
		return;
	ib_unregister_event_handler(&port->events);
	sa_groups_stop(&port->groups);
	ib_unregister_mad_agent(port->agent);
	sa_groups_drain(&port->groups);
	mutex_destroy(&port->refresh_lock);
}

static void sa_remove_device(struct ib_device *device, void *client_data)
{
	struct sa_port *ports = client_data;
	u32 num;

	ib_set_client_data(device, &sa_client, NULL);
	rdma_for_each_port(device, num)
		sa_port_close(&ports[num]);
	kvfree(ports);
}

/* The client's data is an array of ports, by number. */
static int sa_add_device(struct ib_device *device)
{
	struct sa_port *ports = NULL;
	int err = -EOPNOTSUPP;
	u32 num;

	rdma_for_each_port(device, num) {
		if (!rdma_cap_ib_sa(device, num))
			continue;
		ports = ports ?: kvcalloc(rdma_end_port(device) + 1, sizeof(*ports), GFP_KERNEL);
		if (!ports)
			return -ENOMEM;
		err = sa_port_open(&ports[num], device, num);
		if (err) {
			sa_remove_device(device, ports);
			return err;
		}
	}
	ib_set_client_data(device, &sa_client, ports);
	return err;
}

static struct ib_client sa_client = {
	.name = "sa",
	.add = sa_add_device,
	.remove = sa_remove_device,
};

int ib_sa_init(void)
{
	return ib_register_client(&sa_client);
}

void ib_sa_exit(void)
{
	ib_unregister_client(&sa_client);
}
