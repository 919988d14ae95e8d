// SPDX-License-Identifier: GPL-2.0
/* A send as its owner sees it: made, posted to the port's inbox, cancelled and handed back. */
#include "core/mad/mad.h"

#define VERB	"send_mad"

static int mad_check_size(struct ib_mad_agent *agent, bool rmpp, int hdr_len, int data_len)
{
	struct ib_device *device = agent->device;

	if (rmpp && !ib_mad_kernel_rmpp_agent(agent))
		return ib_refuse(device, VERB, -EINVAL, "the agent was not registered for RMPP");
	if (ib_check_range(device, VERB, "header length", hdr_len,
			   rmpp ? IB_MGMT_RMPP_HDR : IB_MGMT_MAD_HDR, IB_MGMT_MAD_SIZE))
		return -EINVAL;
	return ib_check_range(device, VERB, "data length", data_len, 0,
			      (rmpp ? MAD_MAX_MESSAGE : IB_MGMT_MAD_SIZE) - hdr_len);
}

/**
 * ib_create_send_mad() - allocate a message
 * @agent: who is to send it
 * @remote_qpn: the QP to send it to
 * @pkey_index: the partition to send it in
 * @rmpp_active: whether to send it with RMPP, whose header the MAD layer fills in
 * @hdr_len: length of the headers; with RMPP, what ib_get_mad_data_offset() says
 * @data_len: length of the data. Without RMPP, zeros fill the rest of the MAD.
 * @gfp: how to allocate
 * @base_version: ignored, since every MAD has the same size
 *
 * Return: a buffer for ib_free_send_mad(), or an ERR_PTR().
 */
struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 remote_qpn,
					   u16 pkey_index, int rmpp_active, int hdr_len,
					   int data_len, gfp_t gfp, u8 base_version)
{
	struct ib_device *device = agent->device;
	int pkeys = device->port_immutable[agent->port_num].pkey_tbl_len;
	struct mad_send *send;

	if (mad_check_size(agent, rmpp_active, hdr_len, data_len) ||
	    ib_check_range(device, VERB, "remote QPN", remote_qpn, 0, IB_QPN_MASK) ||
	    ib_check_range(device, VERB, "P_Key index", pkey_index, 0, pkeys - 1))
		return ERR_PTR(-EINVAL);

	send = kvzalloc(struct_size(send, message, max(hdr_len + data_len, IB_MGMT_MAD_SIZE)), gfp);
	if (!send)
		return ERR_PTR(-ENOMEM);

	send->buf.mad = send->message;
	send->buf.mad_agent = agent;
	send->buf.hdr_len = hdr_len;
	send->buf.data_len = data_len;
	send->remote_qpn = remote_qpn;
	send->pkey_index = pkey_index;
	send->is_rmpp = rmpp_active;
	INIT_LIST_HEAD(&send->inbox_node);
	INIT_LIST_HEAD(&send->agent_node);
	return &send->buf;
}
EXPORT_SYMBOL_GPL(ib_create_send_mad);

/**
 * ib_free_send_mad() - free a message that is not posted
 * @buf: the message. Freeing one that is longer than a MAD may sleep.
 */
void ib_free_send_mad(struct ib_mad_send_buf *buf)
{
	kvfree(to_mad_send(buf));
}
EXPORT_SYMBOL_GPL(ib_free_send_mad);

/* Decides on the first hop. The message stays as it is; each packet gets the new hop pointer. */
int mad_send_route(struct mad_send *send)
{
	struct mad_port *port = mad_send_agent(send)->qp->port;
	const struct ib_smp *smp = send->buf.mad;

	send->hop.way = SMI_BY_LID;
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		send->hop = smi_route_send(smp, &port->node);
	return send->hop.way == SMI_DISCARD ? -EINVAL : 0;
}

int mad_send_submit(struct mad_send *send)
{
	struct mad_agent *agent = mad_send_agent(send);
	struct mad_port *port = agent->qp->port;

	guard(spinlock_irqsave)(&port->inbox_lock);

	if (agent->closing)
		return -ENODEV;
	if (agent->num_sends >= agent->max_sends)
		return -ENOBUFS;

	agent->num_sends++;
	send->posted = true;
	send->cancelled = false;
	send->new_timeout_ms = 0;
	list_add_tail(&send->inbox_node, &port->inbox);
	mad_port_wake(port);
	return 0;
}

static int mad_check_send(const struct mad_send *send)
{
	const struct mad_agent *agent = mad_send_agent(send);
	const struct ib_mad_send_buf *buf = &send->buf;
	struct ib_device *device = agent->pub.device;
	u8 class = mad_send_hdr(send)->mgmt_class;

	if (READ_ONCE(send->posted))
		return ib_refuse(device, VERB, -EBUSY, "the message is posted already");
	if (!agent->pub.send_handler)
		return ib_refuse(device, VERB, -EINVAL, "the agent has no send handler");
	if (buf->timeout_ms && !agent->pub.recv_handler)
		return ib_refuse(device, VERB, -EINVAL, "the agent cannot receive the response");
	if (!buf->ah || buf->ah->device != device)
		return ib_refuse(device, VERB, -EINVAL, "no address handle of this device");
	if (!mad_qp_carries(agent->qp, class))
		return ib_refuse(device, VERB, -EINVAL, "class %#x does not travel on QP%u", class,
				 agent->pub.qp->qp_num);
	if (send->is_rmpp && buf->hdr_len != ib_get_mad_data_offset(class))
		return ib_refuse(device, VERB, -EINVAL,
				 "class %#x has no RMPP with %d bytes of headers", class,
				 buf->hdr_len);
	return 0;
}

static int mad_post_one(struct mad_send *send)
{
	struct ib_device *device = send->buf.mad_agent->device;
	const struct ib_smp *smp = send->buf.mad;
	int err;

	err = mad_check_send(send);
	if (err)
		return err;
	if (mad_send_route(send))
		return ib_refuse(device, VERB, -EINVAL,
				 "directed route at hop %u of %u does not lead out of port %u",
				 smp->hop_ptr, smp->hop_cnt, send->buf.mad_agent->port_num);

	err = mad_send_submit(send);
	if (err == -ENOBUFS)
		return ib_refuse(device, VERB, err, "the agent has its limit of %u sends posted",
				 MAD_MAX_SENDS);
	return err;
}

/**
 * ib_post_send_mad() - send messages
 * @buf: the first of a list. Each belongs to the MAD layer until its send handler
 *	runs, which may be before this returns.
 * @bad_buf: optional; after an error, the first that was not posted
 *
 * A message that fits in a MAD leaves at least once, even if it is cancelled at once.
 *
 * Return: 0, -EINVAL, -ENOBUFS at the agent's limit, or -ENODEV while it is
 * being unregistered.
 */
int ib_post_send_mad(struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad_buf)
{
	while (buf) {
		struct ib_mad_send_buf *next = buf->next;
		int err = mad_post_one(to_mad_send(buf));

		if (err) {
			if (bad_buf)
				*bad_buf = buf;
			return err;
		}
		buf = next;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(ib_post_send_mad);

/**
 * ib_modify_mad() - change how long a posted message waits, or cancel it
 * @buf: the message, or NULL. The caller keeps its send handler from freeing it.
 * @timeout_ms: the time to wait from now on, and after each further try; 0 cancels
 *
 * Return: 0, or -EINVAL if @buf is not posted or was cancelled before.
 */
int ib_modify_mad(struct ib_mad_send_buf *buf, u32 timeout_ms)
{
	struct mad_send *send;
	struct mad_port *port;

	if (!buf)
		return -EINVAL;
	send = to_mad_send(buf);
	port = mad_send_agent(send)->qp->port;

	guard(spinlock_irqsave)(&port->inbox_lock);

	if (!send->posted || send->cancelled)
		return -EINVAL;

	WRITE_ONCE(send->cancelled, !timeout_ms);
	send->new_timeout_ms = timeout_ms;
	if (list_empty(&send->inbox_node))
		list_add_tail(&send->inbox_node, &port->inbox);
	mad_port_wake(port);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_modify_mad);

static bool mad_inbox_take_one(struct mad_port *port)
{
	struct mad_send *send;
	bool cancelled;
	u32 timeout_ms;

	scoped_guard(spinlock_irq, &port->inbox_lock) {
		send = list_first_entry_or_null(&port->inbox, struct mad_send, inbox_node);
		if (!send)
			return false;
		list_del_init(&send->inbox_node);
		cancelled = send->cancelled;
		timeout_ms = send->new_timeout_ms;
	}

	if (list_empty(&send->agent_node)) {
		list_add_tail(&send->agent_node, &mad_send_agent(send)->sends);
		mad_send_start(send);
	}
	if (cancelled)
		mad_send_cancel(send);
	else if (timeout_ms)
		mad_send_set_timeout(send, timeout_ms);
	return true;
}

void mad_inbox_take(struct mad_port *port)
{
	lockdep_assert_held(&port->mutex);

	while (mad_inbox_take_one(port))
		cond_resched();
}

static void mad_send_hand_back(struct mad_port *port, struct mad_send *send)
{
	struct ib_mad_send_wc wc = { .send_buf = &send->buf, .status = send->status };
	struct mad_agent *agent = mad_send_agent(send);

	list_del(&send->queue_node);
	list_del_init(&send->agent_node);
	scoped_guard(spinlock_irq, &port->inbox_lock) {
		WRITE_ONCE(send->posted, false);
		list_del_init(&send->inbox_node);
		/* An owner whose cancel succeeded does not expect a time-out. */
		if (send->cancelled && wc.status == IB_WC_RESP_TIMEOUT_ERR)
			wc.status = IB_WC_WR_FLUSH_ERR;
	}

	agent->pub.send_handler(&agent->pub, &wc);

	/* From here on the agent may be freed. */
	guard(spinlock_irq)(&port->inbox_lock);
	if (!--agent->num_sends && agent->closing)
		wake_up_all(&port->drained);
}

void mad_sends_hand_back(struct mad_port *port)
{
	struct mad_send *send;

	lockdep_assert_held(&port->mutex);

	while ((send = list_first_entry_or_null(&port->finished, struct mad_send, queue_node))) {
		mad_send_hand_back(port, send);
		cond_resched();
	}
}
