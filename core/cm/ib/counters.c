// SPDX-License-Identifier: GPL-2.0
/* The cm_* directories of a port in sysfs: one for each counter, with a file for each message. */
#include <linux/module.h>

#include "core/frontend.h"
#include "cm.h"

MODULE_IMPORT_NS(IB_CORE_PRIVATE);

struct ibcm_counter_file {
	struct ib_port_attribute file;
	enum ibcm_counter counter;
	enum ibcm_type type;
};

static const char *const ibcm_counter_names[IBCM_COUNTERS] = {
	[IBCM_TX_MSGS] = "cm_tx_msgs",
	[IBCM_TX_RETRIES] = "cm_tx_retries",
	[IBCM_RX_MSGS] = "cm_rx_msgs",
	[IBCM_RX_DUPLICATES] = "cm_rx_duplicates",
	[IBCM_RX_DROPS] = "cm_rx_drops",
};

static const char *const ibcm_type_names[IBCM_NO_TYPE + 1] = {
	[IBCM_REQ] = "req",
	[IBCM_MRA] = "mra",
	[IBCM_REJ] = "rej",
	[IBCM_REP] = "rep",
	[IBCM_RTU] = "rtu",
	[IBCM_DREQ] = "dreq",
	[IBCM_DREP] = "drep",
	[IBCM_SIDR_REQ] = "sidr_req",
	[IBCM_SIDR_REP] = "sidr_rep",
	[IBCM_LAP] = "lap",
	[IBCM_APR] = "apr",
	[IBCM_NO_TYPE] = "unknown",
};

/* Shared by all ports, and constant after ibcm_counters_init(). The lists end in NULL. */
static struct ibcm_counter_file ibcm_files[IBCM_COUNTERS][IBCM_NO_TYPE + 1];
static struct attribute *ibcm_file_lists[IBCM_COUNTERS][IBCM_NO_TYPE + 2];
static struct attribute_group ibcm_groups[IBCM_COUNTERS];
static const struct attribute_group *ibcm_group_list[IBCM_COUNTERS + 1];

static ssize_t ibcm_counter_show(struct ib_device *ib, u32 port, struct ib_port_attribute *attr,
				 char *buf)
{
	struct ibcm_counter_file *file = container_of(attr, struct ibcm_counter_file, file);
	struct ibcm_device *dev = ibcm_device_get(ib);
	unsigned long value;

	if (!dev)
		return -ENODEV;
	value = atomic_long_read(&dev->ports[port].counters[file->counter][file->type]);
	ibcm_device_put(dev);
	return sysfs_emit(buf, "%lu\n", value);
}

void __init ibcm_counters_init(void)
{
	for (int counter = 0; counter < IBCM_COUNTERS; counter++) {
		/* A message of no known type can only be dropped. */
		int types = IBCM_NO_TYPE + (counter == IBCM_RX_DROPS);

		for (int type = 0; type < types; type++) {
			struct ibcm_counter_file *file = &ibcm_files[counter][type];

			file->file.attr.name = ibcm_type_names[type];
			file->file.attr.mode = 0444;
			file->file.show = ibcm_counter_show;
			file->counter = counter;
			file->type = type;
			ibcm_file_lists[counter][type] = &file->file.attr;
		}
		ibcm_groups[counter].name = ibcm_counter_names[counter];
		ibcm_groups[counter].attrs = ibcm_file_lists[counter];
		ibcm_group_list[counter] = &ibcm_groups[counter];
	}
}

int ibcm_counters_add(struct ibcm_port *port)
{
	return ib_port_add_groups(port->dev->ib, port->num, ibcm_group_list);
}

void ibcm_counters_remove(struct ibcm_port *port)
{
	ib_port_remove_groups(port->dev->ib, port->num, ibcm_group_list);
}
