// SPDX-License-Identifier: GPL-2.0
/*
 * Two directories of each port: "mad", the MAD layer's own counters, and
 * "counters", those of the device's performance management agent.
 */
#include <rdma/ib_pma.h>

#include "core/mad/mad.h"

struct mad_counter_file {
	struct ib_port_attribute file;
	enum mad_counter counter;
};

/* The files exist only while their port is open. */
static ssize_t mad_counter_show(struct ib_device *device, u32 num, struct ib_port_attribute *file,
				char *buf)
{
	enum mad_counter counter = container_of(file, struct mad_counter_file, file)->counter;

	return sysfs_emit(buf, "%lu\n",
			  atomic_long_read(&mad_port_find(device, num)->counters[counter]));
}

/* The attribute of an unnamed struct @type, whose other members follow @show. */
#define PORT_FILE(type, name, show, ...) \
	(&(&(struct type) { .file = __ATTR(name, 0444, show, NULL), __VA_ARGS__ })->file.attr)

#define MAD_COUNTER_FILE(name, which) PORT_FILE(mad_counter_file, name, mad_counter_show, which)

static struct attribute *mad_counter_attrs[] = {
	MAD_COUNTER_FILE(received, MAD_RECEIVED),
	MAD_COUNTER_FILE(bad_length, MAD_BAD_LENGTH),
	MAD_COUNTER_FILE(bad_header, MAD_BAD_HEADER),
	MAD_COUNTER_FILE(bad_route, MAD_BAD_ROUTE),
	MAD_COUNTER_FILE(bad_rmpp, MAD_BAD_RMPP),
	MAD_COUNTER_FILE(unsolicited, MAD_UNSOLICITED),
	MAD_COUNTER_FILE(unsupported, MAD_UNSUPPORTED),
	MAD_COUNTER_FILE(no_resources, MAD_NO_RESOURCES),
	MAD_COUNTER_FILE(sent, MAD_SENT),
	MAD_COUNTER_FILE(retries, MAD_RETRIES),
	MAD_COUNTER_FILE(timeouts, MAD_TIMEOUTS),
	MAD_COUNTER_FILE(send_errors, MAD_SEND_ERRORS),
	MAD_COUNTER_FILE(qp_resets, MAD_QP_RESETS),
	NULL
};

static_assert(ARRAY_SIZE(mad_counter_attrs) == MAD_COUNTERS + 1);

/* Where a counter is in its attribute. */
struct pma_field {
	u8 offset;
	u8 bits;		/* 0 if the attribute lacks it */
};

struct pma_file {
	struct ib_port_attribute file;
	struct pma_field basic;
	struct pma_field extended;
	u8 mask;		/* if it shares its byte with another */
};

static int pma_get(struct mad_port *port, __be16 attr_id, struct ib_pma_mad *out)
{
	struct ib_pma_mad in = {
		.mad_hdr.base_version = IB_MGMT_BASE_VERSION,
		.mad_hdr.mgmt_class = IB_MGMT_CLASS_PERF_MGMT,
		.mad_hdr.class_version = 1,
		.mad_hdr.method = IB_MGMT_METHOD_GET,
		.mad_hdr.attr_id = attr_id,
	};
	int result;

	if (attr_id != IB_PMA_CLASS_PORT_INFO)
		((struct ib_pma_portcounters *)in.data)->port_select = port->num;

	memset(out, 0, sizeof(*out));
	result = port->device->ops.process_mad(port->device, IB_MAD_IGNORE_MKEY, port->num, NULL,
					       NULL, (struct ib_mad *)&in, (struct ib_mad *)out);
	if (result != (IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY) || out->mad_hdr.status)
		return -EINVAL;
	return 0;
}

static ssize_t pma_show(struct ib_device *device, u32 num, struct ib_port_attribute *attr,
			char *buf)
{
	const struct pma_file *file = container_of(attr, struct pma_file, file);
	struct mad_port *port = mad_port_find(device, num);
	bool extended = port->pma_extended && file->extended.bits;
	const struct pma_field *field = extended ? &file->extended : &file->basic;
	struct ib_pma_mad mad;
	u64 value = 0;

	if (pma_get(port, extended ? IB_PMA_PORT_COUNTERS_EXT : IB_PMA_PORT_COUNTERS, &mad))
		return ib_refuse(device, "read_counter", -EINVAL,
				 "the performance agent of port %u does not give %s", num,
				 attr->attr.name);

	for (int i = 0; i < field->bits / BITS_PER_BYTE; i++)
		value = value << BITS_PER_BYTE | mad.data[field->offset + i];
	if (file->mask)
		value = (value & file->mask) >> __ffs(file->mask);
	return sysfs_emit(buf, "%llu\n", value);
}

#define PMA_BASIC(member, bits)	.basic = { offsetof(struct ib_pma_portcounters, member), bits }
#define PMA_EXTENDED(member)	.extended = { offsetof(struct ib_pma_portcounters_ext, member), 64 }
#define PMA_FILE(name, ...)	PORT_FILE(pma_file, name, pma_show, __VA_ARGS__)

/* Only some agents have the first of these. */
#define PMA_IETF_FILES	4

static struct attribute *pma_attrs[] = {
	PMA_FILE(unicast_xmit_packets, PMA_EXTENDED(port_unicast_xmit_packets)),
	PMA_FILE(unicast_rcv_packets, PMA_EXTENDED(port_unicast_rcv_packets)),
	PMA_FILE(multicast_xmit_packets, PMA_EXTENDED(port_multicast_xmit_packets)),
	PMA_FILE(multicast_rcv_packets, PMA_EXTENDED(port_multicast_rcv_packets)),

	PMA_FILE(port_xmit_data, PMA_BASIC(port_xmit_data, 32), PMA_EXTENDED(port_xmit_data)),
	PMA_FILE(port_rcv_data, PMA_BASIC(port_rcv_data, 32), PMA_EXTENDED(port_rcv_data)),
	PMA_FILE(port_xmit_packets, PMA_BASIC(port_xmit_packets, 32),
		 PMA_EXTENDED(port_xmit_packets)),
	PMA_FILE(port_rcv_packets, PMA_BASIC(port_rcv_packets, 32),
		 PMA_EXTENDED(port_rcv_packets)),
	PMA_FILE(port_xmit_wait, PMA_BASIC(port_xmit_wait, 32)),

	PMA_FILE(symbol_error, PMA_BASIC(symbol_error_counter, 16)),
	PMA_FILE(link_error_recovery, PMA_BASIC(link_error_recovery_counter, 8)),
	PMA_FILE(link_downed, PMA_BASIC(link_downed_counter, 8)),
	PMA_FILE(port_rcv_errors, PMA_BASIC(port_rcv_errors, 16)),
	PMA_FILE(port_rcv_remote_physical_errors, PMA_BASIC(port_rcv_remphys_errors, 16)),
	PMA_FILE(port_rcv_switch_relay_errors, PMA_BASIC(port_rcv_switch_relay_errors, 16)),
	PMA_FILE(port_xmit_discards, PMA_BASIC(port_xmit_discards, 16)),
	PMA_FILE(port_xmit_constraint_errors, PMA_BASIC(port_xmit_constraint_errors, 8)),
	PMA_FILE(port_rcv_constraint_errors, PMA_BASIC(port_rcv_constraint_errors, 8)),
	PMA_FILE(local_link_integrity_errors, PMA_BASIC(link_overrun_errors, 8), .mask = 0xf0),
	PMA_FILE(excessive_buffer_overrun_errors, PMA_BASIC(link_overrun_errors, 8), .mask = 0x0f),
	PMA_FILE(VL15_dropped, PMA_BASIC(vl15_dropped, 16)),
	NULL
};

static const struct attribute_group mad_group = { .name = "mad", .attrs = mad_counter_attrs };
static const struct attribute_group pma_full_group = { .name = "counters", .attrs = pma_attrs };
static const struct attribute_group pma_group = {
	.name = "counters",
	.attrs = pma_attrs + PMA_IETF_FILES,
};

static const struct attribute_group *pma_probe(struct mad_port *port)
{
	struct ib_pma_mad mad;
	__be16 abilities = 0;

	if (!port->device->ops.process_mad)
		return NULL;
	if (!pma_get(port, IB_PMA_CLASS_PORT_INFO, &mad))
		abilities = ((struct ib_class_port_info *)mad.data)->capability_mask;

	port->pma_extended = abilities & (IB_PMA_CLASS_CAP_EXT_WIDTH |
					  IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF);
	return abilities & IB_PMA_CLASS_CAP_EXT_WIDTH ? &pma_full_group : &pma_group;
}

int mad_sysfs_add(struct mad_port *port)
{
	port->groups[0] = &mad_group;
	port->groups[1] = pma_probe(port);
	return ib_port_add_groups(port->device, port->num, port->groups);
}

/* Waits for readers. */
void mad_sysfs_remove(struct mad_port *port)
{
	ib_port_remove_groups(port->device, port->num, port->groups);
}
