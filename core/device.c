// SPDX-License-Identifier: GPL-2.0
/* The life of a device: allocated, registered, perhaps moved, unregistered, freed. */
#include <linux/ctype.h>
#include <linux/ratelimit.h>

#include "core/refusal.h"
#include "core/resource.h"

#define VERB(name)	{ #name, offsetof(struct ib_provider_ops, name) }

struct verb {
	const char *name;
	size_t offset;
};

static const struct verb mandatory_verbs[] = {
	VERB(query_device), VERB(get_port_immutable), VERB(query_port),
	VERB(alloc_pd), VERB(dealloc_pd),
	VERB(create_cq), VERB(destroy_cq), VERB(poll_cq), VERB(req_notify_cq),
	VERB(create_qp), VERB(modify_qp), VERB(query_qp), VERB(destroy_qp),
	VERB(post_send), VERB(post_recv),
	VERB(get_dma_mr), VERB(dereg_mr),
};

/* A provider that has the first verb of a pair needs the second. */
static const struct verb dependent_verbs[][2] = {
	{ VERB(port_counter_names), VERB(read_port_counters) },
	{ VERB(add_gid), VERB(del_gid) },
	{ VERB(create_ah), VERB(destroy_ah) },
	{ VERB(create_srq), VERB(modify_srq) },
	{ VERB(create_srq), VERB(query_srq) },
	{ VERB(create_srq), VERB(destroy_srq) },
	{ VERB(create_srq), VERB(post_srq_recv) },
	{ VERB(alloc_mr), VERB(map_mr_sg) },
	{ VERB(attach_mcast), VERB(detach_mcast) },
	{ VERB(alloc_ucontext), VERB(dealloc_ucontext) },
	{ VERB(alloc_mw), VERB(dealloc_mw) },
};

static bool has_verb(const struct ib_device *device, const struct verb *verb)
{
	return *(void *const *)((const void *)&device->ops + verb->offset);
}

static int refuse_without(const struct ib_device *device, const char *verb)
{
	return ib_refuse(device, "register_device", -EINVAL, "the provider lacks %s", verb);
}

static int check_verbs(const struct ib_device *device)
{
	for (int i = 0; i < ARRAY_SIZE(mandatory_verbs); i++) {
		if (!has_verb(device, &mandatory_verbs[i]))
			return refuse_without(device, mandatory_verbs[i].name);
	}
	for (int i = 0; i < ARRAY_SIZE(dependent_verbs); i++) {
		const struct verb *pair = dependent_verbs[i];

		if (has_verb(device, &pair[0]) && !has_verb(device, &pair[1]))
			return refuse_without(device, pair[1].name);
	}
	return 0;
}

static bool protocols_fit_node(u32 protocols, u8 node_type)
{
	if (node_type == RDMA_NODE_RNIC)
		return protocols == IB_PROTOCOL_IWARP;
	if (protocols == IB_PROTOCOL_IB)
		return true;
	return node_type == RDMA_NODE_IB_CA && protocols && !(protocols & ~IB_PROTOCOL_ROCE);
}

static int describe_port(struct ib_device *device, u32 port)
{
	struct ib_port_immutable *immutable = &device->port_immutable[port];
	int err;

	err = device->ops.get_port_immutable(device, port, immutable);
	if (err)
		return ib_refuse(device, "register_device", err, "port %u cannot be queried", port);

	if (!protocols_fit_node(immutable->protocols, device->node_type))
		return ib_refuse(device, "register_device", -EINVAL,
				 "protocols %#x of port %u do not fit node type %u",
				 immutable->protocols, port, device->node_type);
	if (!device->ops.query_gid && !rdma_protocol_roce(device, port))
		return refuse_without(device, "query_gid");
	if (!device->ops.query_pkey && immutable->pkey_tbl_len)
		return refuse_without(device, "query_pkey");
	if (!device->ops.create_ah && immutable->has_gsi)
		return refuse_without(device, "create_ah");

	return ib_check_range(device, "register_device", "gid_tbl_len", immutable->gid_tbl_len,
			      1, IB_MAX_GID_TABLE_LEN) ?:
	       ib_check_range(device, "register_device", "pkey_tbl_len", immutable->pkey_tbl_len,
			      rdma_ib_or_roce(device, port), IB_MAX_PKEY_TABLE_LEN);
}

static int describe_device(struct ib_device *device)
{
	u32 port;
	int err;

	err = check_verbs(device);
	if (err)
		return err;

	memset(&device->attrs, 0, sizeof(device->attrs));
	err = device->ops.query_device(device, &device->attrs);
	if (err)
		return ib_refuse(device, "register_device", err, "it cannot be queried");

	rdma_for_each_port(device, port) {
		err = describe_port(device, port);
		if (err)
			return err;
	}
	return 0;
}

static void free_device(struct rcu_head *rcu)
{
	struct ib_device_core *core = container_of(rcu, struct ib_device_core, rcu);

	kfree(core->device->port_immutable);
	kfree(core->device);
	kfree(core);
}

static void release_device(struct device *dev)
{
	struct ib_device *device = container_of(dev, struct ib_device, dev);
	struct ib_port *port;

	ib_for_each_port(device, port)
		ib_port_free(port);
	ib_resources_free(device);
	/* Look-ups in the registry may still be reading it. */
	call_rcu(&device->core->rcu, free_device);
}

static void unregister_from_work(struct work_struct *work)
{
	struct ib_device *device = container_of(work, struct ib_device_core,
						unregister_work)->device;

	ib_unregister_device(device);
	put_device(&device->dev);
}

static void init_core(struct ib_device *device)
{
	struct ib_device_core *core = device->core;
	u32 port;

	core->device = device;
	mutex_init(&core->life_lock);
	init_completion(&core->unused);
	INIT_WORK(&core->unregister_work, unregister_from_work);
	init_rwsem(&core->bindings_lock);
	INIT_LIST_HEAD(&core->guest_views);
	mutex_init(&core->modify_lock);
	ratelimit_state_init(&core->refusals, IB_REFUSALS_INTERVAL, IB_REFUSALS_BURST);

	rdma_for_each_port(device, port)
		ib_port_init(device, port);
	ib_events_init(device);
	ib_resources_init(device);
	ib_view_init(&core->home, device, &device->dev, &init_net);
	device->dev.release = release_device;
}

struct ib_device *__ib_alloc_device(size_t size, const struct ib_provider_ops *ops, u8 node_type,
				    u32 ports)
{
	struct ib_device *device;
	u32 slots;

	if (ib_check_range(NULL, "alloc_device", "ports", ports, 1, IB_MAX_PORTS))
		return NULL;
	if (node_type != RDMA_NODE_IB_CA && node_type != RDMA_NODE_IB_SWITCH &&
	    node_type != RDMA_NODE_RNIC) {
		ib_report_refusal(NULL, "alloc_device", -EINVAL, "node type %u is not supported",
				  node_type);
		return NULL;
	}

	device = kzalloc(size, GFP_KERNEL);
	if (!device)
		return NULL;
	device->ops = *ops;
	device->node_type = node_type;
	device->phys_port_cnt = ports;
	device->num_comp_vectors = 1;

	slots = rdma_end_port(device) + 1;
	device->port_immutable = kcalloc(slots, sizeof(*device->port_immutable), GFP_KERNEL);
	device->core = kzalloc(struct_size(device->core, ports, slots), GFP_KERNEL);
	if (!device->port_immutable || !device->core) {
		kfree(device->core);
		kfree(device->port_immutable);
		kfree(device);
		return NULL;
	}
	init_core(device);
	return device;
}
EXPORT_SYMBOL_GPL(__ib_alloc_device);

void ib_dealloc_device(struct ib_device *device)
{
	put_device(&device->dev);
}
EXPORT_SYMBOL_GPL(ib_dealloc_device);

/**
 * ib_device_try_get() - keep a device registered
 * @device: a device whose memory the caller holds
 *
 * Removal waits for the reference, so hold it only briefly.
 *
 * Return: false if the device is not in service.
 */
bool ib_device_try_get(struct ib_device *device)
{
	return refcount_inc_not_zero(&device->core->users);
}
EXPORT_SYMBOL_GPL(ib_device_try_get);

void ib_device_put(struct ib_device *device)
{
	if (refcount_dec_and_test(&device->core->users))
		complete(&device->core->unused);
}
EXPORT_SYMBOL_GPL(ib_device_put);

static void enter_service(struct ib_device *device)
{
	lockdep_assert_held(&device->core->life_lock);

	/* Whoever gets a reference must see the device complete. */
	smp_wmb();
	refcount_set(&device->core->users, 1);
	ib_clients_add_device(device);
}

static void leave_service(struct ib_device *device)
{
	lockdep_assert_held(&device->core->life_lock);

	ib_clients_remove_device(device);
	ib_device_put(device);
	wait_for_completion(&device->core->unused);
}

static void stop_ports(struct ib_device *device)
{
	struct ib_port *port;

	ib_events_stop(device);
	ib_for_each_port(device, port)
		ib_port_stop(port);
}

static int start_ports(struct ib_device *device)
{
	struct ib_port *port;
	int err;

	ib_for_each_port(device, port) {
		err = ib_port_start(port);
		if (err)
			return err;
	}

	/* Listen first, or a change right after the query would go unnoticed. */
	ib_events_start(device);
	ib_for_each_port(device, port) {
		err = ib_port_refresh(port, true);
		if (err)
			return ib_refuse(device, "register_device", err,
					 "port %u cannot be queried", port->num);
	}
	return 0;
}

int ib_register_device(struct ib_device *device, const char *name, struct device *dma_device)
{
	static struct lock_class_key inside_rtnl;
	int err;

	/* Only RoCE takes the RTNL under it; see ib_port_stop(). */
	if (device->node_type == RDMA_NODE_RNIC)
		lockdep_set_class(&device->core->life_lock, &inside_rtnl);
	guard(mutex)(&device->core->life_lock);

	if (device->core->registered)
		return ib_refuse(device, "register_device", -EEXIST, "it is registered already");
	if (!dma_device && !IS_ENABLED(CONFIG_INFINIBAND_VIRT_DMA))
		return ib_refuse(NULL, "register_device", -EOPNOTSUPP,
				 "a software device needs all memory to be mapped");
	device->dma_device = dma_device;
	ib_resources_start(device);

	err = ib_registry_add(device, name);
	if (err)
		return err;
	err = describe_device(device);
	if (err)
		goto remove_from_registry;
	err = start_ports(device);
	if (err)
		goto stop_ports;
	err = ib_cgroup_register(device);
	if (err)
		goto stop_ports;

	/* udev is to find the clients' device nodes there when it hears of the device. */
	dev_set_uevent_suppress(&device->dev, true);
	err = ib_netns_show_device(device);
	if (err)
		goto unregister_cgroup;

	device->core->registered = true;
	enter_service(device);
	dev_set_uevent_suppress(&device->dev, false);
	kobject_uevent(&device->dev.kobj, KOBJ_ADD);
	return 0;

unregister_cgroup:
	ib_cgroup_unregister(device);
stop_ports:
	stop_ports(device);
remove_from_registry:
	ib_registry_remove(device);
	return err;
}
EXPORT_SYMBOL_GPL(ib_register_device);

static void unregister_locked(struct ib_device *device)
{
	lockdep_assert_held(&device->core->life_lock);

	device->core->registered = false;
	leave_service(device);
	ib_netns_hide_device(device);
	ib_resources_report_leaks(device);
	ib_cgroup_unregister(device);
	stop_ports(device);
	if (device->ops.release)
		device->ops.release(device);

	/* Last, so that ib_unregister_driver() waits for the provider's code to have run. */
	ib_registry_remove(device);
	if (device->ops.release)
		ib_dealloc_device(device);
}

void ib_unregister_device(struct ib_device *device)
{
	get_device(&device->dev);
	scoped_guard(mutex, &device->core->life_lock) {
		if (device->core->registered)
			unregister_locked(device);
	}
	put_device(&device->dev);
}
EXPORT_SYMBOL_GPL(ib_unregister_device);

void ib_unregister_device_queued(struct ib_device *device)
{
	get_device(&device->dev);
	/* The caller's own reference makes this put safe in any context. */
	if (!queue_work(ib_core_wq, &device->core->unregister_work))
		put_device(&device->dev);
}
EXPORT_SYMBOL_GPL(ib_unregister_device_queued);

void ib_unregister_driver(enum rdma_driver_id driver_id)
{
	struct ib_device *device;

	for (unsigned long index = 0; (device = ib_registry_next(&index)); index++) {
		if (device->ops.driver_id == driver_id)
			ib_unregister_device(device);
		put_device(&device->dev);
	}
}
EXPORT_SYMBOL_GPL(ib_unregister_driver);

/*
 * Gives a device that is in @from to @to. Its clients see it go and come, which
 * ends every use that the old namespace made of it. The caller holds its memory.
 */
int ib_device_move(struct ib_device *device, const struct net *from, struct net *to)
{
	int err;

	guard(mutex)(&device->core->life_lock);

	if (!device->core->registered || !net_eq(read_pnet(&device->core->home.net), from))
		return -ENODEV;
	if (net_eq(from, to))
		return 0;

	kobject_uevent(&device->dev.kobj, KOBJ_REMOVE);
	leave_service(device);
	err = ib_netns_rehome(device, to);
	enter_service(device);
	kobject_uevent(&device->dev.kobj, KOBJ_ADD);
	return err;
}

/**
 * ib_modify_device() - change a device's description or system image GUID
 * @device: the device
 * @mask: of &enum ib_device_modify_flags
 * @modify: the new values. The description is text without control characters.
 *
 * Return: 0 or a negative errno.
 */
int ib_modify_device(struct ib_device *device, int mask, struct ib_device_modify *modify)
{
	size_t len = 0;
	int supported = IB_DEVICE_MODIFY_NODE_DESC;

	if (device->ops.modify_device)
		supported |= IB_DEVICE_MODIFY_SYS_IMAGE_GUID;
	if (mask & ~supported)
		return ib_refuse(device, "modify_device", -EOPNOTSUPP,
				 "mask %#x has more than the supported %#x", mask, supported);

	if (mask & IB_DEVICE_MODIFY_NODE_DESC)
		len = strnlen(modify->node_desc, sizeof(modify->node_desc));
	for (size_t i = 0; i < len; i++) {
		if (iscntrl(modify->node_desc[i]) && isascii(modify->node_desc[i]))
			return ib_refuse(device, "modify_device", -EINVAL,
					 "node_desc has a control character at byte %zu", i);
	}

	guard(mutex)(&device->core->modify_lock);

	if (device->ops.modify_device) {
		int err = device->ops.modify_device(device, mask, modify);

		if (err)
			return err;
	}
	if (mask & IB_DEVICE_MODIFY_NODE_DESC)
		memcpy_and_pad(device->node_desc, sizeof(device->node_desc), modify->node_desc,
			       len, 0);
	if (mask & IB_DEVICE_MODIFY_SYS_IMAGE_GUID)
		device->attrs.sys_image_guid = cpu_to_be64(modify->sys_image_guid);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_modify_device);

/* @str has room for %IB_FW_VERSION_NAME_MAX bytes. */
void ib_get_device_fw_str(struct ib_device *device, char *str)
{
	*str = '\0';
	if (device->ops.get_dev_fw_str)
		device->ops.get_dev_fw_str(device, str);
}
EXPORT_SYMBOL_GPL(ib_get_device_fw_str);
