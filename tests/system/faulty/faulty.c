// SPDX-License-Identifier: GPL-2.0
/* A module that warns or hangs as it loads, for the guest runner to notice. */

#include <linux/irqflags.h>
#include <linux/module.h>

static bool hang;
module_param(hang, bool, 0);

static int __init faulty_init(void)
{
	if (hang) {
		local_irq_disable();
		for (;;)
			cpu_relax();
	}
	WARN(true, "as asked\n");
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("Faults for the tests of the guest runner");
MODULE_LICENSE("GPL");
