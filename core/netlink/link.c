// SPDX-License-Identifier: GPL-2.0
/* "rdma link add" and "rdma link delete": software devices on network interfaces. */
#include "core/netlink/netlink.h"

/* Held across newlink, which keeps the provider loaded and lets it check for a twin. */
static DEFINE_MUTEX(link_lock);
static LIST_HEAD(link_providers);

void rdma_link_register(struct rdma_link_ops *ops)
{
	guard(mutex)(&link_lock);
	list_add_tail(&ops->list, &link_providers);
}
EXPORT_SYMBOL_GPL(rdma_link_register);

void rdma_link_unregister(struct rdma_link_ops *ops)
{
	guard(mutex)(&link_lock);
	list_del(&ops->list);
}
EXPORT_SYMBOL_GPL(rdma_link_unregister);

static int offer_interface(struct ib_nl_request *request, const char *type, const char *name,
			   struct net_device *ndev)
{
	struct rdma_link_ops *ops;

	guard(mutex)(&link_lock);

	list_for_each_entry(ops, &link_providers, list) {
		if (!strcmp(ops->type, type))
			return ops->newlink(name, ndev, request->extack);
	}
	return 1;
}

/* Returns 1 if no provider has @type. */
static int try_newlink(struct ib_nl_request *request, const char *type, const char *name)
{
	struct net_device *ndev;
	int err;

	ndev = dev_get_by_name(request->net, nla_data(request->attrs[RDMA_NLDEV_ATTR_NDEV_NAME]));
	if (!ndev)
		return ib_nl_refuse(request, -ENODEV, "this namespace has no such interface");
	err = offer_interface(request, type, name, ndev);
	dev_put(ndev);
	return err;
}

int ib_nl_link_add(struct ib_nl_request *request)
{
	const char *type, *name;
	int err;

	name = ib_nl_get_name(request);
	if (IS_ERR(name))
		return PTR_ERR(name);
	type = ib_nl_get_word(request, RDMA_NLDEV_ATTR_LINK_TYPE);
	if (IS_ERR(type))
		return PTR_ERR(type);
	if (ib_nl_need(request, RDMA_NLDEV_ATTR_NDEV_NAME))
		return -EINVAL;

	err = try_newlink(request, type, name);
	if (err > 0)
		err = ib_nl_load_module(request, "link", type) ?: try_newlink(request, type, name);
	if (err > 0)
		return ib_nl_refuse(request, -EINVAL, "there is no provider of type %s", type);
	if (err == -ENFILE)
		return ib_nl_refuse(request, err, "another device has that name");
	return err;
}

int ib_nl_link_del(struct ib_nl_request *request)
{
	struct ib_device *device = request->device;

	if (!(device->attrs.kernel_cap_flags & IBK_ALLOW_USER_UNREG) || !device->ops.release)
		return ib_nl_refuse(request, -EINVAL, "only a software device can be deleted");

	ib_nl_take_device(request);
	ib_unregister_device(device);
	put_device(&device->dev);
	return 0;
}
