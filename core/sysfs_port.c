// SPDX-License-Identifier: GPL-2.0
/* /sys/class/infiniband/DEVICE/ports/N. */
#include "core/device.h"

#define MAX_LIFESPAN_MS	10000

/* ports/N, or its gid_attrs. */
struct port_dir {
	struct kobject kobj;
	struct ib_view *view;
	struct ib_port *port;
	struct list_head list;
};

/* A file that stands for one entry of a table. */
struct entry_file {
	struct attribute attr;
	ssize_t (*show)(struct port_dir *dir, int index, char *buf);
	u16 index;
	char digits[6];
};

struct entry_group {
	struct attribute_group group;
	struct entry_file *files;
	int count;
};

enum { GROUP_GIDS, GROUP_PKEYS, GROUP_COUNTERS, GROUP_NDEVS, GROUP_TYPES, ENTRY_GROUPS };

/* The views of a port share these. */
struct ib_port_files {
	struct entry_group groups[ENTRY_GROUPS];
};

static ssize_t emit_state(const struct ib_port_attr *attr, char *buf)
{
	static const char *const names[] = {
		"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"
	};

	return sysfs_emit(buf, "%u: %s\n", attr->state,
			  ib_name_in(names, ARRAY_SIZE(names), attr->state));
}

static ssize_t emit_phys_state(const struct ib_port_attr *attr, char *buf)
{
	static const char *const names[] = {
		NULL, "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
		"LinkErrorRecovery", "Phy Test"
	};

	return sysfs_emit(buf, "%u: %s\n", attr->phys_state,
			  ib_name_in(names, ARRAY_SIZE(names), attr->phys_state));
}

static ssize_t emit_rate(const struct ib_port_attr *attr, char *buf)
{
	static const struct {
		const char *name;
		int tenths_of_gbps;
	} speeds_by_bit[] = {
		{ "SDR", 25 }, { "DDR", 50 }, { "QDR", 100 }, { "FDR10", 100 }, { "FDR", 140 },
		{ "EDR", 250 }, { "HDR", 500 }, { "NDR", 1000 }, { "XDR", 2000 },
	};
	int lanes = ib_width_enum_to_int(attr->active_width);
	int bit = 0, tenths;

	if (lanes < 0)
		return -EINVAL;
	if (is_power_of_2(attr->active_speed) && attr->active_speed <= IB_SPEED_XDR)
		bit = ilog2(attr->active_speed);
	tenths = lanes * speeds_by_bit[bit].tenths_of_gbps;
	return sysfs_emit(buf, "%d%s Gb/sec (%dX %s)\n", tenths / 10, tenths % 10 ? ".5" : "",
			  lanes, speeds_by_bit[bit].name);
}

static ssize_t emit_lid(const struct ib_port_attr *attr, char *buf)
{
	return sysfs_emit(buf, "0x%x\n", attr->lid);
}

static ssize_t emit_lid_mask_count(const struct ib_port_attr *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", attr->lmc);
}

static ssize_t emit_sm_lid(const struct ib_port_attr *attr, char *buf)
{
	return sysfs_emit(buf, "0x%x\n", attr->sm_lid);
}

static ssize_t emit_sm_sl(const struct ib_port_attr *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", attr->sm_sl);
}

static ssize_t emit_cap_mask(const struct ib_port_attr *attr, char *buf)
{
	return sysfs_emit(buf, "0x%08x\n", attr->port_cap_flags);
}

/* A file that shows something of what ib_query_port() returns. */
struct queried_file {
	struct ib_port_attribute file;
	ssize_t (*emit)(const struct ib_port_attr *attr, char *buf);
};

static ssize_t queried_show(struct ib_device *device, u32 port, struct ib_port_attribute *file,
			    char *buf)
{
	struct ib_port_attr attr;
	int err = ib_query_port(device, port, &attr);

	return err ?: container_of(file, struct queried_file, file)->emit(&attr, buf);
}

#define QUERIED_FILE(name) \
	struct queried_file name##_file = { __ATTR(name, 0444, queried_show, NULL), emit_##name }

static QUERIED_FILE(state);
static QUERIED_FILE(phys_state);
static QUERIED_FILE(rate);
static QUERIED_FILE(lid);
static QUERIED_FILE(lid_mask_count);
static QUERIED_FILE(sm_lid);
static QUERIED_FILE(sm_sl);
static QUERIED_FILE(cap_mask);

static ssize_t link_layer_show(struct ib_device *device, u32 port, struct ib_port_attribute *file,
			       char *buf)
{
	return sysfs_emit(buf, "%s\n", rdma_protocol_ib(device, port) ? "InfiniBand" : "Ethernet");
}

static struct ib_port_attribute link_layer_file = __ATTR_RO(link_layer);

static struct attribute *port_attrs[] = {
	&state_file.file.attr,
	&phys_state_file.file.attr,
	&rate_file.file.attr,
	&lid_file.file.attr,
	&lid_mask_count_file.file.attr,
	&sm_lid_file.file.attr,
	&sm_sl_file.file.attr,
	&cap_mask_file.file.attr,
	&link_layer_file.attr,
	NULL
};

static const struct attribute_group port_group = { .attrs = port_attrs };

static ssize_t lifespan_show(struct ib_device *device, u32 port, struct ib_port_attribute *file,
			     char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(ib_port_of(device, port)->counters.lifespan_ms));
}

static ssize_t lifespan_store(struct ib_device *device, u32 port, struct ib_port_attribute *file,
			      const char *buf, size_t count)
{
	unsigned int ms;
	int err = kstrtouint(buf, 10, &ms);

	if (err || ms > MAX_LIFESPAN_MS)
		return ib_refuse(device, "set_lifespan", err ?: -EINVAL,
				 "\"%*pE\" is not a number from 0 to %u",
				 (int)min_t(size_t, count, 32), buf, MAX_LIFESPAN_MS);
	ib_counters_set_lifespan(ib_port_of(device, port), ms);
	return count;
}

static struct ib_port_attribute lifespan_file = __ATTR_RW(lifespan);

/* Another namespace's GID looks like an unused entry. */
static const struct ib_gid_attr *get_visible_gid(struct port_dir *dir, int index)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(dir->port->device, dir->port->num, index);

	if (IS_ERR(gid))
		return NULL;
	if (rdma_gid_in_netns(gid, read_pnet(&dir->view->net)))
		return gid;
	rdma_put_gid_attr(gid);
	return NULL;
}

static void put_visible_gid(const struct ib_gid_attr *gid)
{
	if (gid)
		rdma_put_gid_attr(gid);
}

DEFINE_FREE(put_gid, const struct ib_gid_attr *, put_visible_gid(_T))

static ssize_t gid_show(struct port_dir *dir, int index, char *buf)
{
	const struct ib_gid_attr *gid __free(put_gid) = get_visible_gid(dir, index);
	union ib_gid value = {};

	if (gid)
		value = gid->gid;
	return sysfs_emit(buf, "%pI6\n", value.raw);
}

static ssize_t gid_type_show(struct port_dir *dir, int index, char *buf)
{
	const struct ib_gid_attr *gid __free(put_gid) = get_visible_gid(dir, index);

	if (!gid)
		return -EINVAL;
	return sysfs_emit(buf, "%s\n",
			  gid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? "RoCE v2" : "IB/RoCE v1");
}

static ssize_t gid_ndev_show(struct port_dir *dir, int index, char *buf)
{
	const struct ib_gid_attr *gid __free(put_gid) = get_visible_gid(dir, index);
	struct net_device *ndev;

	guard(rcu)();
	ndev = gid ? rcu_dereference(gid->ndev) : NULL;
	return ndev ? sysfs_emit(buf, "%s\n", ndev->name) : -EINVAL;
}

static ssize_t pkey_show(struct port_dir *dir, int index, char *buf)
{
	u16 pkey;
	int err = ib_query_pkey(dir->port->device, dir->port->num, index, &pkey);

	return err ?: sysfs_emit(buf, "0x%04x\n", pkey);
}

static ssize_t counter_show(struct port_dir *dir, int index, char *buf)
{
	u64 value;
	int err = ib_counters_read(dir->port, index, 1, &value);

	return err ?: sysfs_emit(buf, "%llu\n", value);
}

static struct entry_file *as_entry_file(struct ib_port *port, struct attribute *attr)
{
	for (int i = 0; i < ENTRY_GROUPS; i++) {
		const struct entry_group *group = &port->files->groups[i];

		if (in_range((unsigned long)attr, (unsigned long)group->files,
			     group->count * sizeof(*group->files)))
			return container_of(attr, struct entry_file, attr);
	}
	return NULL;
}

static ssize_t dir_show(struct kobject *kobj, struct attribute *attr, char *buf)
{
	struct port_dir *dir = container_of(kobj, struct port_dir, kobj);
	struct entry_file *entry = as_entry_file(dir->port, attr);
	struct ib_port_attribute *file;

	if (entry)
		return entry->show(dir, entry->index, buf);
	file = container_of(attr, struct ib_port_attribute, attr);
	return file->show(dir->port->device, dir->port->num, file, buf);
}

static ssize_t dir_store(struct kobject *kobj, struct attribute *attr, const char *buf,
			 size_t count)
{
	struct ib_port_attribute *file = container_of(attr, struct ib_port_attribute, attr);
	struct port_dir *dir = container_of(kobj, struct port_dir, kobj);

	/* Root can make any file writable. */
	if (as_entry_file(dir->port, attr) || !file->store)
		return -EIO;
	return file->store(dir->port->device, dir->port->num, file, buf, count);
}

static void dir_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct port_dir, kobj));
}

static const struct sysfs_ops dir_ops = { .show = dir_show, .store = dir_store };
static const struct kobj_type dir_type = { .release = dir_release, .sysfs_ops = &dir_ops };

/* The files are called by @names, or by their indexes if that is NULL. */
static int make_group(struct entry_group *group, const char *name, int count,
		      const char *const *names,
		      ssize_t (*show)(struct port_dir *dir, int index, char *buf))
{
	group->group.name = name;
	/* With room for one more file, and the end mark. */
	group->group.attrs = kvcalloc(count + 2, sizeof(*group->group.attrs), GFP_KERNEL);
	group->files = kvcalloc(count, sizeof(*group->files), GFP_KERNEL);
	if (!group->group.attrs || !group->files)
		return -ENOMEM;
	group->count = count;

	for (int i = 0; i < count; i++) {
		struct entry_file *file = &group->files[i];

		file->show = show;
		file->index = i;
		scnprintf(file->digits, sizeof(file->digits), "%u", file->index);
		sysfs_attr_init(&file->attr);
		file->attr.name = names ? names[i] : file->digits;
		file->attr.mode = 0444;
		group->group.attrs[i] = &file->attr;
	}
	return 0;
}

/* Whether it succeeds or not, ib_port_files_free() undoes it. */
int ib_port_files_alloc(struct ib_port *port)
{
	const struct ib_provider_ops *ops = &port->device->ops;
	int gids = ib_port_immutable(port)->gid_tbl_len;
	struct entry_group *groups;
	int err;

	port->files = kzalloc(sizeof(*port->files), GFP_KERNEL);
	if (!port->files)
		return -ENOMEM;
	groups = port->files->groups;

	err = make_group(&groups[GROUP_GIDS], "gids", gids, NULL, gid_show) ?:
	      make_group(&groups[GROUP_NDEVS], "ndevs", gids, NULL, gid_ndev_show) ?:
	      make_group(&groups[GROUP_TYPES], "types", gids, NULL, gid_type_show) ?:
	      make_group(&groups[GROUP_PKEYS], "pkeys", ib_port_immutable(port)->pkey_tbl_len,
			 NULL, pkey_show) ?:
	      make_group(&groups[GROUP_COUNTERS], "hw_counters", ops->num_port_counters,
			 ops->port_counter_names, counter_show);
	if (!err)
		groups[GROUP_COUNTERS].group.attrs[ops->num_port_counters] = &lifespan_file.attr;
	return err;
}

void ib_port_files_free(struct ib_port *port)
{
	for (int i = 0; port->files && i < ENTRY_GROUPS; i++) {
		kvfree(port->files->groups[i].group.attrs);
		kvfree(port->files->groups[i].files);
	}
	kfree(port->files);
	port->files = NULL;
}

/* Makes a directory with the entry groups from @first to @last. */
static struct port_dir *add_dir(struct ib_view *view, struct ib_port *port, struct kobject *parent,
				const char *name, int first, int last)
{
	struct port_dir *dir = kzalloc(sizeof(*dir), GFP_KERNEL);
	int err;

	if (!dir)
		return ERR_PTR(-ENOMEM);
	dir->view = view;
	dir->port = port;
	/* At the head, so that a directory is removed before its parent. */
	list_add(&dir->list, &view->port_dirs);

	err = kobject_init_and_add(&dir->kobj, &dir_type, parent, "%s", name);
	for (int i = first; !err && i <= last; i++) {
		if (port->files->groups[i].count)
			err = sysfs_create_group(&dir->kobj, &port->files->groups[i].group);
	}
	return err ? ERR_PTR(err) : dir;
}

static int add_port(struct ib_view *view, struct ib_port *port)
{
	struct port_dir *dir;
	char name[12];

	scnprintf(name, sizeof(name), "%u", port->num);
	dir = add_dir(view, port, view->ports, name, GROUP_GIDS, GROUP_COUNTERS);
	if (IS_ERR(dir))
		return PTR_ERR(dir);
	if (view == &port->device->core->home)
		port->kobj = &dir->kobj;

	return sysfs_create_group(&dir->kobj, &port_group) ?:
	       PTR_ERR_OR_ZERO(add_dir(view, port, &dir->kobj, "gid_attrs", GROUP_NDEVS,
				       GROUP_TYPES));
}

/* Whether it succeeds or not, ib_view_del_ports() undoes it. */
int ib_view_add_ports(struct ib_view *view)
{
	struct ib_port *port;

	view->ports = kobject_create_and_add("ports", &view->dev->kobj);
	if (!view->ports)
		return -ENOMEM;
	ib_for_each_port(view->device, port) {
		int err = add_port(view, port);

		if (err)
			return err;
	}
	return 0;
}

void ib_view_del_ports(struct ib_view *view)
{
	struct port_dir *dir, *next;

	list_for_each_entry_safe(dir, next, &view->port_dirs, list) {
		list_del(&dir->list);
		if (dir->kobj.state_in_sysfs)
			kobject_del(&dir->kobj);
		kobject_put(&dir->kobj);
	}
	kobject_del(view->ports);
	kobject_put(view->ports);
	view->ports = NULL;
}

int ib_port_add_groups(struct ib_device *device, u32 port, const struct attribute_group **groups)
{
	return sysfs_create_groups(ib_port_of(device, port)->kobj, groups);
}
EXPORT_SYMBOL_NS_GPL(ib_port_add_groups, IB_CORE_PRIVATE);

void ib_port_remove_groups(struct ib_device *device, u32 port,
			   const struct attribute_group **groups)
{
	sysfs_remove_groups(ib_port_of(device, port)->kobj, groups);
}
EXPORT_SYMBOL_NS_GPL(ib_port_remove_groups, IB_CORE_PRIVATE);
