// SPDX-License-Identifier: GPL-2.0
/*
 * rdma_cm/DEVICE/ports/N/{default_roce_mode,default_roce_tos} in configfs. The
 * values are the device's; a directory only names it, and may outlive it.
 */
#include <linux/configfs.h>
#include <linux/nsproxy.h>

#include "id.h"

#define MODE_V1	"IB/RoCE v1"
#define MODE_V2	"RoCE v2"

struct port_directory {
	struct config_group group;
	const char *device_name;
	u32 num;
};

struct device_directory {
	struct config_group group;
	struct config_group ports_group;
	char name[IB_DEVICE_NAME_MAX];
	struct port_directory ports[];
};

static struct rcm_device *device_called(const char *name)
{
	struct rcm_device *device = NULL;

	while ((device = rcm_next_device(current->nsproxy->net_ns, device)))
		if (!strcmp(device->ib->name, name))
			return device;
	return NULL;
}

/* Returns the port, with *@device held, or NULL. */
static struct rcm_port *port_of(struct config_item *item, struct rcm_device **device)
{
	struct port_directory *directory = container_of(to_config_group(item),
							struct port_directory, group);

	*device = device_called(directory->device_name);
	if (!*device || !rdma_is_port_valid((*device)->ib, directory->num)) {
		ib_report_refusal(NULL, "configfs", -ENODEV, "this namespace has no port %*pE/%u",
				  (int)strlen(directory->device_name), directory->device_name,
				  directory->num);
		return NULL;
	}
	return &(*device)->ports[directory->num];
}

static ssize_t default_roce_mode_show(struct config_item *item, char *page)
{
	struct rcm_device *device __free(rcm_device) = NULL;
	struct rcm_port *port = port_of(item, &device);

	if (!port)
		return -ENODEV;
	return sysfs_emit(page, "%s\n",
			  READ_ONCE(port->gid_type) == IB_GID_TYPE_ROCE_UDP_ENCAP ? MODE_V2 :
										    MODE_V1);
}

static ssize_t default_roce_mode_store(struct config_item *item, const char *page, size_t count)
{
	struct rcm_device *device __free(rcm_device) = NULL;
	struct rcm_port *port = port_of(item, &device);
	bool v1 = sysfs_streq(page, MODE_V1);
	enum ib_gid_type type;

	if (!port)
		return -ENODEV;
	if (!v1 && !sysfs_streq(page, MODE_V2))
		return ib_refuse(device->ib, "default_roce_mode", -EINVAL,
				 "\"%*pE\" is neither \"" MODE_V1 "\" nor \"" MODE_V2 "\"",
				 (int)min_t(size_t, count, 32), page);

	if (!v1 && rdma_protocol_roce_udp_encap(device->ib, port->num))
		type = IB_GID_TYPE_ROCE_UDP_ENCAP;
	else if (v1 && rdma_protocol_roce_eth_encap(device->ib, port->num))
		type = IB_GID_TYPE_ROCE;
	else if (v1 && !rdma_protocol_roce(device->ib, port->num))
		type = IB_GID_TYPE_IB;
	else
		return ib_refuse(device->ib, "default_roce_mode", -EINVAL,
				 "port %u does not speak %s", port->num, v1 ? MODE_V1 : MODE_V2);
	WRITE_ONCE(port->gid_type, type);
	return count;
}
CONFIGFS_ATTR(, default_roce_mode);

static ssize_t default_roce_tos_show(struct config_item *item, char *page)
{
	struct rcm_device *device __free(rcm_device) = NULL;
	struct rcm_port *port = port_of(item, &device);

	return port ? sysfs_emit(page, "%u\n", READ_ONCE(port->tos)) : -ENODEV;
}

static ssize_t default_roce_tos_store(struct config_item *item, const char *page, size_t count)
{
	struct rcm_device *device __free(rcm_device) = NULL;
	struct rcm_port *port = port_of(item, &device);
	int err;
	u8 tos;

	if (!port)
		return -ENODEV;
	err = kstrtou8(page, 0, &tos);
	if (err)
		return ib_refuse(device->ib, "default_roce_tos", err,
				 "\"%*pE\" is not a number from 0 to 255",
				 (int)min_t(size_t, count, 32), page);
	WRITE_ONCE(port->tos, tos);
	return count;
}
CONFIGFS_ATTR(, default_roce_tos);

static struct configfs_attribute *port_attributes[] = {
	&attr_default_roce_mode,
	&attr_default_roce_tos,
	NULL
};

static const struct config_item_type port_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = port_attributes,
};

static const struct config_item_type ports_type = {
	.ct_owner = THIS_MODULE,
};

static void release_directory(struct config_item *item)
{
	kfree(container_of(to_config_group(item), struct device_directory, group));
}

static struct configfs_item_operations device_operations = {
	.release = release_directory,
};

static const struct config_item_type device_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &device_operations,
};

static struct config_group *make_directory(struct config_group *root, const char *name)
{
	struct rcm_device *device __free(rcm_device) = device_called(name);
	struct device_directory *directory;
	u32 num;

	if (!device)
		return ERR_PTR(ib_refuse(NULL, "mkdir in configfs", -ENODEV,
					 "there is no device \"%*pE\"", (int)strlen(name), name));
	directory = kzalloc(struct_size(directory, ports, rdma_end_port(device->ib) + 1),
			    GFP_KERNEL);
	if (!directory)
		return ERR_PTR(-ENOMEM);

	strscpy(directory->name, name);
	config_group_init_type_name(&directory->group, name, &device_type);
	config_group_init_type_name(&directory->ports_group, "ports", &ports_type);
	configfs_add_default_group(&directory->ports_group, &directory->group);
	rdma_for_each_port(device->ib, num) {
		struct port_directory *port = &directory->ports[num];
		char number[12];

		port->device_name = directory->name;
		port->num = num;
		snprintf(number, sizeof(number), "%u", num);
		config_group_init_type_name(&port->group, number, &port_type);
		configfs_add_default_group(&port->group, &directory->ports_group);
	}
	return &directory->group;
}

static struct configfs_group_operations root_operations = {
	.make_group = make_directory,
};

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &root_operations,
};

static struct configfs_subsystem subsystem;

int rcm_configfs_init(void)
{
	config_group_init_type_name(&subsystem.su_group, "rdma_cm", &root_type);
	mutex_init(&subsystem.su_mutex);
	return configfs_register_subsystem(&subsystem);
}

void rcm_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}
