// SPDX-License-Identifier: GPL-2.0
/* The RDMA connection manager: starting and stopping its parts. */
#include <linux/module.h>

#include "id.h"

/* Each part needs only those above it. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ rcm_event_init, rcm_event_exit },
	{ rcm_portspace_init, rcm_portspace_exit },
	{ rcm_infiniband_init, rcm_infiniband_exit },
	{ rcm_netlink_init, rcm_netlink_exit },
	{ rcm_device_init, rcm_device_exit },
	{ rcm_configfs_init, rcm_configfs_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		parts[count].exit();
}

static int __init rdma_cm_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			stop_parts(i);
			return err;
		}
	}
	return 0;
}

/*
 * Built in, this comes before any consumer, so that a removal reaches it after them:
 * it waits for their ids, which NVMe-oF destroys only in its own client's remove.
 */
fs_initcall_sync(rdma_cm_init);

static void __exit rdma_cm_exit(void)
{
	stop_parts(ARRAY_SIZE(parts));
}
module_exit(rdma_cm_exit);

MODULE_DESCRIPTION("RDMA connection manager");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS(IB_CORE_PRIVATE);
MODULE_IMPORT_NS(IW_CM_PRIVATE);
