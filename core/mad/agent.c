// SPDX-License-Identifier: GPL-2.0
/* Agents: registering them, and finding the one that a MAD is for. */
#include <linux/random.h>

#include "core/mad/mad.h"

#define VERB	"register_mad_agent"

/* Linux's limit, which leaves room for Omni-Path's versions from 0x80. */
#define MAD_MAX_CLASS_VERSION	0x82
/* The top byte of a transaction id is left to devices that share a port among functions. */
#define MAD_MAX_HI_TID		0xffffff

static bool mad_class_has_oui(u8 mgmt_class)
{
	return mgmt_class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
}

static bool mad_agent_has_class(const struct mad_agent *agent, u8 mgmt_class, const u8 *oui)
{
	const struct ib_mad_reg_req *serves = &agent->serves;

	if (serves->mgmt_class != mgmt_class)
		return false;
	return !mad_class_has_oui(mgmt_class) || !memcmp(serves->oui, oui, sizeof(serves->oui));
}

static bool mad_agent_has_method(const struct mad_agent *agent, const struct ib_mad *request)
{
	const struct ib_vendor_mad *mad = (const struct ib_vendor_mad *)request;

	return mad_agent_has_class(agent, mad->mad_hdr.mgmt_class, mad->oui) &&
	       test_bit(mad->mad_hdr.method % IB_MGMT_MAX_METHODS, agent->serves.method_mask);
}

static struct mad_agent *mad_agent_by_tid(struct mad_port *port, u32 hi_tid)
{
	struct mad_agent *agent;

	list_for_each_entry(agent, &port->agents, node)
		if (agent->pub.hi_tid == hi_tid)
			return agent;
	return NULL;
}

/* A response finds its agent by transaction id, and a request by what it asks for. */
struct mad_agent *mad_agent_find(struct mad_qp *qp, const struct ib_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;
	struct mad_agent *agent;

	lockdep_assert_held(&qp->port->mutex);

	if (ib_response_mad(hdr)) {
		agent = mad_agent_by_tid(qp->port, upper_32_bits(be64_to_cpu(hdr->tid)));
		return agent && agent->qp == qp && agent->pub.recv_handler ? agent : NULL;
	}

	list_for_each_entry(agent, &qp->port->agents, node)
		if (mad_agent_has_method(agent, mad) &&
		    agent->serves.mgmt_class_version == hdr->class_version)
			return agent;
	return NULL;
}

/* For a request that has found no agent. */
bool mad_agent_serves_other_version(struct mad_qp *qp, const struct ib_mad *mad)
{
	struct mad_agent *agent;

	lockdep_assert_held(&qp->port->mutex);

	list_for_each_entry(agent, &qp->port->agents, node)
		if (mad_agent_has_method(agent, mad))
			return true;
	return false;
}

void mad_agent_init(struct mad_agent *agent, struct mad_qp *qp, unsigned int max_sends)
{
	agent->pub.device = qp->port->device;
	agent->pub.port_num = qp->port->num;
	agent->pub.qp = qp->qp;
	agent->qp = qp;
	agent->max_sends = max_sends;
	INIT_LIST_HEAD(&agent->sends);
	INIT_LIST_HEAD(&agent->transfers);
}

static struct mad_qp *mad_qp_find(struct ib_device *device, u32 num, enum ib_qp_type type)
{
	struct mad_port *port;

	if (type != IB_QPT_SMI && type != IB_QPT_GSI)
		return ERR_PTR(ib_refuse(device, VERB, -EINVAL, "QP type %d has no MADs", type));
	if (ib_check_port(device, VERB, num))
		return ERR_PTR(-EINVAL);
	if (type == IB_QPT_SMI ? !rdma_cap_ib_smi(device, num) : !rdma_cap_ib_mad(device, num))
		return ERR_PTR(ib_refuse(device, VERB, -EPROTONOSUPPORT, "port %u has no QP%d", num,
					 type));

	port = mad_port_find(device, num);
	if (!port)
		return ERR_PTR(ib_refuse(device, VERB, -ENODEV, "port %u is not open for MADs",
					 num));
	return &port->qps[type];
}

static int mad_check_service(const struct mad_agent *agent)
{
	const struct ib_mad_reg_req *req = &agent->serves;
	struct ib_device *device = agent->pub.device;
	u8 class = req->mgmt_class;

	if (!agent->pub.recv_handler)
		return ib_refuse(device, VERB, -EINVAL, "class %#x needs a receive handler", class);
	if (!class || (class > IB_MGMT_CLASS_VENDOR_RANGE2_END && !mad_class_is_smp(class)))
		return ib_refuse(device, VERB, -EINVAL, "class %#x is reserved", class);
	if (!mad_qp_carries(agent->qp, class))
		return ib_refuse(device, VERB, -EINVAL, "class %#x does not travel on QP%u", class,
				 agent->pub.qp->qp_num);
	if (mad_class_has_oui(class) && !memchr_inv(req->oui, 0, sizeof(req->oui)))
		return ib_refuse(device, VERB, -EINVAL, "class %#x needs an OUI", class);
	if (agent->pub.rmpp_version && !ib_is_mad_class_rmpp(class))
		return ib_refuse(device, VERB, -EINVAL, "class %#x has no RMPP", class);
	return ib_check_max(device, VERB, req, mgmt_class_version, MAD_MAX_CLASS_VERSION);
}

static int mad_check_agent(const struct mad_agent *agent, bool serves)
{
	const struct ib_mad_agent *pub = &agent->pub;

	if (pub->flags & ~IB_MAD_USER_RMPP)
		return ib_refuse(pub->device, VERB, -EINVAL, "flags %#x are unknown", pub->flags);
	if (ib_check_max(pub->device, VERB, pub, rmpp_version, IB_MGMT_RMPP_VERSION))
		return -EINVAL;
	if (serves)
		return mad_check_service(agent);

	if (!pub->send_handler)
		return ib_refuse(pub->device, VERB, -EINVAL,
				 "an agent without a class needs a send handler");
	if (pub->flags & IB_MAD_USER_RMPP)
		return ib_refuse(pub->device, VERB, -EINVAL,
				 "an agent without a class cannot run RMPP itself");
	return 0;
}

static int mad_check_overlap(struct mad_port *port, const struct ib_mad_reg_req *req)
{
	struct mad_agent *other;
	unsigned long method;

	list_for_each_entry(other, &port->agents, node) {
		if (!mad_agent_has_class(other, req->mgmt_class, req->oui) ||
		    other->serves.mgmt_class_version != req->mgmt_class_version)
			continue;
		method = find_first_and_bit(other->serves.method_mask, req->method_mask,
					    IB_MGMT_MAX_METHODS);
		if (method < IB_MGMT_MAX_METHODS)
			return ib_refuse(port->device, VERB, -EINVAL,
					 "method %#lx of class %#x version %u has an agent already",
					 method, req->mgmt_class, req->mgmt_class_version);
	}
	return 0;
}

static int mad_agent_publish(struct mad_port *port, struct mad_agent *agent)
{
	int err;

	guard(mutex)(&port->mutex);

	if (port->num_agents == MAD_MAX_AGENTS)
		return ib_refuse(port->device, VERB, -ENOMEM, "port %u has its limit of %u agents",
				 port->num, MAD_MAX_AGENTS);
	err = mad_check_overlap(port, &agent->serves);
	if (err)
		return err;

	/* Random, so that late answers to an earlier agent, or an earlier boot, find nobody. */
	do {
		agent->pub.hi_tid = get_random_u32_inclusive(1, MAD_MAX_HI_TID);
	} while (mad_agent_by_tid(port, agent->pub.hi_tid));

	list_add_tail(&agent->node, &port->agents);
	port->num_agents++;
	return 0;
}

/**
 * ib_register_mad_agent() - start sending and receiving MADs on a port
 * @device: the device
 * @port_num: its port
 * @qp_type: %IB_QPT_SMI or %IB_QPT_GSI
 * @req: the requests to serve, or NULL to receive only responses. No two agents
 *	on a port can serve the same method of a class, version and OUI.
 * @rmpp_version: %IB_MGMT_RMPP_VERSION for messages longer than a MAD, or 0
 * @send_handler: may be NULL if the agent never sends
 * @recv_handler: may be NULL if it never receives; may run before this returns
 * @context: for the handlers
 * @flags: 0 or %IB_MAD_USER_RMPP
 *
 * Return: the agent, or an ERR_PTR().
 */
struct ib_mad_agent *ib_register_mad_agent(struct ib_device *device, u32 port_num,
					   enum ib_qp_type qp_type, struct ib_mad_reg_req *req,
					   u8 rmpp_version, ib_mad_send_handler send_handler,
					   ib_mad_recv_handler recv_handler, void *context,
					   u32 flags)
{
	struct mad_qp *qp = mad_qp_find(device, port_num, qp_type);
	struct mad_agent *agent;
	int err;

	if (IS_ERR(qp))
		return ERR_CAST(qp);
	agent = kzalloc(sizeof(*agent), GFP_KERNEL);
	if (!agent)
		return ERR_PTR(-ENOMEM);

	mad_agent_init(agent, qp, MAD_MAX_SENDS);
	agent->pub.context = context;
	agent->pub.send_handler = send_handler;
	agent->pub.recv_handler = recv_handler;
	agent->pub.rmpp_version = rmpp_version;
	agent->pub.flags = flags;
	if (req)
		agent->serves = *req;

	err = mad_check_agent(agent, req) ?: mad_agent_publish(qp->port, agent);
	if (err) {
		kfree(agent);
		return ERR_PTR(err);
	}
	return &agent->pub;
}
EXPORT_SYMBOL_GPL(ib_register_mad_agent);

static void mad_agent_unpublish(struct mad_port *port, struct mad_agent *agent)
{
	struct mad_send *send;

	guard(mutex)(&port->mutex);

	list_del(&agent->node);
	port->num_agents--;
	mad_reassembly_flush(agent);

	scoped_guard(spinlock_irq, &port->inbox_lock)
		agent->closing = true;
	mad_inbox_take(port);
	list_for_each_entry(send, &agent->sends, agent_node)
		mad_send_cancel(send);
}

static bool mad_agent_drained(struct mad_port *port, struct mad_agent *agent)
{
	guard(spinlock_irq)(&port->inbox_lock);
	return !agent->num_sends;
}

/**
 * ib_unregister_mad_agent() - stop an agent, and free it
 * @pub: the agent
 *
 * Its sends are cancelled and their handlers run. None of its handlers is
 * running, or will run, once this has returned.
 */
void ib_unregister_mad_agent(struct ib_mad_agent *pub)
{
	struct mad_agent *agent = to_mad_agent(pub);
	struct mad_port *port = agent->qp->port;

	mad_agent_unpublish(port, agent);
	mad_port_wake(port);
	wait_event(port->drained, mad_agent_drained(port, agent));
	kfree(agent);
}
EXPORT_SYMBOL_GPL(ib_unregister_mad_agent);

void ib_mad_count_overflow(struct ib_mad_agent *agent)
{
	mad_count(to_mad_agent(agent)->qp->port, MAD_NO_RESOURCES);
}
EXPORT_SYMBOL_NS_GPL(ib_mad_count_overflow, IB_CORE_PRIVATE);

void ib_mad_count_unwanted(struct ib_mad_agent *agent)
{
	mad_count(to_mad_agent(agent)->qp->port, MAD_UNSOLICITED);
}
EXPORT_SYMBOL_NS_GPL(ib_mad_count_unwanted, IB_CORE_PRIVATE);
