// SPDX-License-Identifier: GPL-2.0
/* The CM as a client of the core: an agent on each port that has QP1, and sending through it. */
#include <linux/module.h>

#include "cm.h"

#define IBCM_PEER_QPN	1

static struct ib_client ibcm_client;

/* Makes reading a device's client data and taking a reference on it one step. */
static DEFINE_MUTEX(ibcm_client_data_lock);

/* Returns a reference, or NULL. */
struct ibcm_device *ibcm_device_get(struct ib_device *ib)
{
	struct ibcm_device *dev;

	guard(mutex)(&ibcm_client_data_lock);
	dev = ib_get_client_data(ib, &ibcm_client);
	if (dev)
		kref_get(&dev->ref);
	return dev;
}

static void ibcm_device_free(struct kref *ref)
{
	struct ibcm_device *dev = container_of(ref, struct ibcm_device, ref);

	put_device(&dev->ib->dev);
	mutex_destroy(&dev->lock);
	kfree(dev);
}

void ibcm_device_put(struct ibcm_device *dev)
{
	kref_put(&dev->ref, ibcm_device_free);
}

/* For a new exchange. The upper half brings a peer's "unsupported" back to our agent. */
__be64 ibcm_new_tid(struct ibcm_conn *conn)
{
	struct ib_mad_agent *agent;

	lockdep_assert_held(&conn->lock);
	guard(rwsem_read)(&conn->dev->agents_lock);
	agent = conn->dev->ports[conn->path.ah.port_num].agent;
	return cpu_to_be64((u64)(agent ? agent->hi_tid : 0) << 32 | be32_to_cpu(conn->id.local_id));
}

static void ibcm_free_send(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
}

/* Sends a copy of @mad, once. Nobody hears what becomes of it. */
int ibcm_post(struct ibcm_device *dev, struct ibcm_path *to, const struct ib_mad *mad)
{
	struct ibcm_port *port = &dev->ports[to->ah.port_num];
	struct ib_mad_send_buf *buf;
	int err;

	guard(rwsem_read)(&dev->agents_lock);
	if (!port->agent)
		return -ENODEV;

	buf = ib_create_send_mad(port->agent, IBCM_PEER_QPN, to->pkey_index, false, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	memcpy(buf->mad, mad, sizeof(*mad));

	buf->ah = rdma_create_ah(port->agent->qp->pd, &to->ah, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(buf->ah)) {
		err = PTR_ERR(buf->ah);
		ib_free_send_mad(buf);
		return err;
	}

	err = ib_post_send_mad(buf, NULL);
	if (err)
		ibcm_free_send(buf);
	else
		ibcm_count(port, IBCM_TX_MSGS, ibcm_type_of(mad));
	return err;
}

static void ibcm_mad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *send_wc)
{
	ibcm_free_send(send_wc->send_buf);
}

static void ibcm_mad_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			      struct ib_mad_recv_wc *recv_wc)
{
	ibcm_receive(agent->context, recv_wc);
	ib_free_recv_mad(recv_wc);
}

static void ibcm_close_agent(struct ibcm_port *port)
{
	struct ib_mad_agent *agent = port->agent;

	scoped_guard(rwsem_write, &port->dev->agents_lock)
		port->agent = NULL;
	ib_unregister_mad_agent(agent);
}

static int ibcm_open_port(struct ibcm_port *port)
{
	struct ib_port_modify announce = { .set_port_cap_mask = IB_PORT_CM_SUP };
	struct ib_mad_reg_req serves = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = IBCM_CLASS_VERSION,
		.method_mask = { BIT(IB_MGMT_METHOD_SEND) },
	};
	struct ib_device *ib = port->dev->ib;
	struct ib_mad_agent *agent;
	int err;

	agent = ib_register_mad_agent(ib, port->num, IB_QPT_GSI, &serves, 0, ibcm_mad_sent,
				      ibcm_mad_received, port, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	scoped_guard(rwsem_write, &port->dev->agents_lock)
		port->agent = agent;

	err = ibcm_counters_add(port);
	if (err)
		goto close_agent;
	err = ib_modify_port(ib, port->num, 0, &announce);
	if (err)
		goto remove_counters;
	return 0;

remove_counters:
	ibcm_counters_remove(port);
close_agent:
	ibcm_close_agent(port);
	return err;
}

static void ibcm_close_port(struct ibcm_port *port)
{
	struct ib_port_modify retract = { .clr_port_cap_mask = IB_PORT_CM_SUP };

	ib_modify_port(port->dev->ib, port->num, 0, &retract);
	ibcm_counters_remove(port);
	ibcm_close_agent(port);
}

static struct ibcm_conn *ibcm_take_conn(struct ibcm_device *dev)
{
	struct ibcm_conn *conn;

	guard(mutex)(&dev->lock);
	conn = list_first_entry_or_null(&dev->conns, struct ibcm_conn, dev_entry);
	if (conn) {
		list_del_init(&conn->dev_entry);
		kref_get(&conn->ref);
	}
	return conn;
}

static void ibcm_remove_device(struct ib_device *ib, void *client_data)
{
	struct ibcm_device *dev = client_data;
	struct ibcm_conn *conn;
	u32 num;

	scoped_guard(mutex, &dev->lock)
		WRITE_ONCE(dev->gone, true);

	rdma_for_each_port(ib, num) {
		if (dev->ports[num].agent)
			ibcm_close_port(&dev->ports[num]);
	}
	while ((conn = ibcm_take_conn(dev))) {
		ibcm_conn_cut_off(conn);
		ibcm_conn_put(conn);
	}

	scoped_guard(mutex, &ibcm_client_data_lock)
		ib_set_client_data(ib, &ibcm_client, NULL);
	ibcm_device_put(dev);
}

static int ibcm_add_device(struct ib_device *ib)
{
	struct ibcm_device *dev;
	int err = -EOPNOTSUPP;
	u32 num;

	dev = kzalloc(struct_size(dev, ports, rdma_end_port(ib) + 1), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	get_device(&ib->dev);
	dev->ib = ib;
	kref_init(&dev->ref);
	init_rwsem(&dev->agents_lock);
	mutex_init(&dev->lock);
	INIT_LIST_HEAD(&dev->conns);
	ib_set_client_data(ib, &ibcm_client, dev);

	rdma_for_each_port(ib, num) {
		if (!rdma_cap_ib_cm(ib, num))
			continue;
		dev->ports[num].dev = dev;
		dev->ports[num].num = num;
		err = ibcm_open_port(&dev->ports[num]);
		if (err)
			break;
	}
	if (err)
		ibcm_remove_device(ib, dev);
	return err;
}

static struct ib_client ibcm_client = {
	.name = "cm",
	.add = ibcm_add_device,
	.remove = ibcm_remove_device,
};

static int __init ibcm_init(void)
{
	int err = ibcm_conns_init();

	if (err)
		return err;
	ibcm_counters_init();
	err = ib_register_client(&ibcm_client);
	if (err)
		ibcm_conns_exit();
	return err;
}

/* Built in, this comes before rdma_cm and any consumer; see rdma_cm_init(). */
fs_initcall_sync(ibcm_init);

static void __exit ibcm_exit(void)
{
	ib_unregister_client(&ibcm_client);
	ibcm_conns_exit();
}
module_exit(ibcm_exit);

MODULE_DESCRIPTION("InfiniBand communication manager");
MODULE_LICENSE("GPL");
