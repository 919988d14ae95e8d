// SPDX-License-Identifier: GPL-2.0
/* MADs on QP0 and QP1, whose headers the provider builds. */
#include <linux/delay.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>

#include "script.h"

/* Of the first vendor range: no agent of the port's serves it. */
#define VENDOR_CLASS	0x0b
#define OTHER_LID	0x123

static DECLARE_COMPLETION(sent);
static DECLARE_COMPLETION(received);
static enum ib_wc_status send_status;

static void on_send(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	send_status = wc->status;
	complete(&sent);
}

static void on_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		       struct ib_mad_recv_wc *wc)
{
	ib_free_recv_mad(wc);
	complete(&received);
}

static void send_mad(struct ib_mad_agent *agent, struct rdma_ah_attr attr, u8 class,
		     bool comes_back)
{
	struct ib_mad_send_buf *buffer;
	struct ib_smp *mad;

	buffer = MADE(ib_create_send_mad(agent, class == VENDOR_CLASS, 0, 0, IB_MGMT_MAD_HDR,
					 IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION));
	buffer->ah = MADE(rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE));
	mad = buffer->mad;
	mad->base_version = IB_MGMT_BASE_VERSION;
	mad->mgmt_class = class;
	mad->class_version = 1;
	mad->method = IB_MGMT_METHOD_GET;
	mad->attr_id = IB_SMP_ATTR_NODE_INFO;
	if (class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		mad->hop_cnt = 1;
		mad->initial_path[1] = agent->port_num;
		mad->dr_slid = IB_LID_PERMISSIVE;
		mad->dr_dlid = IB_LID_PERMISSIVE;
	}
	CHECK(!ib_post_send_mad(buffer, NULL));
	CHECK(wait_for_completion_timeout(&sent, PATIENCE) && send_status == IB_WC_SUCCESS);
	CHECK(!comes_back || wait_for_completion_timeout(&received, PATIENCE));
	rdma_destroy_ah(buffer->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buffer);
	/*
	 * Let the MAD layer arm its CQ again within this step. A busy host could take away
	 * the whole of a single sleep.
	 */
	for (int i = 0; i < 10; i++)
		usleep_range(2000, 3000);
}

static void run_subnet_mads(struct script *script)
{
	struct rdma_ah_attr attr = script->here;
	struct ib_mad_agent *agent;

	agent = MADE(ib_register_mad_agent(script->device, script->port, IB_QPT_SMI, NULL, 0,
					   on_send, on_receive, NULL, 0));
	step(script, "qp0", "lid-routed");
	rdma_ah_set_sl(&attr, 0);
	rdma_ah_set_dlid(&attr, OTHER_LID);
	send_mad(agent, attr, IB_MGMT_CLASS_SUBN_LID_ROUTED, false);
	step(script, "qp0", "directed");
	rdma_ah_set_dlid(&attr, be16_to_cpu(IB_LID_PERMISSIVE));
	send_mad(agent, attr, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, false);
	ib_unregister_mad_agent(agent);
}

void run_mads(struct script *script)
{
	struct ib_mad_reg_req serves = { .mgmt_class = VENDOR_CLASS, .mgmt_class_version = 1 };
	struct rdma_ah_attr attr = script->here;
	struct ib_mad_agent *agent;
	union ib_gid gid;

	if (script->infiniband)
		run_subnet_mads(script);
	set_bit(IB_MGMT_METHOD_GET, serves.method_mask);
	agent = MADE(ib_register_mad_agent(script->device, script->port, IB_QPT_GSI, &serves, 0,
					   on_send, on_receive, NULL, 0));
	step(script, "qp1", "to-own-port");
	send_mad(agent, attr, VENDOR_CLASS, true);
	if (script->infiniband) {
		step(script, "qp1", "global");
		CHECK(!rdma_query_gid(script->device, script->port, 0, &gid));
		rdma_ah_set_grh(&attr, &gid, 0x54321, 0, 33, 0x48);
		send_mad(agent, attr, VENDOR_CLASS, true);
		rdma_ah_set_dlid(&attr, OTHER_LID);
	} else {
		attr.roce.dmac[4]++;
	}
	step(script, "qp1", "to-other-port");
	send_mad(agent, attr, VENDOR_CLASS, false);
	ib_unregister_mad_agent(agent);
}
