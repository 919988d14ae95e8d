// SPDX-License-Identifier: GPL-2.0
/* Counting, charging, numbering and publishing a device's objects. */
#include <linux/pid.h>

#include "core/resource.h"

struct resource_kind {
	const char *name;
	const char *verb;
	const char *limit_name;		/* NULL if there is no limit */
	size_t limit_offset;		/* in struct ib_device_attr */
	size_t size_offset;		/* in struct ib_provider_ops */
	size_t common_size;
	size_t res_offset;
};

#define OBJECT(name)							\
	.size_offset = offsetof(struct ib_provider_ops, size_ib_##name),	\
	.common_size = sizeof(struct ib_##name),			\
	.res_offset = offsetof(struct ib_##name, res)
#define LIMIT(member) \
	.limit_name = #member, .limit_offset = offsetof(struct ib_device_attr, member)

static const struct resource_kind kinds[IB_RES_TYPES] = {
	[IB_RES_PD]	 = { "pd", "alloc_pd", LIMIT(max_pd), OBJECT(pd) },
	[IB_RES_CQ]	 = { "cq", "create_cq", LIMIT(max_cq), OBJECT(cq) },
	[IB_RES_QP]	 = { "qp", "create_qp", LIMIT(max_qp), OBJECT(qp) },
	[IB_RES_CM_ID]	 = { "cm_id", "create_id" },
	[IB_RES_MR]	 = { "mr", "reg_mr", LIMIT(max_mr), OBJECT(mr) },
	[IB_RES_CONTEXT] = { "ctx", "get_context", OBJECT(ucontext) },
	[IB_RES_SRQ]	 = { "srq", "create_srq", LIMIT(max_srq), OBJECT(srq) },
	[IB_RES_MW]	 = { "mw", "alloc_mw", LIMIT(max_mw), OBJECT(mw) },
	[IB_RES_AH]	 = { "ah", "create_ah", LIMIT(max_ah), OBJECT(ah) },
};

const char *ib_resource_name(enum ib_resource_type type)
{
	return kinds[type].name;
}

/* Netlink does not list these, and AHs come and go in atomic context. */
static bool is_only_counted(const struct ib_resource *res)
{
	return res->type == IB_RES_AH || res->type == IB_RES_MW;
}

static struct ib_resource_table *table_of(struct ib_device *device, const struct ib_resource *res)
{
	return &device->core->resources[res->type];
}

#ifdef CONFIG_CGROUP_RDMA
int ib_cgroup_register(struct ib_device *device)
{
	struct rdmacg_device *cgroup = kzalloc(sizeof(*cgroup), GFP_KERNEL);

	if (!cgroup)
		return -ENOMEM;
	cgroup->name = device->name;
	rdmacg_register_device(cgroup);
	device->core->cgroup = cgroup;
	return 0;
}

void ib_cgroup_unregister(struct ib_device *device)
{
	rdmacg_unregister_device(device->core->cgroup);
	kfree(device->core->cgroup);
	device->core->cgroup = NULL;
}

static enum rdmacg_resource_type cgroup_pool(const struct ib_resource *res)
{
	return res->type == IB_RES_CONTEXT ? RDMACG_RESOURCE_HCA_HANDLE :
					     RDMACG_RESOURCE_HCA_OBJECT;
}

static int charge(struct ib_device *device, struct ib_resource *res)
{
	int err;

	if (!res->context)
		return 0;
	err = rdmacg_try_charge(&res->cgroup, device->core->cgroup, cgroup_pool(res));
	if (err != -EAGAIN)
		return err;
	return ib_refuse(device, kinds[res->type].verb, err,
			 "the %s limit in the rdma cgroup's rdma.max is reached",
			 res->type == IB_RES_CONTEXT ? "hca_handle" : "hca_object");
}

static void uncharge(struct ib_device *device, struct ib_resource *res)
{
	if (res->context)
		rdmacg_uncharge(res->cgroup, device->core->cgroup, cgroup_pool(res));
}
#else
int ib_cgroup_register(struct ib_device *device)
{
	return 0;
}

void ib_cgroup_unregister(struct ib_device *device)
{
}

static int charge(struct ib_device *device, struct ib_resource *res)
{
	return 0;
}

static void uncharge(struct ib_device *device, struct ib_resource *res)
{
}
#endif

static int count_in(struct ib_device *device, struct ib_resource *res)
{
	const struct resource_kind *kind = &kinds[res->type];
	int limit = INT_MAX;

	if (kind->limit_name)
		limit = *(const int *)((const void *)&device->attrs + kind->limit_offset);
	if (atomic_add_unless(&table_of(device, res)->count, 1, max(limit, 0)))
		return 0;
	return ib_refuse(device, kind->verb, -ENOMEM, "the device's %s of %d is reached",
			 kind->limit_name, limit);
}

int ib_resource_reserve(struct ib_device *device, struct ib_resource *res,
			enum ib_resource_type type, const char *module)
{
	struct ib_resource_table *table = &device->core->resources[type];
	int err;

	res->type = type;
	res->module = module;
	err = count_in(device, res);
	if (err)
		return err;
	err = charge(device, res);
	if (err)
		goto count_out;
	if (is_only_counted(res))
		return 0;

	/* With the slot allocated here, publishing cannot fail. */
	err = xa_alloc_cyclic(&table->ids, &res->id, NULL, xa_limit_31b, &table->next_id,
			      GFP_KERNEL);
	if (err < 0)
		goto uncharge;
	res->pid = module ? NULL : get_task_pid(current, PIDTYPE_TGID);
	return 0;

uncharge:
	uncharge(device, res);
count_out:
	atomic_dec(&table->count);
	return err;
}
EXPORT_SYMBOL_NS_GPL(ib_resource_reserve, IB_CORE_PRIVATE);

static void set_slot(struct ib_device *device, struct ib_resource *res, struct ib_resource *value)
{
	struct ib_resource_table *table = table_of(device, res);

	if (is_only_counted(res))
		return;

	guard(mutex)(&table->lock);
	/* In an allocating xarray, NULL keeps the slot reserved. */
	if (xa_store(&table->ids, res->id, value, GFP_KERNEL) != value)
		atomic_add(value ? 1 : -1, &table->published);
}

void ib_resource_publish(struct ib_device *device, struct ib_resource *res)
{
	set_slot(device, res, res);
}
EXPORT_SYMBOL_NS_GPL(ib_resource_publish, IB_CORE_PRIVATE);

void ib_resource_unpublish(struct ib_device *device, struct ib_resource *res)
{
	set_slot(device, res, NULL);
}
EXPORT_SYMBOL_NS_GPL(ib_resource_unpublish, IB_CORE_PRIVATE);

void ib_resource_release(struct ib_device *device, struct ib_resource *res)
{
	struct ib_resource_table *table = table_of(device, res);

	if (!is_only_counted(res)) {
		xa_erase(&table->ids, res->id);
		put_pid(res->pid);
	}
	uncharge(device, res);
	atomic_dec(&table->count);
}
EXPORT_SYMBOL_NS_GPL(ib_resource_release, IB_CORE_PRIVATE);

void *ib_object_reserve(struct ib_device *device, enum ib_resource_type type,
			struct ib_ucontext *context, const char *module, gfp_t gfp)
{
	const struct resource_kind *kind = &kinds[type];
	size_t size = *(const size_t *)((const void *)&device->ops + kind->size_offset);
	bool for_user = context || type == IB_RES_CONTEXT;
	struct ib_resource *res;
	void *object;
	int err;

	object = kzalloc_node(max(size, kind->common_size), for_user ? gfp | __GFP_ACCOUNT : gfp,
			      ibdev_to_node(device));
	if (!object)
		return ERR_PTR(-ENOMEM);

	res = object + kind->res_offset;
	res->context = type == IB_RES_CONTEXT ? object : context;
	err = ib_resource_reserve(device, res, type, for_user ? NULL : module);
	if (err) {
		kfree(object);
		return ERR_PTR(err);
	}
	return object;
}

void ib_object_free(struct ib_device *device, struct ib_resource *res)
{
	ib_resource_release(device, res);
	kvfree_call_rcu(&res->rcu, (void *)res - kinds[res->type].res_offset);
}

int ib_check_unused(const struct ib_device *device, const char *verb, const atomic_t *usecnt,
		    const char *users)
{
	int count = atomic_read(usecnt);

	return count ? ib_refuse(device, verb, -EBUSY, "%d %s still use it", count, users) : 0;
}

void ib_resources_init(struct ib_device *device)
{
	for (int type = 0; type < IB_RES_TYPES; type++) {
		mutex_init(&device->core->resources[type].lock);
		xa_init_flags(&device->core->resources[type].ids,
			      XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	}
}

/* Once it is known whether the device is hardware. */
void ib_resources_start(struct ib_device *device)
{
	static struct lock_class_key inside_rtnl;

	for (int type = 0; type < IB_RES_TYPES && !ib_uses_virt_dma(device); type++)
		lockdep_set_class(&device->core->resources[type].lock, &inside_rtnl);
}

/* The clients have been removed, so whatever is left is one's bug. */
void ib_resources_report_leaks(struct ib_device *device)
{
	for (int type = 0; type < IB_RES_TYPES; type++) {
		int count = atomic_read(&device->core->resources[type].count);

		if (count)
			ibdev_err(device, "a client leaked %d objects of type %s\n", count,
				  kinds[type].name);
	}
}

void ib_resources_free(struct ib_device *device)
{
	for (int type = 0; type < IB_RES_TYPES; type++)
		xa_destroy(&device->core->resources[type].ids);
}
