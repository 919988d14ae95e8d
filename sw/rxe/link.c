// SPDX-License-Identifier: GPL-2.0
/* The module, "rdma link add", and the tie between a device and its interface. */

#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "crc.h"
#include "net.h"
#include "transmit.h"

static LIST_HEAD(devices);	/* under the RTNL */

static struct rxe_device *device_on(const struct net_device *ndev)
{
	struct rxe_device *rxe;

	ASSERT_RTNL();
	list_for_each_entry(rxe, &devices, node)
		if (rxe->ndev == ndev)
			return rxe;
	return NULL;
}

void rxe_link_forget(struct rxe_device *rxe)
{
	ASSERT_RTNL();
	list_del_init(&rxe->node);
	rxe->ndev = NULL;
}

static int attach(struct rxe_device *rxe, struct net_device *ndev, struct net *net,
		  struct netlink_ext_ack *extack)
{
	struct rxe_net *rnet;
	int err;

	ASSERT_RTNL();
	if (ndev->reg_state != NETREG_REGISTERED || !net_eq(dev_net(ndev), net)) {
		NL_SET_ERR_MSG(extack, "The interface has gone");
		return -ENODEV;
	}
	if (device_on(ndev)) {
		NL_SET_ERR_MSG(extack, "The interface already has an rxe device");
		return -EEXIST;
	}

	rnet = rxe_net_get(net);
	if (IS_ERR(rnet)) {
		if (PTR_ERR(rnet) == -EADDRINUSE)
			NL_SET_ERR_MSG(extack, "UDP port 4791 is taken in this network namespace");
		return PTR_ERR(rnet);
	}
	rxe->net = rnet;

	err = ib_device_set_netdev(&rxe->ibdev, ndev, RXE_PORT);
	if (err)
		return err;
	rxe->ndev = ndev;
	list_add(&rxe->node, &devices);
	rxe_device_follow(rxe, ndev);
	return 0;
}

/* The RTNL cannot be held across registration, so catch up with what happened meanwhile. */
static void start_following(struct rxe_device *rxe)
{
	rtnl_lock();
	rxe->registered = true;
	if (rxe->ndev)
		rxe_device_follow(rxe, rxe->ndev);
	else
		ib_unregister_device_queued(&rxe->ibdev);
	rtnl_unlock();
}

static int add_device(const char *name, struct net_device *ndev, struct net *net,
		      struct netlink_ext_ack *extack)
{
	struct rxe_device *rxe = rxe_device_alloc(ndev);
	int err;

	if (!rxe)
		return -ENOMEM;
	ib_device_set_net(&rxe->ibdev, net);

	/* Once registered, it can be deleted at any moment. */
	get_device(&rxe->ibdev.dev);
	rtnl_lock();
	err = attach(rxe, ndev, net, extack);
	rtnl_unlock();
	if (!err)
		err = ib_register_device(&rxe->ibdev, name, NULL);
	if (err) {
		rxe_device_release(&rxe->ibdev);
		ib_dealloc_device(&rxe->ibdev);
	} else {
		start_following(rxe);
	}
	put_device(&rxe->ibdev.dev);
	return err;
}

int rxe_newlink(const char *name, struct net_device *ndev, struct netlink_ext_ack *extack)
{
	struct net *net;
	int err;

	rcu_read_lock();
	net = maybe_get_net(dev_net_rcu(ndev));
	rcu_read_unlock();
	if (!net) {
		NL_SET_ERR_MSG(extack, "The interface's namespace is being deleted");
		return -ENODEV;
	}
	err = add_device(name, ndev, net, extack);
	put_net(net);
	return err;
}

static struct rdma_link_ops link_ops = {
	.type = "rxe",
	.newlink = rxe_newlink,
};

static int interface_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct rxe_device *rxe = device_on(ndev);

	if (!rxe)
		return NOTIFY_DONE;

	switch (event) {
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEMTU:
		rxe_device_follow(rxe, ndev);
		break;
	case NETDEV_UNREGISTER:		/* also on the way to another namespace */
		rxe_link_forget(rxe);
		if (rxe->registered)
			ib_unregister_device_queued(&rxe->ibdev);
		break;
	}
	return NOTIFY_OK;
}

static struct notifier_block interface_notifier = {
	.notifier_call = interface_changed,
};

static int __init rxe_init(void)
{
	int err = rxe_net_init();

	if (err)
		return err;
	err = register_netdevice_notifier(&interface_notifier);
	if (err) {
		rxe_net_exit();
		return err;
	}
	rxe_crc_init();
	rdma_link_register(&link_ops);
	return 0;
}
module_init(rxe_init);

static void __exit rxe_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(RDMA_DRIVER_RXE);
	unregister_netdevice_notifier(&interface_notifier);
	rxe_net_exit();
	rxe_transmit_exit();
	rxe_crc_exit();
}
module_exit(rxe_exit);

MODULE_DESCRIPTION("Software RoCE v2 provider");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("rxe");
