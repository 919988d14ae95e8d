// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading ib_core. */
#include <linux/module.h>

#include "core/device.h"
#include "core/hop.h"
#include "core/mad/frontend.h"

/* Delivers events and unregisters devices. */
struct workqueue_struct *ib_core_wq;

static int ib_workqueue_init(void)
{
	ib_core_wq = alloc_workqueue("ib_core", WQ_UNBOUND, 0);
	return ib_core_wq ? 0 : -ENOMEM;
}

static void ib_workqueue_exit(void)
{
	destroy_workqueue(ib_core_wq);
	/* Our RCU callbacks free the last devices. */
	rcu_barrier();
}

static int ib_class_init(void)
{
	return class_register(&ib_class);
}

static void ib_class_exit(void)
{
	class_unregister(&ib_class);
}

/* Started in this order, stopped in reverse. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} ib_parts[] = {
	{ ib_workqueue_init, ib_workqueue_exit },
	{ ib_cq_poll_init, ib_cq_poll_exit },
	{ ib_class_init, ib_class_exit },
	{ ib_netns_init, ib_netns_exit },
	{ ib_roce_gids_init, ib_roce_gids_exit },
	{ ib_hop_init, ib_hop_exit },
	{ ib_mad_init, ib_mad_exit },
	{ ib_sa_init, ib_sa_exit },
	{ ib_netlink_init, ib_netlink_exit },
};

static void ib_stop_parts(unsigned int started)
{
	while (started--)
		ib_parts[started].exit();
}

static int __init ib_core_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(ib_parts); i++) {
		int err = ib_parts[i].init();

		if (err) {
			ib_stop_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit ib_core_exit(void)
{
	ib_stop_parts(ARRAY_SIZE(ib_parts));
}

/* Built in, this comes after netlink and before any provider or client. */
fs_initcall(ib_core_init);
module_exit(ib_core_exit);

MODULE_DESCRIPTION("Verbena RDMA core");
MODULE_LICENSE("GPL");
