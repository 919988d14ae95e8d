# SPDX-License-Identifier: GPL-2.0
#
# This directory is drivers/infiniband in a kernel tree, where ulp/smc is built
# as net/smc. Outside one, it is the mirror that tools/build-modules makes.

# Tests and tracepoints name private headers from here, as in "core/device.h".
subdir-ccflags-y += -I$(src)
subdir-ccflags-$(CONFIG_GCOV_PROFILE_INFINIBAND) += $(CFLAGS_GCOV)

ifdef VERBENA_EXTERNAL
ifeq ($(VERBENA_EXTERNAL),verbena)
include $(src)/module.mk
subdir-ccflags-y += -DDEFAULT_SYMBOL_NAMESPACE=$(VERBENA_NAMESPACE)
endif
obj-$(CONFIG_SMC) += ulp/smc/
endif

obj-$(CONFIG_INFINIBAND) += core/ hw/ sw/
# The kernel's own, which tools/in-tree leaves in place.
obj-$(CONFIG_INFINIBAND_IPOIB) += ulp/ipoib/
obj-$(CONFIG_VERBENA_KUNIT_TEST) += tests/kunit/
