// SPDX-License-Identifier: GPL-2.0
/*
 * objects PORT
 *
 * Makes one of each object, and names the first step that fails. It frees
 * nothing, and leaves that to the kernel.
 */

#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

static void step(const char *name, int worked)
{
	if (worked)
		return;
	printf("%s failed\n", name);
	exit(1);
}

static void make_ready(struct ibv_qp *qp, int port)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = port, .qkey = 1 };
	struct ibv_qp_init_attr init;

	step("INIT", !ibv_modify_qp(qp, &attr,
				    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	step("RTR", !ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	step("RTS", !ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	step("ibv_query_qp", !ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
}

int main(int argc, char **argv)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_UD, .cap = { 8, 0, 1, 0, 0 } };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 8, .max_sge = 1 } };
	union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 0x42 } };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	static char memory[20000];
	struct ibv_pd *pd;
	struct ibv_qp *qp;

	step("usage", argc == 2 && devices && *devices);
	context = ibv_open_device(*devices);
	step("ibv_open_device", !!context);
	pd = ibv_alloc_pd(context);
	step("ibv_alloc_pd", !!pd);
	step("ibv_reg_mr", !!ibv_reg_mr(pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE));
	init.send_cq = ibv_create_cq(context, 16, NULL, NULL, 0);
	init.recv_cq = init.send_cq;
	step("ibv_create_cq", !!init.send_cq);
	step("ibv_resize_cq", !ibv_resize_cq(init.send_cq, 500));
	init.srq = ibv_create_srq(pd, &srq);
	step("ibv_create_srq", !!init.srq);
	srq.attr.srq_limit = 1;
	step("ibv_modify_srq", !ibv_modify_srq(init.srq, &srq.attr, IBV_SRQ_LIMIT));
	qp = ibv_create_qp(pd, &init);
	step("ibv_create_qp", !!qp);
	make_ready(qp, atoi(argv[1]));
	step("ibv_attach_mcast", !ibv_attach_mcast(qp, &group, 0xc042));
	puts("all made");
	return 0;
}
