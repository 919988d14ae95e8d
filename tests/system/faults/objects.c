// SPDX-License-Identifier: GPL-2.0

#include <sys/mman.h>
#include <unistd.h>

#include "objects.h"

#define GROUP_LID	0xc042

static const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 0x42 } };

void await_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		usleep(1000);
	must(count == 1 && wc.status == IBV_WC_SUCCESS);
}

static struct ibv_qp *make_qp(struct objects *o, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = o->cq, .recv_cq = o->cq, .srq = srq, .qp_type = type, .sq_sig_all = 1,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 2, 2, 32 },
	};
	struct ibv_qp *qp = ibv_create_qp(o->pd, &init);

	must(qp);
	return qp;
}

static void make_ready(struct ibv_qp *qp, const struct ibv_ah_attr *path, uint32_t peer)
{
	struct ibv_qp_attr attr = {
		.port_num = 1, .qkey = QKEY, .qp_access_flags = REMOTE_ACCESS, .ah_attr = *path,
		.path_mtu = IBV_MTU_1024, .dest_qp_num = peer, .max_dest_rd_atomic = 4,
		.max_rd_atomic = 4, .min_rnr_timer = 12, .timeout = 18, .retry_cnt = 7,
		.rnr_retry = 6,
	};
	int masks[] = { IBV_QP_PORT | IBV_QP_PKEY_INDEX, 0, IBV_QP_SQ_PSN };
	struct ibv_qp_init_attr init;

	if (qp->qp_type == IBV_QPT_UD) {
		masks[0] |= IBV_QP_QKEY;
	} else {
		masks[0] |= IBV_QP_ACCESS_FLAGS;
		masks[1] |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		masks[2] |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			    IBV_QP_MAX_QP_RD_ATOMIC;
	}
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state - IBV_QPS_INIT]));
	must(!ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
}

/* What iWARP lacks. */
static void make_infiniband_objects(struct objects *o, int gid_index)
{
	struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.sgid_index = gid_index };
	struct ibv_srq_attr limit = { .srq_limit = 1 };

	must(!ibv_query_gid(o->context, 1, gid_index, &path.grh.dgid));
	must(!ibv_resize_cq(o->cq, 500));
	must(!ibv_modify_srq(o->srq, &limit, IBV_SRQ_LIMIT) && !ibv_query_srq(o->srq, &limit));
	o->ah = ibv_create_ah(o->pd, &path);
	must(o->ah);
	o->ud = make_qp(o, IBV_QPT_UD, NULL);
	make_ready(o->ud, &path, 0);
	must(!ibv_attach_mcast(o->ud, &group, GROUP_LID));
	make_ready(o->rc[0], &path, o->rc[1]->qp_num);
	make_ready(o->rc[1], &path, o->rc[0]->qp_num);
}

void objects_make(struct objects *o, int gid_index)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = QUEUE_DEPTH, .max_sge = 2 } };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	must(devices && *devices);
	*o = (struct objects) { .context = ibv_open_device(*devices) };
	must(o->context);
	must(!ibv_query_device(o->context, &device) && !ibv_query_port(o->context, 1, &port));
	o->pd = ibv_alloc_pd(o->context);
	must(o->pd);
	o->channel = ibv_create_comp_channel(o->context);
	must(o->channel);
	o->cq = ibv_create_cq(o->context, 4 * QUEUE_DEPTH, NULL, o->channel, 0);
	must(o->cq);
	must(!ibv_req_notify_cq(o->cq, 1));

	o->region = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);
	must(o->region != MAP_FAILED);
	o->region += PAGE;
	o->mr = ibv_reg_mr(o->pd, o->region, PAGE, REGION_ACCESS);
	must(o->mr);
	if (device.device_cap_flags & IBV_DEVICE_MEM_WINDOW && device.max_mw) {
		o->mw = ibv_alloc_mw(o->pd, IBV_MW_TYPE_1);
		must(o->mw);
	}
	if (device.max_srq) {
		o->srq = ibv_create_srq(o->pd, &srq);
		must(o->srq);
	}
	o->rc[0] = make_qp(o, IBV_QPT_RC, NULL);
	o->rc[1] = make_qp(o, IBV_QPT_RC, o->srq);
	if (o->context->device->transport_type == IBV_TRANSPORT_IB)
		make_infiniband_objects(o, gid_index);
}

void objects_destroy(struct objects *o)
{
	if (o->ud) {
		must(!ibv_detach_mcast(o->ud, &group, GROUP_LID));
		must(!ibv_destroy_qp(o->ud) && !ibv_destroy_ah(o->ah));
	}
	must(!ibv_destroy_qp(o->rc[0]) && !ibv_destroy_qp(o->rc[1]));
	must(!o->srq || !ibv_destroy_srq(o->srq));
	must(!o->mw || !ibv_dealloc_mw(o->mw));
	must(!ibv_dereg_mr(o->mr) && !ibv_destroy_cq(o->cq) && !ibv_dealloc_pd(o->pd));
	must(!ibv_destroy_comp_channel(o->channel) && !ibv_close_device(o->context));
}
