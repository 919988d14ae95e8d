# SPDX-License-Identifier: GPL-2.0
#
# This directory is drivers/infiniband in a kernel tree, where ulp/smc is built
# as net/smc. Outside one, it is the mirror that tools/build-modules makes.

# Tests and tracepoints name private headers from here, as in "core/device.h".
subdir-ccflags-y += -I$(src)

ifdef VERBENA_EXTERNAL
ifeq ($(VERBENA_EXTERNAL),verbena)
# ccflags-y would come after the kernel's own include/rdma, and lose to it.
LINUXINCLUDE := -I$(src)/include -I$(src)/stock-guard $(LINUXINCLUDE) \
		-include $(src)/external-config.h
endif
obj-$(CONFIG_SMC) += ulp/smc/
endif

obj-$(CONFIG_INFINIBAND) += core/ hw/ sw/
obj-$(CONFIG_VERBENA_KUNIT_TEST) += tests/kunit/
