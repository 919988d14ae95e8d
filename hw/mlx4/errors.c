// SPDX-License-Identifier: GPL-2.0
/* The firmware's counts of transport errors, as hw_counters of the adapter and of its ports. */
#include "device.h"

/* Firmware that counts by port brought two new counters, and left two out. */
enum scope { EVERYWHERE, WITH_PORTS, ADAPTER_ONLY };

struct error {
	struct device_attribute file;
	u32 offset;	/* in the output of DIAG_RPRT */
	enum scope scope;
};

/* Port 0 is the whole adapter. */
static int read_errors(struct ib_device *ibdev, u8 num, const u32 *offsets, u32 *values, int count)
{
	int err = mlx4_query_diag_counters(mlx4_hw(ibdev), MLX4_OP_MOD_QUERY_TRANSPORT_CI_ERRORS,
					   offsets, values, count, num);

	return mlx4_ib_check(ibdev, "read_counter", err, "report its errors");
}

static ssize_t error_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct error *error = container_of(attr, struct error, file);
	u32 value;

	return read_errors(rdma_device_to_ibdev(dev), 0, &error->offset, &value, 1) ?:
	       sysfs_emit(buf, "%u\n", value);
}

#define ERROR(name, ...)	{ __ATTR(name, 0444, error_show, NULL), __VA_ARGS__ }

/* Documentation/mlx4.rst explains the names. */
static struct error errors[] = {
	ERROR(rq_num_lle, 0x00), ERROR(sq_num_lle, 0x04),
	ERROR(rq_num_lqpoe, 0x08), ERROR(sq_num_lqpoe, 0x0c),
	ERROR(rq_num_lpe, 0x18), ERROR(sq_num_lpe, 0x1c),
	ERROR(rq_num_wrfe, 0x20), ERROR(sq_num_wrfe, 0x24),
	ERROR(sq_num_mwbe, 0x2c), ERROR(sq_num_bre, 0x34),
	ERROR(sq_num_rire, 0x44), ERROR(rq_num_rire, 0x48),
	ERROR(sq_num_rae, 0x4c), ERROR(rq_num_rae, 0x50),
	ERROR(sq_num_roe, 0x54), ERROR(sq_num_tree, 0x5c), ERROR(sq_num_rree, 0x64),
	ERROR(rq_num_rnr, 0x68), ERROR(sq_num_rnr, 0x6c),
	ERROR(rq_num_oos, 0x100), ERROR(sq_num_oos, 0x104),
	ERROR(rq_num_dup, 0x130, WITH_PORTS), ERROR(sq_num_to, 0x134, WITH_PORTS),
	ERROR(rq_num_udsdprd, 0x118, ADAPTER_ONLY), ERROR(num_cqovf, 0x1a0, ADAPTER_ONLY),
};

/* The table again, in the shapes that sysfs, the core and mlx4_core take. */
static struct attribute *files[ARRAY_SIZE(errors) + 1] __ro_after_init;
static const char *port_names[ARRAY_SIZE(errors)] __ro_after_init;
static u32 port_offsets[ARRAY_SIZE(errors)] __ro_after_init;
static int port_errors __ro_after_init;

void __init mlx4_ib_errors_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(errors); i++) {
		files[i] = &errors[i].file.attr;
		if (errors[i].scope == ADAPTER_ONLY)
			continue;
		port_names[port_errors] = files[i]->name;
		port_offsets[port_errors++] = errors[i].offset;
	}
}

static int read_port_errors(struct ib_device *ibdev, u32 num, u64 *values)
{
	u32 narrow[ARRAY_SIZE(errors)];
	int err = read_errors(ibdev, num, port_offsets, narrow, port_errors);

	for (int i = 0; !err && i < port_errors; i++)
		values[i] = narrow[i];
	return err;
}

void mlx4_ib_offer_port_errors(struct ib_provider_ops *ops)
{
	ops->port_counter_names = port_names;
	ops->num_port_counters = port_errors;
	ops->read_port_counters = read_port_errors;
}

static umode_t file_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct ib_device *ibdev = rdma_device_to_ibdev(kobj_to_dev(kobj));

	return errors[index].scope == WITH_PORTS && !ibdev->ops.num_port_counters ? 0 : attr->mode;
}

const struct attribute_group mlx4_ib_errors_group = {
	.name = "hw_counters",
	.attrs = files,
	.is_visible = file_mode,
};
