// SPDX-License-Identifier: GPL-2.0
/* A client that posts one receive on each device, and logs what becomes of it. */

#include <linux/module.h>
#include <rdma/ib_verbs.h>

static struct ib_client probe_client;

static void receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	ibdev_info(cq->device, "probe: %s\n", ib_wc_status_msg(wc->status));
}

static int post_and_drain(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = rdma_start_port(qp->device),
	};
	struct ib_cqe cqe = { .done = receive_done };
	struct ib_recv_wr request = { .wr_cqe = &cqe };
	int err;

	err = ib_modify_qp(qp, &attr,
			   IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS) ?:
	      ib_post_recv(qp, &request, NULL);
	/* Every handler has run by the time that this returns. */
	if (!err)
		ib_drain_qp(qp);
	return err;
}

static int probe(struct ib_pd *pd)
{
	/* Draining takes one more request in each queue. */
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.cap = { .max_send_wr = 1, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ib_cq *cq = ib_alloc_cq(pd->device, NULL, 3, 0, IB_POLL_WORKQUEUE);
	struct ib_qp *qp;
	int err;

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	qp = ib_create_qp(pd, &attr);
	err = PTR_ERR_OR_ZERO(qp);
	if (!err) {
		err = post_and_drain(qp);
		ib_destroy_qp(qp);
	}
	ib_free_cq(cq);
	return err;
}

static int probe_add(struct ib_device *device)
{
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	err = probe(pd);
	if (err)
		ib_dealloc_pd(pd);
	else
		ib_set_client_data(device, &probe_client, pd);
	return err;
}

static void probe_remove(struct ib_device *device, void *pd)
{
	ib_dealloc_pd(pd);
}

static struct ib_client probe_client = {
	.name = KBUILD_MODNAME,
	.add = probe_add,
	.remove = probe_remove,
};
module_driver(probe_client, ib_register_client, ib_unregister_client);

MODULE_DESCRIPTION("Example of an RDMA client");
MODULE_LICENSE("GPL");
