// SPDX-License-Identifier: GPL-2.0
/* Taking MADs to the firmware's agents, and its traps to the subnet manager. */
#include <linux/bitfield.h>

#include "device.h"

#define CLASS_MELLANOX_1	0x09
#define CLASS_MELLANOX_2	0x0a

#define NOT_OURS	IB_MAD_RESULT_SUCCESS
#define CONSUMED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED)
#define ANSWERED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY)

static bool is_smp(const struct ib_mad_hdr *hdr)
{
	return hdr->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool is_for_firmware(const struct ib_mad_hdr *hdr)
{
	bool get_or_set = hdr->method == IB_MGMT_METHOD_GET || hdr->method == IB_MGMT_METHOD_SET;

	switch (hdr->mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		/* SMInfo is for a subnet manager that runs here. */
		return hdr->attr_id != IB_SMP_ATTR_SM_INFO &&
		       (get_or_set || hdr->method == IB_MGMT_METHOD_TRAP_REPRESS);
	case IB_MGMT_CLASS_PERF_MGMT:
	case IB_MGMT_CLASS_CONG_MGMT:
	case CLASS_MELLANOX_1:
	case CLASS_MELLANOX_2:
		return get_or_set;
	default:
		return false;
	}
}

static void free_trap(struct ib_mad_send_buf *buf)
{
	if (!IS_ERR(buf->ah))
		rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
}

static void trap_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	free_trap(wc->send_buf);
}

/* The firmware repeats a trap until it is repressed, so one that cannot be sent is dropped. */
static void forward_trap(struct mlx4_ib_port *port, const struct ib_mad *trap)
{
	u32 manager = READ_ONCE(port->subnet.manager);
	struct rdma_ah_attr address = {
		.type = RDMA_AH_ATTR_TYPE_IB,
		.port_num = port->num,
		.sl = FIELD_GET(MANAGER_SL, manager),
		.ib.dlid = FIELD_GET(MANAGER_LID, manager),
	};
	u32 qpn = is_smp(&trap->mad_hdr) ? 0 : 1;
	struct ib_mad_send_buf *buf;
	struct ib_mad_agent *agent;

	guard(mutex)(&port->subnet.agents_lock);

	agent = port->subnet.agents[qpn];
	if (!agent || !address.ib.dlid)
		return;
	buf = ib_create_send_mad(agent, qpn, 0, false, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return;

	*(struct ib_mad *)buf->mad = *trap;
	buf->ah = rdma_create_ah(agent->qp->pd, &address, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(buf->ah) || ib_post_send_mad(buf, NULL))
		free_trap(buf);
}

static void finish_smp(struct mlx4_ib_port *port, const struct ib_smp *request,
		       struct ib_smp *answer)
{
	struct mlx4_ib_device *dev = port->dev;
	bool accepted = !(answer->status & ~IB_SMP_DIRECTION);

	if (accepted && request->method == IB_MGMT_METHOD_SET)
		mlx4_ib_subnet_snoop(port, request, answer);

	/* The firmware knows only the description that it was made with. */
	if (accepted && request->attr_id == IB_SMP_ATTR_NODE_DESC) {
		guard(mutex)(&dev->desc_lock);
		memcpy(answer->data, dev->desc, sizeof(dev->desc));
	}
	if (request->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		answer->status |= IB_SMP_DIRECTION;
}

int mlx4_ib_process_mad(struct ib_device *ibdev, int flags, u32 num, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out)
{
	struct mlx4_ib_port *port = to_mlx4_port(ibdev, num);
	const struct ib_mad_hdr *hdr = &in->mad_hdr;

	if (port->ethernet)
		return mlx4_ib_counters_agent(port, in, out);

	/* No port has LID 0: the firmware has put this one into our receive queue itself. */
	if (hdr->method == IB_MGMT_METHOD_TRAP && wc && !wc->slid) {
		forward_trap(port, in);
		return CONSUMED;
	}
	if (!is_for_firmware(hdr))
		return NOT_OURS;
	if (mlx4_ib_fw_mad(port, flags, wc, grh, in, out))
		return IB_MAD_RESULT_FAILURE;
	if (hdr->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return CONSUMED;

	if (is_smp(hdr))
		finish_smp(port, (const struct ib_smp *)in, (struct ib_smp *)out);
	return ANSWERED;
}

/* Returns the agent that it replaces. */
static struct ib_mad_agent *replace_agent(struct mlx4_ib_port *port, int qpn,
					  struct ib_mad_agent *agent)
{
	guard(mutex)(&port->subnet.agents_lock);

	swap(port->subnet.agents[qpn], agent);
	return agent;
}

static void remove_agents(struct ib_device *ibdev, void *unused)
{
	struct mlx4_ib_port *port;

	mlx4_ib_for_each_port(to_mlx4_device(ibdev), port) {
		for (int qpn = 0; qpn < ARRAY_SIZE(port->subnet.agents); qpn++) {
			struct ib_mad_agent *agent = replace_agent(port, qpn, NULL);

			if (agent)
				ib_unregister_mad_agent(agent);
		}
	}
}

static int add_agent(struct mlx4_ib_port *port, int qpn)
{
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(&port->dev->ib, port->num, qpn ? IB_QPT_GSI : IB_QPT_SMI,
				      NULL, 0, trap_sent, NULL, NULL, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	replace_agent(port, qpn, agent);
	return 0;
}

static int add_agents(struct ib_device *ibdev)
{
	struct mlx4_ib_port *port;

	if (ibdev->ops.process_mad != mlx4_ib_process_mad)
		return -EOPNOTSUPP;

	mlx4_ib_for_each_port(to_mlx4_device(ibdev), port) {
		int err = port->ethernet ? 0 : add_agent(port, 0) ?: add_agent(port, 1);

		if (err) {
			remove_agents(ibdev, NULL);
			return err;
		}
	}
	return 0;
}

/* A client, since QP0 and QP1 also go and come when the device moves to another namespace. */
struct ib_client mlx4_ib_trap_client = {
	.name = "mlx4_traps",
	.add = add_agents,
	.remove = remove_agents,
};
