// SPDX-License-Identifier: GPL-2.0
/*
 * Every kind of verb of a kernel consumer, between QPs of one port, on either stack.
 * Loading the module runs them. Each step adds its name to the parameter "steps", and
 * marks its start in the model's trace by setting the limit of an idle SRQ.
 */
#include <linux/kthread.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>

#include "script.h"

static unsigned int port, gid_index;
module_param(port, uint, 0);
module_param(gid_index, uint, 0);

static char steps[PAGE_SIZE - 1];
module_param_string(steps, steps, sizeof(steps), 0444);

static struct ib_device *adapter;
static DECLARE_COMPLETION(ended);
static bool passed;

void check(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	pr_err("kernel_verbs: %s:%d: %s\n", kbasename(file), line, text);
	kthread_complete_and_exit(&ended, 0);
}

void step(struct script *script, const char *group, const char *name)
{
	struct ib_srq_attr attr = { .srq_limit = ++script->steps };
	size_t used = strlen(steps);

	scnprintf(steps + used, sizeof(steps) - used, "> %s/%s\n", group, name);
	CHECK(!ib_modify_srq(script->marker, &attr, IB_SRQ_LIMIT));
}

static void look_around(struct script *script)
{
	struct rdma_ah_attr *here = &script->here;
	struct ib_port_attr attr;
	union ib_gid gid;

	step(script, "device", "query-port");
	CHECK(!ib_query_port(adapter, port, &attr));
	CHECK(!rdma_query_gid(adapter, port, gid_index, &gid));
	here->type = rdma_ah_find_type(adapter, port);
	rdma_ah_set_port_num(here, port);
	rdma_ah_set_sl(here, 3);
	rdma_ah_set_static_rate(here, IB_RATE_10_GBPS);
	if (script->infiniband)
		rdma_ah_set_dlid(here, attr.lid);
	else
		rdma_ah_set_grh(here, &gid, 0x54321, gid_index, 33, 0x48);
}

/* A consumer that makes its own address handles has to know the MAC address. */
static void find_own_mac(struct script *script)
{
	const struct ib_gid_attr *gid = MADE(rdma_get_gid_attr(adapter, port, gid_index));
	u16 vlan;

	CHECK(!rdma_read_gid_l2_fields(gid, &vlan, script->here.roce.dmac));
	rdma_put_gid_attr(gid);
}

static void run_port_changes(struct script *script)
{
	struct ib_port_modify set = { .set_port_cap_mask = IB_UVERBS_PCF_DEVICE_MGMT_SUP };
	struct ib_port_modify clear = { .clr_port_cap_mask = IB_UVERBS_PCF_DEVICE_MGMT_SUP };
	struct ib_device_modify description = { .node_desc = "under comparison" };
	struct ib_port_attr attr;

	step(script, "device", "modify-port");
	CHECK(!ib_modify_port(adapter, port, 0, &set) && !ib_query_port(adapter, port, &attr));
	CHECK(attr.port_cap_flags & IB_UVERBS_PCF_DEVICE_MGMT_SUP);
	CHECK(!ib_modify_port(adapter, port, 0, &clear) && !ib_query_port(adapter, port, &attr));
	CHECK(!(attr.port_cap_flags & IB_UVERBS_PCF_DEVICE_MGMT_SUP));
	step(script, "device", "describe");
	CHECK(!ib_modify_device(adapter, IB_DEVICE_MODIFY_NODE_DESC, &description));
}

static void run_completion_queues(struct script *script)
{
	struct ib_cq_init_attr attr = { .cqe = 100, .comp_vector = adapter->num_comp_vectors - 1 };
	struct ib_cq *cq;

	step(script, "cq", "create");
	cq = MADE(ib_create_cq(adapter, NULL, NULL, NULL, &attr));
	step(script, "cq", "moderate");
	CHECK(!rdma_set_cq_moderation(cq, 12, 34));
	step(script, "cq", "resize");
	CHECK(!ib_resize_cq(cq, 1000) && cq->cqe >= 1000);
	step(script, "cq", "arm");
	CHECK(!ib_req_notify_cq(cq, IB_CQ_SOLICITED) && !ib_req_notify_cq(cq, IB_CQ_NEXT_COMP));
	step(script, "cq", "destroy");
	ib_destroy_cq(cq);
}

static void run_queue_sizes(struct script *script)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
	static const struct ib_qp_cap caps[] = {
		{ 1, 1, 1, 1 }, { 16, 48, 2, 30 }, { 500, 1, 30, 1 }, { 15, 600, 4, 5 },
		{ 16, 1, 5, 1 },
	};

	step(script, "qp", "each-size");
	for (int i = 0; i < ARRAY_SIZE(types) * ARRAY_SIZE(caps); i++) {
		struct ib_qp_init_attr init = {
			.send_cq = script->send_cq, .recv_cq = script->send_cq,
			.cap = caps[i % ARRAY_SIZE(caps)], .qp_type = types[i / ARRAY_SIZE(caps)],
		};
		struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .port_num = port };
		int mask = init.qp_type == IB_QPT_UD ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS;
		struct ib_qp *qp = MADE(ib_create_qp(script->pd, &init));

		CHECK(!ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | mask));
		CHECK(!ib_destroy_qp(qp));
	}
}

static int run(void *unused)
{
	struct ib_srq_init_attr marker = { .attr = { .max_wr = 255, .max_sge = 1 } };
	struct script script = { .device = adapter, .port = port };

	CHECK(adapter && rdma_is_port_valid(adapter, port));
	script.infiniband = rdma_protocol_ib(adapter, port);
	script.buffer = (u8 *)__get_free_pages(GFP_KERNEL, get_order(BUFFER_SIZE));
	CHECK(script.buffer);
	for (int i = 0; i < BUFFER_SIZE; i++)
		script.buffer[i] = i % 251;
	script.dma = ib_dma_map_single(adapter, script.buffer, BUFFER_SIZE, DMA_BIDIRECTIONAL);
	CHECK(!ib_dma_mapping_error(adapter, script.dma));
	script.pd = MADE(ib_alloc_pd(adapter, IB_PD_UNSAFE_GLOBAL_RKEY));
	script.marker = MADE(ib_create_srq(script.pd, &marker));
	script.send_cq = MADE(ib_alloc_cq(adapter, NULL, 30, 0, IB_POLL_DIRECT));
	script.receive_cq = MADE(ib_alloc_cq(adapter, NULL, 70, 0, IB_POLL_DIRECT));

	look_around(&script);
	if (script.infiniband)
		run_port_changes(&script);
	else
		find_own_mac(&script);
	run_completion_queues(&script);
	run_queue_sizes(&script);
	run_connections(&script);
	run_datagrams(&script);
	run_mads(&script);

	step(&script, "context", "close");
	ib_free_cq(script.receive_cq);
	ib_free_cq(script.send_cq);
	ib_destroy_srq(script.marker);
	ib_dealloc_pd(script.pd);
	ib_dma_unmap_single(adapter, script.dma, BUFFER_SIZE, DMA_BIDIRECTIONAL);
	free_pages((unsigned long)script.buffer, get_order(BUFFER_SIZE));
	passed = true;
	kthread_complete_and_exit(&ended, 0);
}

static int add_device(struct ib_device *device)
{
	adapter = device;
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

static int __init kernel_verbs_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	if (!IS_ERR(kthread_run(run, NULL, KBUILD_MODNAME)))
		wait_for_completion(&ended);
	ib_unregister_client(&client);
	return passed ? 0 : -EIO;
}

static void __exit kernel_verbs_exit(void)
{
}

module_init(kernel_verbs_init);
module_exit(kernel_verbs_exit);
MODULE_DESCRIPTION("Kernel verbs for the comparison of mlx4 providers");
MODULE_LICENSE("GPL");
