// SPDX-License-Identifier: GPL-2.0
/* "rdma dev" and "rdma link show", and finding a device's character devices. */
#include <linux/ctype.h>
#include <linux/kdev_t.h>

#include "core/netlink/netlink.h"

static const char *protocol_name(const struct ib_device *device)
{
	u32 port = rdma_start_port(device);

	if (rdma_protocol_ib(device, port))
		return "ib";
	return rdma_protocol_roce(device, port) ? "roce" : "iw";
}

int ib_nl_device_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	struct ib_device *device = request->device;
	char firmware[IB_FW_VERSION_NAME_MAX];
	int err;

	ib_get_device_fw_str(device, firmware);
	err = ib_nl_put_handle(msg, device) ?:
	      nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, rdma_end_port(device)) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, device->node_type) ?:
	      nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol_name(device)) ?:
	      ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_CAP_FLAGS, device->attrs.device_cap_flags) ?:
	      ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_NODE_GUID, be64_to_cpu(device->node_guid)) ?:
	      ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID,
			    be64_to_cpu(device->attrs.sys_image_guid)) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_DIM, 0) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_NAME_ASSIGN_TYPE,
			 READ_ONCE(device->core->named_by_user) ? RDMA_NAME_ASSIGN_TYPE_USER :
								  RDMA_NAME_ASSIGN_TYPE_UNKNOWN);
	return err || !*firmware ? err : nla_put_string(msg, RDMA_NLDEV_ATTR_FW_VERSION, firmware);
}

int ib_nl_device_dump(struct sk_buff *msg, struct ib_nl_request *request)
{
	return ib_nl_dump_devices(msg, request, ib_nl_device_get);
}

static int put_subnet(struct sk_buff *msg, const struct ib_port_attr *attr)
{
	return ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_CAP_FLAGS,
			     (u64)attr->port_cap_flags2 << 32 | attr->port_cap_flags) ?:
	       ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_SUBNET_PREFIX, attr->subnet_prefix) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_LID, attr->lid) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_SM_LID, attr->sm_lid) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_LMC, attr->lmc);
}

static int put_netdev(struct sk_buff *msg, const struct ib_nl_request *request)
{
	struct net_device *ndev;
	char name[IFNAMSIZ];

	guard(rcu)();

	ndev = rcu_dereference(ib_port_of(request->device, request->port)->netdev);
	if (!ndev || !net_eq(dev_net_rcu(ndev), request->net))
		return 0;
	strscpy(name, ndev->name);
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_NDEV_INDEX, ndev->ifindex) ?:
	       nla_put_string(msg, RDMA_NLDEV_ATTR_NDEV_NAME, name);
}

int ib_nl_port_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	struct ib_port_attr attr;
	int err;

	err = ib_query_port(request->device, request->port, &attr) ?:
	      ib_nl_put_handle(msg, request->device) ?:
	      nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, request->port) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_PORT_STATE, attr.state) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, attr.phys_state) ?:
	      put_netdev(msg, request);
	if (err || !rdma_protocol_ib(request->device, request->port))
		return err;
	return put_subnet(msg, &attr);
}

int ib_nl_port_dump(struct sk_buff *msg, struct ib_nl_request *request)
{
	for (;; ++*request->cursor) {
		int err;

		request->port = rdma_start_port(request->device) + *request->cursor;
		if (request->port > rdma_end_port(request->device))
			return 0;
		err = ib_nl_add_message(msg, request, ib_nl_port_get);
		if (err)
			return err;
	}
}

/* Returns the name that the request gives a device, or an ERR_PTR(). */
const char *ib_nl_get_name(struct ib_nl_request *request)
{
	const char *name, *fault;

	if (ib_nl_need(request, RDMA_NLDEV_ATTR_DEV_NAME))
		return ERR_PTR(-EINVAL);
	name = nla_data(request->attrs[RDMA_NLDEV_ATTR_DEV_NAME]);
	fault = ib_device_name_fault(name);
	return fault ? ERR_PTR(ib_nl_refuse(request, -EINVAL, "%s", fault)) : name;
}

static int rename_device(struct ib_nl_request *request)
{
	const char *name = ib_nl_get_name(request);
	int err;

	if (IS_ERR(name))
		return PTR_ERR(name);
	err = ib_device_rename(request->device, name);
	return err == -EEXIST ? ib_nl_refuse(request, err, "another device has that name") : err;
}

static int move_device(struct ib_nl_request *request)
{
	struct net *net;
	int err;

	net = get_net_ns_by_fd(nla_get_u32(request->attrs[RDMA_NLDEV_NET_NS_FD]));
	if (IS_ERR(net))
		return ib_nl_refuse(request, PTR_ERR(net), "that is not a network namespace");

	/* Read only now: holding another namespace keeps the mode from changing. */
	if (ib_netns_is_shared()) {
		err = ib_nl_refuse(request, -EOPNOTSUPP,
				   "devices can move only after \"rdma system set netns exclusive\"");
	} else {
		struct ib_device *device = ib_nl_take_device(request);

		err = ib_device_move(device, request->net, net);
		if (err)
			ib_nl_refuse(request, err, "the device has gone, or cannot move there");
		put_device(&device->dev);
	}
	put_net(net);
	return err;
}

int ib_nl_device_set(struct ib_nl_request *request)
{
	struct nlattr *dim = request->attrs[RDMA_NLDEV_ATTR_DEV_DIM];
	int err = 0;

	if (dim && nla_get_u8(dim))
		return ib_nl_refuse(request, -EOPNOTSUPP, "adaptive moderation is not supported");
	if (request->attrs[RDMA_NLDEV_ATTR_DEV_NAME])
		err = rename_device(request);
	if (!err && request->attrs[RDMA_NLDEV_NET_NS_FD])
		err = move_device(request);
	return err;
}

/* Returns a word that is fit for a module's alias and for a message, or an ERR_PTR(). */
const char *ib_nl_get_word(struct ib_nl_request *request, int attr)
{
	const char *word;

	if (ib_nl_need(request, attr))
		return ERR_PTR(-EINVAL);
	word = nla_data(request->attrs[attr]);
	for (const char *c = word; *c; c++) {
		if (!isascii(*c) || !(isalnum(*c) || *c == '_' || *c == '-'))
			return ERR_PTR(ib_nl_refuse(request, -EINVAL,
						    "a type has only letters, digits, _ and -"));
	}
	return word;
}

int ib_nl_chardev_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	const char *client = ib_nl_get_word(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE);
	struct ib_client_nl_info info = { .port = request->port };
	int err;

	if (IS_ERR(client))
		return PTR_ERR(client);
	if (!request->device && request->attrs[RDMA_NLDEV_ATTR_PORT_INDEX])
		return ib_nl_need(request, RDMA_NLDEV_ATTR_DEV_INDEX);

	err = ib_client_get_nl_info(request->device, client, &info);
	if (err == -ENOENT) {
		err = ib_nl_load_module(request, "client", client);
		if (err)
			return err;
		err = ib_client_get_nl_info(request->device, client, &info);
	}
	if (err)
		return ib_nl_refuse(request, err == -ENOENT ? -EOPNOTSUPP : err,
				    "there is no such character device of type %s", client);

	err = ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_CHARDEV, huge_encode_dev(info.cdev->devt)) ?:
	      ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_CHARDEV_ABI, info.abi) ?:
	      nla_put_string(msg, RDMA_NLDEV_ATTR_CHARDEV_NAME, dev_name(info.cdev));
	put_device(info.cdev);
	if (err || !info.names_driver || !request->device)
		return err;
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, request->device->ops.driver_id);
}
